package placement

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// reconcileRecovering binds a restored workload to its existing copy. A workload that never had a copy is placed as usual.
func (r *Reconciler) reconcileRecovering(ctx context.Context, s *scope) error {
	b, bound := binding.Of(s.Object())
	if s.Finished() && bound {
		return r.adopt(ctx, s, b, nil, recovery.Decision{})
	}
	decision, err := r.Recovery.FindCopy(ctx, r.Kind, s.Object())
	switch {
	case err != nil:
		return err
	case decision.Wait != nil:
		if decision.AwaitsDeletion {
			s.requeueAfter = time.Second
		}
		return decision.Wait
	case decision.Adopt == nil && !bound:
		if err := r.awaitLeases(ctx, s, decision.ReleasedSeeds); err != nil {
			return err
		}
		return r.place(ctx, s)
	case decision.Adopt == nil:
		if foreign, err := r.Recovery.HasForeignBinding(ctx, r.Kind, s.Workload); err != nil {
			return err
		} else if foreign { // This is really a new workload. The next reconcile places it.
			return r.writes.TryPatch(ctx, r.client, s.Object(), func() error { return b.Transition(s.Object(), binding.Discard) })
		}
		if err := awaitOwnSeed(s.seed); err != nil && slices.Contains(decision.ReleasedSeeds, b.Seed) && !b.Failover.Moves() {
			return err
		}
	}

	next, deadline := b, (*metav1.Time)(nil)
	if found := decision.Adopt; found != nil && found.ID != b.ID {
		var admitted bool
		if next, deadline, admitted, err = r.admitFoundCopy(ctx, s, b, *found); !admitted {
			return err
		}
	}
	// A spec from a backup may be older than the copy's spec, and sending it would restart the Pod. A spec that was applied from
	// Git is current, and is recognized by its different origin.
	if found := decision.Adopt; found != nil && found.Origin == recovery.Origin(s.Object()) &&
		(found.Template != next.Template || (!workload.HasRevision(decision.Copy, s.Revision()) && !workload.HasRevision(decision.Copy, b.Revision))) {
		next.Diverged = s.Revision()
	}
	for _, stale := range decision.Stale {
		if err := failover.CreateTombstone(ctx, r.client, r.Kind, client.ObjectKeyFromObject(s.Object()), stale, "After a restore, the hub found that a newer copy had replaced this copy"); err != nil {
			return err
		}
	}
	return r.adopt(ctx, s, next, deadline, decision)
}

// adoptOrphan handles a workload that the hub lost in a restore or a rollback, and that was then applied again. It binds the
// workload to the copy that still runs. It returns false if there is no such copy.
func (r *Reconciler) adoptOrphan(ctx context.Context, s *scope) (found bool, err error) {
	inspected := r.seedsInspected(s) // This comes first, so that FindOrphan sees the orphans of every Seed.
	decision, err := r.Recovery.FindOrphan(ctx, r.Kind, s.Workload)
	switch {
	case decision.Wait != nil:
		s.requeueAfter = reconciler.MaxBackoff // The deletion of an orphan does not enqueue the workload.
		return true, decision.Wait
	case decision.Adopt == nil:
		return false, err
	case !inspected: // Another Seed may have a newer orphan.
		s.requeueAfter = recovery.InspectionPollInterval
		return true, nil
	}
	b, deadline, admitted, err := r.admitFoundCopy(ctx, s, binding.Binding{}, *decision.Adopt)
	if !admitted {
		return true, err
	}
	if expirable, ok := decision.Copy.(workload.Expirable); ok && deadline.Before(expirable.Deadline()) {
		deadline = expirable.Deadline() // The owner had extended the namespace's default lifetime.
	}
	// The hub's SandboxTemplate may be older than the copy's, and sending it would restart the Pod.
	if decision.Adopt.Template != b.Template {
		b.Diverged = s.Revision()
	}
	if err = r.adopt(ctx, s, b, deadline, decision); err == nil {
		r.statusWriter.Recorder.Eventf(s.Object(), nil, corev1.EventTypeNormal, "OrphanAdopted", "Place",
			"Seed %s had an orphan with the same name and spec. The workload has adopted that copy, with any data that it holds", b.Seed)
	}
	return true, err
}

// seedsInspected reports whether the wait is over for the inspection of Seeds that may have a copy of the workload.
func (r *Reconciler) seedsInspected(s *scope) bool {
	return r.Recovery.InspectionDone(s.Object()) && r.Recovery.OrphansKnown()
}

// awaitLeases delays a Fenced workload until any copy on the released Seeds, which the hub cannot list, must have frozen.
func (r *Reconciler) awaitLeases(ctx context.Context, s *scope, releasedSeeds []string) error {
	if len(releasedSeeds) == 0 {
		return nil
	}
	spec, err := r.reader.CheckSpec(ctx, r.Kind, s.Workload, "")
	if err != nil {
		return err
	}
	for _, seed := range releasedSeeds {
		if remaining := failover.FenceWait(spec.Failover) - r.Outages.Status(seed).SinceRenewal; remaining > 0 {
			s.requeueAfter = remaining
			return conditions.Errorf(seedbed.ReasonRestoring, "The hub was restored, and is waiting until any fencing lease that the workload has on Seed %s has expired", seed)
		}
	}
	return nil
}

// awaitOwnSeed makes a restored workload that cannot fail over wait for its Seed. Otherwise the spec and the deadline from the
// backup would be applied to a copy that the hub has not seen, and that nothing will replace.
func awaitOwnSeed(seed *seedbed.Seed) error {
	if seed == nil || seedstatus.AccessTo(seed.Name, seed).Release == seedbed.ReleaseDead {
		return nil
	}
	return conditions.Errorf(seedbed.ReasonRestoring, `The hub was restored, and the workload waits for its Seed %s to return, or for an admin to run "seedbed failover %[1]s --dead"`, seed.Name)
}

// admitFoundCopy builds the binding for a copy that only its spoke has a record of. The spoke is not trusted, so ok is true only
// if placement would allow the workload on that Seed.
func (r *Reconciler) admitFoundCopy(ctx context.Context, s *scope, own, found binding.Binding) (b binding.Binding, deadline *metav1.Time, ok bool, err error) {
	defer func() {
		if cause, denied := errors.AsType[*conditions.Cause](err); denied {
			s.requeueAfter = reconciler.MaxBackoff // The deletion of the copy does not enqueue the workload.
			err = conditions.Errorf(seedbed.ReasonCopyContested, `Seed %s has a copy of this workload from before the restore, but the workload may not run there: %s. `+
				`Fix that cause to keep the copy, or ask an admin to delete the copy with "seedbed orphans"`, found.Seed, cause.Message)
		}
	}()
	spec, err := r.reader.CheckSpec(ctx, r.Kind, s.Workload, own.Template)
	if err != nil {
		return b, nil, false, err
	}
	request, err := r.schedulerRequest(ctx, s, spec, nil)
	if err != nil {
		return b, nil, false, err
	}
	request.AdoptSlot = &scheduler.AllocationOf(found).Slot
	if own.ID != "" {
		request.HeldQuota = scheduler.AllocationOf(own).Quota()
	}
	allocation, err := r.allocate(s, request)
	if allocation == nil {
		return b, nil, false, err
	}
	b = binding.Binding{Seed: found.Seed, Datacenter: found.Datacenter, Binding: seedbed.Binding{
		ID: found.ID, Attempt: found.Attempt, Origin: found.Origin, Failover: spec.Failover, Demand: allocation.Demand, Overhead: allocation.Overhead,
		Data: own.Data, Extension: own.Extension,
	}}
	// Existing Pods cannot gain or lose a warden, so the copy's failover policy wins if either policy is Fenced.
	if found.Failover.Fenced() || b.Failover.Fenced() {
		b.Failover = found.Failover
	}
	if policy, err := r.lifetimePolicy(ctx, s); err == nil && found.Origin != recovery.Origin(s.Object()) {
		deadline = policy.DefaultDeadline(s.Workload)
	}
	b, err = r.recordSpec(ctx, s, b, spec)
	return b, deadline, err == nil, err
}

// adopt writes the binding of an existing copy. It does not admit the spec: the next reconcile checks the spec like any change.
func (r *Reconciler) adopt(ctx context.Context, s *scope, b binding.Binding, deadline *metav1.Time, decision recovery.Decision) error {
	obj := s.Object()
	b = recovery.CatchUp(decision.Copy, b)
	err := r.writes.TryPatch(ctx, r.client, obj, func() error {
		recovery.KeepNetworkRule(s.Workload, decision.Copy, &b)
		// A pool member that certainly has no copy is not retired. It fails, and its SandboxSet replaces it.
		if decision.Copy != nil || len(decision.ReleasedSeeds) > 0 {
			recovery.Retire(s.Workload, decision.Copy, b, r.Clock.Now())
		}
		if deadline != nil {
			workload.EditSpec(s.Workload, &b, func() { s.Workload.(workload.Expirable).SetDeadline(*deadline) })
		}
		return b.Transition(obj, binding.Adopt)
	})
	if err == nil && decision.Copy != nil {
		r.Recovery.ForgetOrphan(client.ObjectKeyFromObject(obj), b.ID)
	}
	return err
}

// checkDiverged blocks a restored spec that differs from the copy's spec, until the owner confirms or changes it.
func checkDiverged(w workload.Workload, b binding.Binding) error {
	if _, overwrite := w.Object().GetAnnotations()[seedbed.OverwriteCopyAnnotation]; overwrite || b.Diverged != w.Revision() {
		return nil
	}
	return conditions.Errorf(seedbed.ReasonChangedSinceBackup,
		"The spec was changed after the backup, and the copy still runs with that newer spec: apply the spec that you want or, to use the restored spec, add the annotation %s", seedbed.OverwriteCopyAnnotation)
}
