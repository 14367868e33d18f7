package dispatch

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// amendment is what the hub must write on a workload before it acts on its copy, or shows its status.
type amendment struct {
	binding binding.Binding
	// pause sets spec.paused, retire takes the workload out of its pool, and rolledBack means that the copy is ahead of it.
	pause, retire, rolledBack bool
}

// amend records what only the copy knows. It returns errLater if there was anything.
func (r *Reconciler) amend(ctx context.Context, p *scope) error {
	w, c, b := p.workload, p.facts.Copy, p.ref.Binding
	a := amendment{binding: b}
	a.binding.Data = workload.DataSeenOn(c, b)
	if !p.deleting() {
		if a.rolledBack = recovery.Ahead(c, w, b); a.rolledBack {
			a.binding = recovery.CatchUp(c, a.binding)
			if !workload.HoldsRevision(c, w.Revision()) {
				a.binding.Diverged = w.Revision()
			}
		}
		a.binding.Extension = workload.ExtensionBy(c, w, a.binding)
		a.retire = workload.IsUnclaimedMember(w.Object()) && (recovery.ClaimedUnknown(c, w) || r.Recovery.Doubts(w.Object(), b.Seed))
		if count := newInterruption(c, w, a.binding, r.Clock.Now()); count > 0 {
			a.binding.Interruptions, a.pause = count, true
		}
	}
	if !a.retire && !a.pause && !a.rolledBack && a.binding.Data == b.Data && equality.Semantic.DeepEqual(a.binding.Extension, b.Extension) {
		return nil
	}
	return r.write(ctx, p, a)
}

// newInterruption returns the count of a copy that its spoke has paused unasked, if the hub has yet to set spec.paused
// for that, and else zero. There is no need to for one that is about to be deleted at its deadline.
func newInterruption(c, w workload.Workload, b binding.Binding, now time.Time) int32 {
	paused, ok := c.(workload.Pausable)
	if !ok {
		return 0
	}
	count, current := paused.Interruptions()
	if deadline := workload.Deadline(w, b); !current || count <= b.Interruptions || (deadline != nil && !now.Before(deadline.Time)) {
		return 0
	}
	return count
}

// write makes the amendment in one patch, at the pace of any other write that a spoke can cause.
func (r *Reconciler) write(ctx context.Context, p *scope, a amendment) error {
	w, now := p.workload, r.Clock.Now()
	if r.pace.exhausted(p.ref, now) {
		p.retry = time.Second
		return errLater
	}
	r.pace.spend(p.ref, now)
	event := binding.Update
	if a.rolledBack && p.state == binding.Moving { // The order to move is older than the copy.
		event = binding.CancelMove
	}
	return cmp.Or(r.writes.TryPatch(ctx, r.client, w.Object(), func() error {
		if a.pause {
			workload.EditSpec(w, &a.binding, w.(workload.Pausable).Pause)
		}
		if a.retire {
			recovery.Retire(w, p.facts.Copy, a.binding, now)
		}
		if a.rolledBack {
			delete(w.Object().GetAnnotations(), seedbed.OverwriteCopyAnnotation) // The owner set it for an earlier copy.
		}
		return a.binding.Transition(w.Object(), event)
	}), errLater)
}

// checkSuperseded runs before anything is done about a copy that is missing or out of reach. If the hub has gone back in time, the
// workload may since have moved: it is then handed to placement as a restored one. It returns errLater unless there is no such doubt.
func (r *Reconciler) checkSuperseded(ctx context.Context, p *scope) error {
	obj := p.workload.Object()
	switch {
	case p.deleting():
		return nil
	case !r.Recovery.Settled(obj):
		p.retry = recovery.SettlePoll
		return errLater
	case !r.Recovery.Superseded(obj):
		return nil
	}
	if err := r.transition(ctx, p, p.ref.Binding, binding.DetectRollback); err != nil {
		return err
	}
	r.Recovery.Forget(obj)
	return errLater
}
