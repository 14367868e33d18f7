package dispatch

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// mustAbandonCopy reports whether the hub must give up the copy without confirming that it is gone. That applies to a failover,
// and to the deletion of a workload on a Seed that an admin has declared dead.
func (s *scope) mustAbandonCopy() bool {
	if s.state != binding.Deleting {
		return s.state == binding.FailingOver
	}
	next := s.ref.Binding.Next
	return (next != nil && next.Abandon) || (s.access.Down() && !s.access.Paused && s.access.Release == seedbed.ReleaseDead)
}

// abandonCopy creates a Tombstone for the copy, and then completes the failover or the deletion. The Tombstone comes first,
// because the binding is the only other record of the copy.
func (r *Reconciler) abandonCopy(ctx context.Context, s *scope) error {
	b := s.ref.Binding
	if err := r.checkSuperseded(ctx, s); err != nil {
		return err
	}
	cause := "The workload was deleted while its Seed was declared dead"
	if !s.deleting() {
		_, cause = statussync.MoveCause(b)
	}
	if err := failover.CreateTombstone(ctx, r.client, r.Kind, s.ref.Key, b, cause); err != nil {
		return err
	}
	// The cache may show the new binding before the Tombstone. The old copy's lease must not be renewed in between.
	r.Outages.DenyLease(b.Seed, b.ID, 0)
	if s.deleting() {
		return r.removeFinalizer(ctx, s)
	}
	if err := r.completeMove(ctx, s); err != nil {
		return err
	}
	r.statusWriter.Recorder.Eventf(s.workload.Object(), nil, corev1.EventTypeWarning, "FailedOver", "Reconcile",
		"Seed %s is unreachable, so the workload is starting again on Seed %s", b.Seed, b.Next.Seed)
	return nil
}
