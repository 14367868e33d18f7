package dispatch

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// mustAbandon reports whether the copy is given up unseen: for a failover, or for a deletion on a Seed that is said to be dead.
func (p *scope) mustAbandon() bool {
	if p.state != binding.Deleting {
		return p.state == binding.FailingOver
	}
	next := p.ref.Binding.Next
	return (next != nil && next.Abandon) || (p.access.Down() && !p.access.Paused && p.access.Release == seedbed.ReleaseDead)
}

// abandon puts the copy on record before the binding, which is all else that knows of it, goes.
func (r *Reconciler) abandon(ctx context.Context, p *scope) error {
	b := p.ref.Binding
	if err := r.checkSuperseded(ctx, p); err != nil {
		return err
	}
	cause := "It was deleted while its Seed was said to be dead"
	if !p.deleting() {
		_, cause = statussync.MoveCause(b)
	}
	if err := failover.CreateTombstone(ctx, r.client, r.Kind, p.ref.Key, b, cause); err != nil {
		return err
	}
	r.Outages.DenyLease(b.Seed, b.ID, 0) // the cache may show the new binding before the Tombstone
	if p.deleting() {
		return r.release(ctx, p)
	}
	if err := r.moveOn(ctx, p); err != nil {
		return err
	}
	r.reporter.Recorder.Eventf(p.workload.Object(), nil, corev1.EventTypeWarning, "FailedOver", "Reconcile",
		"Seed %s is out of reach, so this starts anew on Seed %s", b.Seed, b.Next.Seed)
	return nil
}
