// Package sleep has what the hub and the seedlet must agree on about Sandboxes that pause by themselves: their settings (settings.go), and
// what their status means. It makes no API calls.
//
// The seedlet puts a Sandbox to sleep (spoke/lifecycle), and records that in the status, never in the spec. So a pause by the owner is
// always told apart. The seedlet also wakes a frozen Sandbox. One whose Pod was deleted needs capacity again, and so sleeps until
// placement has recorded its wake in the binding. hub/wake holds a request until then.
package sleep

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Asleep reports whether the status shows a sleep for which the binding records no wake.
func Asleep(sandbox *agents.Sandbox, b binding.Binding) bool {
	return sandbox.Status.Sleep.Cause != "" && sandbox.Status.Sleep.Count > b.Wakes
}

// NeedsCapacityToWake reports whether the Sandbox is asleep, and its Pod is deleted or being deleted.
func NeedsCapacityToWake(sandbox *agents.Sandbox, b binding.Binding) bool {
	paused := meta.FindStatusCondition(sandbox.Status.Conditions, agents.ConditionPaused)
	return Asleep(sandbox, b) && paused != nil && paused.Reason == agents.ReasonDeletePod
}

// WakeRequested reports whether the Sandbox has the annotation that asks placement for a wake.
func WakeRequested(sandbox metav1.Object) bool {
	_, requested := sandbox.GetAnnotations()[seedbed.WakeAnnotation]
	return requested
}

// WakeWanted reports whether a sleep should end because someone has asked for that, or has resumed the Sandbox after pausing it.
func WakeWanted(sandbox *agents.Sandbox) bool {
	return WakeRequested(sandbox) || (sandbox.Status.PausedBy == agents.PausedByOwner && !sandbox.Spec.Paused)
}

// Possible reports whether the Sandbox may be asleep, or may go to sleep. Each call to such a Sandbox must keep it awake.
func Possible(sandbox *agents.Sandbox, b binding.Binding) bool {
	return b.IdleTimeout.Duration > 0 || sandbox.Spec.AutoPausePolicy != nil || sandbox.Status.Sleep.Cause != "" || IsSleep(sandbox.Status.PausedBy)
}

// IsSleep reports whether a pause with this cause is one that the seedlet has begun because the Sandbox was idle.
func IsSleep(cause agents.PauseCause) bool {
	return cause == agents.PausedByIdleTimeout || cause == agents.PausedByProbedIdle
}

// PauseTimePassed also believes the status, because the timer fires by the spoke's clock.
func PauseTimePassed(sandbox *agents.Sandbox, now time.Time) bool {
	timer, status := sandbox.Spec.PauseTime, &sandbox.Status
	return timer != nil && (!now.Before(timer.Time) || (status.PausedBy == agents.PausedByPauseTime && status.ObservedGeneration == sandbox.Generation))
}

// CallsPostponePauseTime reports whether an open call keeps the Sandbox running after its pauseTime. The call would wake it anyway.
func CallsPostponePauseTime(sandbox *agents.Sandbox) bool {
	return !sandbox.Spec.Paused && OnIngressTraffic(sandbox) != nil
}

// RefusesRequests reports whether the Sandbox is paused, or about to be, in a way that a request does not end.
func RefusesRequests(sandbox *agents.Sandbox, now time.Time) bool {
	switch status := &sandbox.Status; {
	case sandbox.Spec.Paused:
		return true
	case PauseTimePassed(sandbox, now), status.PausedBy == agents.PausedByPauseTime, status.PausedBy == agents.PausedByProbedIdle:
		return OnIngressTraffic(sandbox) == nil
	default:
		return status.Phase == agents.SandboxPaused && status.PausedBy != agents.PausedByIdleTimeout
	}
}

// ScheduleOf returns the entry of status.schedules with that reason, or the zero value.
func ScheduleOf(status *agents.SandboxStatus, reason string) agents.Schedule {
	if i := slices.IndexFunc(status.Schedules, func(schedule agents.Schedule) bool { return schedule.Reason == reason }); i >= 0 {
		return status.Schedules[i]
	}
	return agents.Schedule{}
}
