package pool

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// handOver lets go of those that have become ready, so that they outlive the claim.
func (r *ClaimReconciler) handOver(ctx context.Context, p *scope) error {
	progress, _ := r.progress(p.claim)
	return pool.Each(ctx, progress.Due(), func(ctx context.Context, m *pool.Member) error {
		if seen, _ := r.Store.AsOnSpoke(ctx, m); seen == nil || !seen.Ready {
			return nil // the hub's object is behind the spoke, or the spoke is out of sight
		}
		return r.Store.Patch(ctx, m, disowned(m))
	})
}

// giveUpFailed also ends the claim if that is due, and with it all that is not ready.
func (r *ClaimReconciler) giveUpFailed(ctx context.Context, p *scope) error {
	progress, _ := r.progress(p.claim)
	if pool.Restored(p.claim) {
		return nil
	}
	waiting, doomed := progress.Waiting(conditions.Cause{}), progress.Failed
	if len(progress.Pending)+len(progress.Failed) == 0 && p.stored.Message != "" {
		waiting.Message = p.stored.Message
	}
	if p.end = cmp.Or(p.end, progress.End(waiting)); p.end.Reason != "" && !progress.Complete() {
		doomed = slices.Concat(doomed, progress.Pending)
	}
	for _, m := range progress.Failed {
		r.Store.NoteFailure(ctx, m)
	}
	var given atomic.Int32
	err := pool.Each(ctx, doomed, func(ctx context.Context, m *pool.Member) error {
		err := r.giveUp(ctx, p, m)
		if err == nil {
			given.Add(1)
		}
		return err
	})
	p.claim.Status.FailedReplicas += given.Load()
	if err != nil && conditions.FromError(err).Reason == "" {
		p.end = conditions.Cause{} // one may have just become ready, so look again
	}
	return err
}

func (r *ClaimReconciler) giveUp(ctx context.Context, p *scope, m *pool.Member) error {
	if !p.claim.Spec.ReserveFailedSandbox || m.Binding.Seed == "" {
		return r.Store.Delete(ctx, m)
	}
	kept := disowned(m)
	kept.Labels[agents.ReservedFailedLabel] = "true"
	return r.Store.Patch(ctx, m, kept)
}

func disowned(m *pool.Member) *agents.Sandbox {
	sandbox := m.DeepCopy()
	sandbox.OwnerReferences = nil
	return sandbox
}
