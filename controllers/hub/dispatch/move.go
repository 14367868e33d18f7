package dispatch

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// vacate takes the copy away, for a move. A delete is on the condition that the copy is
// as it was seen, so one that has since started or ended is found out, and stays.
func (r *Reconciler) vacate(ctx context.Context, p *scope) error {
	observed, next := p.facts.Copy, p.ref.Binding.Next
	if observed == nil {
		p.stays = p.workload.Finished()
	} else if observed.Object().GetDeletionTimestamp() == nil {
		if !r.Recovery.Settled(p.workload.Object()) { // the order may be from a snapshot
			p.retry = recovery.SettlePoll
			return errLater
		}
		last, _ := r.sent.last(p.ref)
		p.stays = observed.Finished() || (next.Unstarted && workload.HasRun(observed, p.ref.Binding)) ||
			(last.delivery != withdrawal && (!r.welcomes(ctx, next.Seed) || !r.stillOrdered(p)))
	}
	if p.stays {
		return nil
	}
	return r.withdraw(ctx, p)
}

// stillOrdered also finds out a move that was to lose nothing, of a workload whose data the hub has only now heard of.
func (r *Reconciler) stillOrdered(p *scope) bool {
	move := *p.ref.Binding.Next
	move.Loses = cmp.Or(move.Loses, workload.DataOf(p.facts.Copy, p.ref.Binding, r.Clock.Now()))
	return p.seed != nil && failover.StillOrdered(&move, r.Recovery.Drain(p.seed))
}

func (r *Reconciler) welcomes(ctx context.Context, name string) bool {
	seed := &seedbed.Seed{}
	return r.client.Get(ctx, client.ObjectKey{Name: name}, seed, client.UnsafeDisableDeepCopy) == nil && scheduler.TakesWork(seed)
}

// callOff writes the status first, so that placement sees why the workload need not move.
func (r *Reconciler) callOff(ctx context.Context, p *scope) error {
	p.facts.Binding.Next = nil
	if err := r.report(ctx, p); err != nil {
		return err
	}
	return r.transition(ctx, p, p.ref.Binding, binding.CancelMove)
}

// moveOn clears the status first, or the new binding's missing copy would pass for a lost one.
func (r *Reconciler) moveOn(ctx context.Context, p *scope) error {
	if err := r.reporter.Report(ctx, p.workload, func() { statussync.Restart(r.Kind, p.workload, p.ref.Binding, r.Clock.Now()) }); err != nil {
		return err
	}
	return r.transition(ctx, p, p.ref.Binding, binding.CompleteMove)
}

func (r *Reconciler) transition(ctx context.Context, p *scope, b binding.Binding, event binding.Event) error {
	obj := p.workload.Object()
	return r.writes.TryPatch(ctx, r.client, obj, func() error { return b.Transition(obj, event) })
}
