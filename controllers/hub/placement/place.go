package placement

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/admission"
	"github.com/seedbed-dev/seedbed/hub/deletion"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// place gives a workload its first binding.
func (r *Reconciler) place(ctx context.Context, s *scope) error {
	policy, err := r.lifetimePolicy(ctx, s)
	if err != nil {
		return err
	}
	if (policy.Expired(s.Workload, r.Clock.Now()) && !recovery.MarkedAsRestored(s.Object())) || s.Finished() {
		return nil // The workload is about to be deleted, or had already finished when it was backed up.
	}
	spec, err := r.reader.CheckSpec(ctx, r.Kind, s.Workload, "")
	if err != nil {
		return err
	}
	request, err := r.schedulerRequest(ctx, s, spec, nil)
	if err != nil {
		return err
	}
	if found, err := r.adoptOrphan(ctx, s); found || err != nil {
		return err
	}
	allocation, err := r.allocate(s, request)
	if allocation == nil {
		return err
	}
	// This check precedes the check of the epoch, because the inspection that makes it true also advances the epoch.
	inspected := r.seedsInspected(s)
	if r.Recovery.Epoch() != s.epoch {
		return nil // The Seed that has just added this capacity may also have revealed a restore.
	}
	if !inspected {
		s.requeueAfter = recovery.InspectionPollInterval // The workload keeps its allocation while it waits.
		return nil
	}
	b := binding.New(allocation.Seed, allocation.Datacenter)
	b.Demand, b.Overhead, b.Failover, b.Origin = allocation.Demand, allocation.Overhead, spec.Failover, recovery.Origin(s.Object())
	if b, err = r.recordSpec(ctx, s, b, spec); err != nil {
		return err
	}
	return r.bind(ctx, s, b, binding.Place, policy.DefaultDeadline(s.Workload))
}

func (r *Reconciler) lifetimePolicy(ctx context.Context, s *scope) (policy deletion.LifetimePolicy, err error) {
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: s.Object().GetNamespace()}, namespace); err != nil {
		return policy, err
	}
	if policy, err = deletion.LifetimePolicyOf(namespace); err != nil {
		return policy, conditions.Errorf(seedbed.ReasonInvalidNamespace, "%v", err)
	}
	return policy, nil
}

// schedulerRequest builds the workload's request to the scheduler. It also requeues the workload for its pauseTime, because a
// paused workload needs no capacity.
func (r *Reconciler) schedulerRequest(ctx context.Context, s *scope, spec admission.Spec, current *scheduler.Allocation) (*scheduler.Request, error) {
	if pausable, ok := s.Workload.(workload.Pausable); ok && pausable.PauseTime() != nil {
		s.requeueAfter = reconciler.Soonest(s.requeueAfter, pausable.PauseTime().Sub(r.Clock.Now()))
	}
	request, err := r.reader.Request(ctx, r.Kind, s.Workload, spec, current)
	if current == nil {
		request.StartFailures = r.Allocator.StartFailures.BySeed(state.StartFailureKey{Namespace: request.Namespace, Images: request.Images}, r.Clock.Now())
	}
	return request, err
}

// recordSpec returns b updated with the requirements of the spec, and stores the spec's template revision.
func (r *Reconciler) recordSpec(ctx context.Context, s *scope, b binding.Binding, spec admission.Spec) (_ binding.Binding, err error) {
	next := workload.WithRequestedData(b, spec.Demand)
	if !workload.HasExtension(s.Workload, b) {
		next.Extension = nil
	}
	next.Template, next.References, next.Account = spec.TemplateRevision.Name, spec.References, spec.Account
	next.IdleTimeout.Duration, next.Network = spec.EffectiveIdleTimeout, spec.Network
	next.Priority, next.Storage = spec.Demand.Priority, resources.NextStorage(b.Storage, spec.Demand.PVCSizes)
	if next.PullSecrets, err = r.References.PullSecrets(ctx, s.Object().GetNamespace(), next.Account); err != nil {
		return b, err
	}
	return b.CarryReferencesTo(next), r.reportRefusal(ctx, s, r.Templates.Save(ctx, spec.TemplateRevision))
}

// bind marks the workload's spec, and any request for a wake, as admitted and writes the binding. If deadline is not nil, the same patch
// sets it in the spec.
func (r *Reconciler) bind(ctx context.Context, s *scope, b binding.Binding, event binding.Event, deadline *metav1.Time) error {
	bound := workload.Clone(r.Kind, s.Workload)
	err := r.writes.TryPatch(ctx, r.client, bound.Object(), func() error {
		if deadline != nil {
			bound.(workload.Expirable).SetDeadline(*deadline)
		}
		delete(bound.Object().GetAnnotations(), seedbed.WakeAnnotation)
		b = workload.Admit(bound, b)
		if deadline != nil {
			b.Generation++ // This patch itself changes the spec.
		}
		return b.Transition(bound.Object(), event)
	})
	if err == nil {
		s.Workload = bound
	}
	return r.reportRefusal(ctx, s, err)
}

// transition writes the binding, and admits nothing. A change of the spec that is not admitted yet remains so.
func (r *Reconciler) transition(ctx context.Context, s *scope, b binding.Binding, event binding.Event) error {
	changed := workload.Clone(r.Kind, s.Workload)
	err := r.writes.TryPatch(ctx, r.client, changed.Object(), func() error { return b.Transition(changed.Object(), event) })
	if err == nil {
		s.Workload = changed
	}
	return r.reportRefusal(ctx, s, err)
}

// reportRefusal reports in the workload's status if err means that the hub's API server refused a write. It returns err.
func (r *Reconciler) reportRefusal(ctx context.Context, s *scope, err error) error {
	if !reconciler.Refused(err) {
		return err
	}
	conditionType := seedbed.WorkloadPlaced
	if _, bound := binding.Of(s.Object()); bound {
		conditionType = seedbed.WorkloadAdmitted
	}
	// The refusal is reported once per generation. Its wording may vary, and each new message would trigger another reconcile at
	// once. The returned error causes the retries instead, with backoff.
	status := s.Status()
	if existing := status.Condition(conditionType); existing == nil || existing.Reason != seedbed.ReasonBindingRefused || existing.ObservedGeneration != s.Object().GetGeneration() {
		return errors.Join(err, r.setBlocked(ctx, s, conditionType, seedbed.ReasonBindingRefused,
			"The hub's API server refused to store the binding, and the hub will retry: "+reconciler.StableMessage(err)))
	}
	return err
}
