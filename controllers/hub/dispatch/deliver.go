package dispatch

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// deliver brings the copy, and what it refers to, up to date.
func (r *Reconciler) deliver(ctx context.Context, p *pass) error {
	observed, delivery := p.facts.Copy, workload.Wanted(p.workload, p.ref.Binding, r.FleetID)
	switch {
	case observed != nil && observed.Object().GetDeletionTimestamp() != nil:
		return nil
	case observed != nil && !workload.Admitted(p.workload, p.ref.Binding):
		return cmp.Or(r.retime(ctx, p, refusedAdmission(p.workload) && p.ref.Binding.Diverged == ""), r.follow(ctx, p))
	case observed != nil && workload.Delivery(observed) == delivery:
		return r.follow(ctx, p)
	case !workload.Admitted(p.workload, p.ref.Binding):
		return nil // placement admits it next, or says why not
	case r.sent.recently(p.ref, delivery, r.Clock.Now()):
		return nil
	case p.access.Paused:
		p.facts.Obstacle = paused(p.ref)
		return nil
	}

	if err := r.prepare(ctx, p); err != nil {
		_, held := errors.AsType[*conditions.Cause](err)
		return cmp.Or(r.retime(ctx, p, held), err)
	}
	var err, refusal error
	p.retry, refusal = r.refusals.Try(p.ref.Key, delivery, r.Clock.Now(), func() error {
		err = r.send(ctx, p)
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

// retime sends the timers alone, if the rest of a change is held back.
func (r *Reconciler) retime(ctx context.Context, p *pass, held bool) error {
	if !held || p.facts.Copy == nil || p.access.Paused {
		return nil
	}
	if wanted := workload.Retimed(r.Kind, p.facts.Copy, p.workload, r.Clock.Now()); wanted != nil {
		return r.Transport.Deliver(ctx, p.ref, p.facts.Copy, wanted)
	}
	return nil
}

func refusedAdmission(w workload.Workload) bool {
	status := w.Status()
	return status.Condition(seedbed.WorkloadAdmitted) != nil
}

// prepare supplies what the copy is about to refer to.
func (r *Reconciler) prepare(ctx context.Context, p *pass) error {
	if p.facts.Copy == nil {
		if err := r.Supplier.CheckAccount(ctx, p.ref); err != nil {
			return err
		}
		return r.Supplier.Prepare(ctx, p.ref, nil)
	}
	held, _ := binding.Of(p.facts.Copy.Object())
	return r.Supplier.Prepare(ctx, p.ref, held.Needed())
}

func (r *Reconciler) send(ctx context.Context, p *pass) error {
	b := p.ref.Binding
	resolved, template, err := r.Snapshots.Resolve(ctx, r.Kind, p.workload, b.Template)
	if err != nil {
		return err
	}
	if err := r.Snapshots.Keep(ctx, template); err != nil {
		return err
	}
	if err := resolved.Tailor(p.seed, b); err != nil {
		return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: err.Error()}
	}
	wanted := workload.NewCopy(r.Kind, resolved, b, r.FleetID)
	r.noteSupplied(p, wanted)
	return r.Transport.Deliver(ctx, p.ref, p.facts.Copy, wanted)
}

// noteSupplied tells the seedlet, which may not watch Secrets, when an application's have changed. It returns true if so.
func (r *Reconciler) noteSupplied(p *pass, c workload.Workload) bool {
	notes, versions := c.Object().GetAnnotations(), r.Supplier.Versions(p.ref)
	if _, ok := c.(workload.Application); !ok || versions == "" || notes[seedbed.SuppliedAnnotation] == versions {
		return false
	}
	c.Object().SetAnnotations(labels.Merge(notes, labels.Set{seedbed.SuppliedAnnotation: versions}))
	return true
}

// follow passes on changes to what the copy refers to, and removes what it no longer does.
func (r *Reconciler) follow(ctx context.Context, p *pass) error {
	b := p.ref.Binding
	if p.access.Paused || len(b.Held()) == 0 {
		return nil
	}
	if len(b.Former) > 0 && refsync.Outgrown(p.workload, b) {
		if err := r.retract(ctx, p, b.Former); err != nil {
			return err
		}
		b.Former = nil
		return r.rebind(ctx, p, b)
	}
	p.recheck = refsync.Recheck
	err := r.Supplier.Follow(ctx, p.ref)
	if _, ok := errors.AsType[*conditions.Cause](err); ok && p.workload.Finished() {
		return nil // nothing waits for it
	}
	if wanted := workload.Clone(r.Kind, p.facts.Copy); err == nil && r.noteSupplied(p, wanted) {
		return r.Transport.Deliver(ctx, p.ref, p.facts.Copy, wanted)
	}
	return err
}

func (r *Reconciler) retract(ctx context.Context, p *pass, names []seedbed.Reference) error {
	if len(names) > 0 && p.access.Paused {
		return paused(p.ref)
	}
	return r.Supplier.Release(ctx, p.ref, names)
}
