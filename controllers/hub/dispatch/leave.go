package dispatch

import (
	"context"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// mustLeave reports whether the workload's Seed is going without it. Short of
// force, a deletion or move that is under way is still carried through.
func (p *scope) mustLeave() bool {
	return p.access.Leave == seedbed.LeaveForce || (p.access.Leave == seedbed.LeaveKeepWorkloads && p.state == binding.Bound)
}

// leave lets go of the copy. The binding stays, so the workload is never placed again.
func (r *Reconciler) leave(ctx context.Context, p *scope) error {
	r.References.Forget(p.ref)
	return r.transition(ctx, p, p.ref.Binding, binding.LeaveSeed)
}

// awaitReturn takes the copy back if a Seed of the same name turns out to hold it.
func (r *Reconciler) awaitReturn(ctx context.Context, p *scope) error {
	if !p.access.Unreachable && !p.access.Terminating {
		if found, _ := r.Transport.Observe(ctx, p.ref); found != nil { // an error means no connection yet, which will wake it
			return r.transition(ctx, p, p.ref.Binding, binding.RejoinSeed)
		}
	}
	return r.reporter.Report(ctx, p.workload, func() { statussync.Left(p.workload, p.ref.Binding.Seed, r.Clock.Now()) })
}
