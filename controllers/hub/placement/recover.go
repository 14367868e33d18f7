package placement

import (
	"context"
	"errors"
	"slices"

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

// recover binds a restored workload to the copy that runs for it. One that never had a copy is placed.
func (r *Reconciler) recover(ctx context.Context, p *scope) error {
	b, bound := binding.Of(p.Object())
	if p.Finished() && bound {
		return r.takeUp(ctx, p, b, nil, recovery.Decision{})
	}
	verdict, err := r.Recovery.Decide(ctx, r.Kind, p.Object())
	switch {
	case err != nil:
		return err
	case verdict.Wait != nil:
		return verdict.Wait
	case verdict.Take == nil && !bound:
		if err := r.awaitLeases(ctx, p, verdict.Unseen); err != nil {
			return err
		}
		return r.place(ctx, p)
	case verdict.Take == nil:
		if borrowed, err := r.Recovery.Borrowed(ctx, r.Kind, p.Workload); err != nil {
			return err
		} else if borrowed { // so it is a new workload, which the next pass places
			return r.writes.TryPatch(ctx, r.client, p.Object(), func() error { return b.Transition(p.Object(), binding.Discard) })
		}
		if err := awaitOwnSeed(p.seed); err != nil && slices.Contains(verdict.Unseen, b.Seed) && !b.Failover.Moves() {
			return err
		}
	}

	next, deadline := b, (*metav1.Time)(nil)
	if found := verdict.Take; found != nil && found.ID != b.ID {
		var given bool
		if next, deadline, given, err = r.vet(ctx, p, b, *found); !given {
			return err
		}
	}
	// The spec in a backup may be older than the copy's, and sending it would restart the Pod. One from Git is not.
	if found := verdict.Take; found != nil && found.Origin == recovery.Origin(p.Object()) &&
		(found.Template != next.Template || (!workload.HoldsRevision(verdict.Copy, p.Revision()) && !workload.HoldsRevision(verdict.Copy, b.Revision))) {
		next.Diverged = p.Revision()
	}
	for _, stale := range verdict.Stale {
		if err := failover.CreateTombstone(ctx, r.client, r.Kind, client.ObjectKeyFromObject(p.Object()), stale, "A restored hub found that a later copy had replaced this one"); err != nil {
			return err
		}
	}
	return r.takeUp(ctx, p, next, deadline, verdict)
}

// takeUpOrphan binds a workload that was applied again, after the hub had forgotten it, to the copy that still runs for it.
// It reports false if there is none.
func (r *Reconciler) takeUpOrphan(ctx context.Context, p *scope) (found bool, err error) {
	inspected := r.seedsInspected(p) // asked first, so that the search sees what the last Seed has shown
	verdict, err := r.Recovery.FindOrphan(ctx, r.Kind, p.Workload)
	switch {
	case verdict.Wait != nil:
		p.wake = reconciler.MaxBackoff // an orphan's deletion gives no event here
		return true, verdict.Wait
	case verdict.Take == nil:
		return false, err
	case !inspected: // another Seed may have a later orphan
		p.wake = recovery.SettlePoll
		return true, nil
	}
	b, deadline, given, err := r.vet(ctx, p, binding.Binding{}, *verdict.Take)
	if !given {
		return true, err
	}
	if held, ok := verdict.Copy.(workload.Expirable); ok && deadline.Before(held.Deadline()) {
		deadline = held.Deadline() // its owner had put off the namespace's default
	}
	if verdict.Take.Template != b.Template { // the hub's SandboxTemplate may be the older one, and sending it would restart the Pod
		b.Diverged = p.Revision()
	}
	if err = r.takeUp(ctx, p, b, deadline, verdict); err == nil {
		r.reporter.Recorder.Eventf(p.Object(), nil, corev1.EventTypeNormal, "OrphanAdopted", "Place",
			"Seed %s had an orphan with this name and spec. It is now this workload's copy, with any data that it holds", b.Seed)
	}
	return true, err
}

// seedsInspected reports whether the workload need wait for no Seed that may yet show a copy of it.
func (r *Reconciler) seedsInspected(p *scope) bool {
	return r.Recovery.Settled(p.Object()) && r.Recovery.OrphansKnown()
}

// awaitLeases holds back a Fenced workload until any copy on a Seed that was not listed has frozen.
func (r *Reconciler) awaitLeases(ctx context.Context, p *scope, unseen []string) error {
	if len(unseen) == 0 {
		return nil
	}
	spec, err := r.reader.Examine(ctx, r.Kind, p.Workload, "")
	if err != nil {
		return err
	}
	for _, seed := range unseen {
		if left := failover.FenceWait(spec.Failover) - r.Outages.Status(seed).Unrenewed; left > 0 {
			p.wake = left
			return conditions.Errorf(seedbed.ReasonRestoring, "The hub was restored, and waits out any lease that this has on Seed %s", seed)
		}
	}
	return nil
}

// awaitOwnSeed keeps the spec and the deadline of a backup from acting on a copy that has not been seen, and that nothing will replace.
func awaitOwnSeed(seed *seedbed.Seed) error {
	if seed == nil || seedstatus.AccessTo(seed.Name, seed).Release == seedbed.ReleaseDead {
		return nil
	}
	return conditions.Errorf(seedbed.ReasonRestoring, `The hub was restored, and this waits for its Seed %s to return, or for "seedbed failover %[1]s --dead"`, seed.Name)
}

// vet returns the binding for a copy that only its spoke vouches for, if placement would allow the workload there.
func (r *Reconciler) vet(ctx context.Context, p *scope, own, found binding.Binding) (b binding.Binding, deadline *metav1.Time, ok bool, err error) {
	defer func() {
		if obstacle, denied := errors.AsType[*conditions.Cause](err); denied {
			p.wake = reconciler.MaxBackoff // the copy's deletion gives no event here
			err = conditions.Errorf(seedbed.ReasonCopyContested, `Seed %s has a copy of this from before the restore, but it may not run there: %s. `+
				`Allow that, or an admin can delete the copy with "seedbed orphans"`, found.Seed, obstacle.Message)
		}
	}()
	spec, err := r.reader.Examine(ctx, r.Kind, p.Workload, own.Template)
	if err != nil {
		return b, nil, false, err
	}
	request, err := r.request(ctx, p, spec, nil)
	if err != nil {
		return b, nil, false, err
	}
	if request.Found = &scheduler.AllocationOf(found).Slot; own.ID != "" {
		request.Held = scheduler.AllocationOf(own).Quota()
	}
	given, err := r.ask(p, request)
	if given == nil {
		return b, nil, false, err
	}
	b = binding.Binding{Seed: found.Seed, Datacenter: found.Datacenter, Binding: seedbed.Binding{
		ID: found.ID, Attempt: found.Attempt, Origin: found.Origin, Failover: spec.Failover, Demand: given.Demand, Overhead: given.Overhead,
		Data: own.Data, Extension: own.Extension,
	}}
	// Whether its Pods have a warden was settled when they were made.
	if found.Failover.Fenced() != b.Failover.Fenced() || found.Failover.Fenced() {
		b.Failover = found.Failover
	}
	if policy, err := r.lifetimes(ctx, p); err == nil && found.Origin != recovery.Origin(p.Object()) {
		deadline = policy.DefaultDeadline(p.Workload)
	}
	b, err = r.record(ctx, p, b, spec)
	return b, deadline, err == nil, err
}

// takeUp admits nothing. That is left to the next pass, which checks the spec as it would a change.
func (r *Reconciler) takeUp(ctx context.Context, p *scope, b binding.Binding, deadline *metav1.Time, verdict recovery.Decision) error {
	obj := p.Object()
	b = recovery.CatchUp(verdict.Copy, b)
	err := r.writes.TryPatch(ctx, r.client, obj, func() error {
		if verdict.Copy != nil || len(verdict.Unseen) > 0 { // a member with no copy fails, and its set replaces it
			recovery.Retire(p.Workload, verdict.Copy, b, r.Clock.Now())
		}
		if deadline != nil {
			workload.EditSpec(p.Workload, &b, func() { p.Workload.(workload.Expirable).SetDeadline(*deadline) })
		}
		return b.Transition(obj, binding.Adopt)
	})
	if err == nil && verdict.Copy != nil {
		r.Recovery.ForgetOrphan(client.ObjectKeyFromObject(obj), b.ID)
	}
	return err
}

// checkDiverged holds back a restored spec until its owner has said that it is the one that they want.
func checkDiverged(w workload.Workload, b binding.Binding) error {
	if _, overwrite := w.Object().GetAnnotations()[seedbed.OverwriteCopyAnnotation]; overwrite || b.Diverged != w.Revision() {
		return nil
	}
	return conditions.Errorf(seedbed.ReasonChangedSinceBackup,
		"Its spec was changed after the backup, and the copy runs on with that: apply the spec that you want or, for this one, add the annotation %s", seedbed.OverwriteCopyAnnotation)
}
