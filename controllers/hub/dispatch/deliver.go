package dispatch

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// deliver brings the copy, and what it refers to, up to date.
func (r *Reconciler) deliver(ctx context.Context, p *scope) error {
	observed, b := p.facts.Copy, p.ref.Binding
	admitted, delivery := workload.Admitted(p.workload, b), workload.Wanted(p.workload, b, r.FleetID)
	switch {
	case observed == nil && !admitted:
		return nil // Placement admits the spec next, or says why it cannot.
	case observed != nil && observed.Object().GetDeletionTimestamp() != nil:
		return nil
	case !admitted && refusedAdmission(p.workload) && b.Diverged == "":
		sendErr := r.sendWithoutSpec(ctx, p)
		followErr := r.follow(ctx, p) // A changed Secret must not wait for a failed write either.
		return cmp.Or(sendErr, followErr)
	case !admitted, observed != nil && workload.Delivery(observed) == delivery:
		return r.follow(ctx, p)
	case r.sent.recently(p.ref, delivery, r.Clock.Now()):
		return nil
	case p.access.Paused:
		p.facts.Obstacle = paused(p.ref)
		return nil
	}

	err := r.prepare(ctx, p)
	heldBack := conditions.FromError(err).Reason != ""
	if err == nil {
		err = r.sendSpec(ctx, p, delivery)
		heldBack = conditions.FromError(err).Reason == seedbed.ReasonSpokeRefused
	}
	if heldBack {
		return cmp.Or(r.sendWithoutSpec(ctx, p), err)
	}
	return err
}

// sendSpec sends the admitted spec. If the spoke refuses it, the next attempts are spaced out.
func (r *Reconciler) sendSpec(ctx context.Context, p *scope, delivery string) error {
	var err, refusal error
	p.retry, refusal = r.refusals.Try(p.ref.Key, delivery, r.Clock.Now(), func() error {
		var wanted workload.Workload
		if wanted, err = r.newCopy(ctx, p); err == nil {
			r.noteSupplied(p, wanted)
			err = r.send(ctx, p, wanted)
		}
		if obstacle, ok := errors.AsType[*conditions.Cause](err); ok {
			return obstacle
		}
		return nil
	})
	if err := cmp.Or(refusal, err); err != nil {
		return err
	}
	r.sent.record(p.ref, delivery, r.Clock.Now())
	return nil
}

// sendWithoutSpec keeps the timers of an existing copy current while a change of its spec is held back.
func (r *Reconciler) sendWithoutSpec(ctx context.Context, p *scope) error {
	if p.facts.Copy == nil || p.access.Paused {
		return nil
	}
	return r.send(ctx, p, workload.Clone(r.Kind, p.facts.Copy))
}

// send is the only place that creates or updates a copy, so every write carries the timers that count.
func (r *Reconciler) send(ctx context.Context, p *scope, wanted workload.Workload) error {
	workload.SyncTimers(wanted, p.workload, p.ref.Binding, r.Clock.Now())
	if observed := p.facts.Copy; observed != nil && equality.Semantic.DeepEqual(wanted.Object(), observed.Object()) {
		return nil
	}
	return r.Transport.Deliver(ctx, p.ref, p.facts.Copy, wanted)
}

func refusedAdmission(w workload.Workload) bool {
	status := w.Status()
	return status.Condition(seedbed.WorkloadAdmitted) != nil
}

// prepare supplies what the copy is about to refer to.
func (r *Reconciler) prepare(ctx context.Context, p *scope) error {
	if p.facts.Copy == nil {
		if err := r.References.CheckAccount(ctx, p.ref); err != nil {
			return err
		}
		return r.References.Prepare(ctx, p.ref, nil)
	}
	held, _ := binding.Of(p.facts.Copy.Object())
	return r.References.Prepare(ctx, p.ref, held.Needed())
}

func (r *Reconciler) newCopy(ctx context.Context, p *scope) (workload.Workload, error) {
	b := p.ref.Binding
	resolved, template, err := r.Templates.Resolve(ctx, r.Kind, p.workload, b.Template)
	if err != nil {
		return nil, err
	}
	if err := r.Templates.Keep(ctx, template); err != nil {
		return nil, err
	}
	if err := resolved.Tailor(p.seed, b); err != nil {
		return nil, conditions.Errorf(seedbed.ReasonSpokeRefused, "%v", err)
	}
	return workload.NewCopy(r.Kind, resolved, b, r.FleetID), nil
}

// noteSupplied tells the seedlet, which may not watch Secrets, when an application's have changed. It returns true if so.
func (r *Reconciler) noteSupplied(p *scope, c workload.Workload) bool {
	notes, versions := c.Object().GetAnnotations(), r.References.Versions(p.ref)
	if _, ok := c.(workload.Application); !ok || versions == "" || notes[seedbed.SuppliedAnnotation] == versions {
		return false
	}
	c.Object().SetAnnotations(labels.Merge(notes, labels.Set{seedbed.SuppliedAnnotation: versions}))
	return true
}

// follow passes on changes to what the copy refers to, and removes what it no longer does.
func (r *Reconciler) follow(ctx context.Context, p *scope) error {
	b := p.ref.Binding
	if p.access.Paused || len(b.Held()) == 0 {
		return nil
	}
	if len(b.Former) > 0 && refsync.Outgrown(p.workload, b) {
		if err := r.retract(ctx, p, b.Former); err != nil {
			return err
		}
		b.Former = nil
		return r.transition(ctx, p, b, binding.Update)
	}
	p.recheck = refsync.Recheck
	err := r.References.Follow(ctx, p.ref)
	if _, ok := errors.AsType[*conditions.Cause](err); ok && p.workload.Finished() {
		return nil // nothing waits for it
	}
	if wanted := workload.Clone(r.Kind, p.facts.Copy); err == nil && r.noteSupplied(p, wanted) {
		return r.send(ctx, p, wanted)
	}
	return err
}

func (r *Reconciler) retract(ctx context.Context, p *scope, names []seedbed.Reference) error {
	if len(names) > 0 && p.access.Paused {
		return paused(p.ref)
	}
	return r.References.Release(ctx, p.ref, names)
}
