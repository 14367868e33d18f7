package placement

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// requestDueWake sets the annotation that asks for a wake, if a Sandbox needs capacity although no caller has asked. The wake is then
// admitted like any other.
func (r *Reconciler) requestDueWake(ctx context.Context, s *scope, b binding.Binding) (requested bool, err error) {
	sandbox := workload.AsSandbox(s.Workload)
	if sandbox == nil || workload.PauseRequested(s.Workload, r.Clock.Now()) {
		return false, nil
	}
	status := &sandbox.Status
	// After a restore or a rollback, the binding can be from a time when the Sandbox was asleep.
	runsWithoutCapacity := len(b.Demand) == 0 && status.Phase == agents.SandboxRunning && status.Sleep.Count > 0
	scheduleIsDue := false
	if at := sleep.ScheduleOf(status, agents.ScheduleProbedSchedule).NextResumeTime; at != nil && sleep.NeedsCapacityToWake(sandbox, b) {
		left := at.Sub(r.Clock.Now())
		scheduleIsDue, s.requeueAfter = left <= 0, reconciler.Soonest(s.requeueAfter, left)
	}
	if !runsWithoutCapacity && !scheduleIsDue {
		return false, nil
	}
	return true, r.writes.Patch(ctx, r.client, sandbox, func() { metav1.SetMetaDataAnnotation(&sandbox.ObjectMeta, seedbed.WakeAnnotation, "hub") })
}

// freeCapacityOfSleeper frees the allocation of a Sandbox that has gone to sleep while a change of it is not admitted.
func (r *Reconciler) freeCapacityOfSleeper(ctx context.Context, s *scope, b binding.Binding) (freed bool, err error) {
	sandbox := workload.AsSandbox(s.Workload)
	if sandbox == nil || len(b.Demand) == 0 || !sleep.NeedsCapacityToWake(sandbox, b) || sleep.WakeWanted(sandbox) ||
		!meta.IsStatusConditionTrue(sandbox.Status.Conditions, agents.ConditionPaused) {
		return false, nil
	}
	b.Demand, b.Surplus = nil, nil
	return true, r.transition(ctx, s, b, binding.Update)
}

// withWakeGranted returns b with the end of the Sandbox's sleep, if that is wanted. The Sandbox's capacity must have been allocated.
func withWakeGranted(w workload.Workload, b binding.Binding) binding.Binding {
	if sandbox := workload.AsSandbox(w); sandbox != nil && sleep.Asleep(sandbox, b) && sleep.WakeWanted(sandbox) {
		b.Wakes = sandbox.Status.Sleep.Count
	}
	return b
}

// refreshIdleTimeout returns the idle timeout that a bound workload has now, because its namespace's may have changed.
func (r *Reconciler) refreshIdleTimeout(ctx context.Context, s *scope, b binding.Binding) (metav1.Duration, error) {
	if workload.AsSandbox(s.Workload) == nil || s.seed == nil || !s.seed.Status.Capabilities.Sleep {
		return b.IdleTimeout, nil
	}
	timeout, err := r.reader.IdleTimeout(ctx, s.Workload, b)
	if conditions.FromError(err).Reason != "" {
		return b.IdleTimeout, nil // A malformed setting changes nothing, and is reported to each new workload.
	}
	return metav1.Duration{Duration: timeout}, err
}

// asksForSleep reports whether a Sandbox's own settings need a Seed that can put it to sleep. Its namespace's idle timeout must not block the
// changes of a Sandbox that was placed before that was set.
func asksForSleep(w workload.Workload, spec admission.Spec) bool {
	sandbox := workload.AsSandbox(w)
	return spec.Demand.Sleep && (len(sandbox.Spec.Probes) > 0 || sandbox.Spec.AutoPausePolicy != nil || spec.IdleTimeout != nil)
}

// idleTimeoutChanged reports whether a namespace's idle timeout has changed.
func idleTimeoutChanged(e event.UpdateEvent) bool {
	return e.ObjectOld.GetAnnotations()[seedbed.IdleTimeoutAnnotation] != e.ObjectNew.GetAnnotations()[seedbed.IdleTimeoutAnnotation]
}
