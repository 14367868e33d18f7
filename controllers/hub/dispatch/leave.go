package dispatch

import (
	"context"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// mustLeaveSeed reports whether the workload's Seed is leaving the fleet without waiting for the workload. Unless the Seed leaves
// by force, a deletion or a move that has begun is completed first.
func (s *scope) mustLeaveSeed() bool {
	return s.access.Leave == seedbed.LeaveForce || (s.access.Leave == seedbed.LeaveKeepWorkloads && s.state == binding.Bound)
}

// leaveSeed stops managing the copy. The binding is kept, so that the workload is never placed again.
func (r *Reconciler) leaveSeed(ctx context.Context, s *scope) error {
	r.References.Forget(s.ref)
	return r.transition(ctx, s, s.ref.Binding, binding.LeaveSeed)
}

// reconcileSeedLeft resumes managing the copy if a Seed of the same name joins the fleet and still has that copy.
func (r *Reconciler) reconcileSeedLeft(ctx context.Context, s *scope) error {
	if !s.access.Unreachable && !s.access.Terminating {
		// An error means that the Seed is not connected yet. The workload is enqueued when it connects.
		if found, _ := r.Transport.Observe(ctx, s.ref); found != nil {
			return r.transition(ctx, s, s.ref.Binding, binding.RejoinSeed)
		}
	}
	return r.statusWriter.Update(ctx, s.workload, func() { statussync.SetSeedLeft(s.workload, s.ref.Binding.Seed, r.Clock.Now()) })
}
