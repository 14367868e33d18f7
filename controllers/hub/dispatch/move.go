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

// reconcileMoving deletes the copy of a moving workload, or cancels a move that is no longer wanted. The delete succeeds only
// if the copy is unchanged since it was observed. A copy that has just started or finished is therefore examined again, and
// its move can still be canceled.
func (r *Reconciler) reconcileMoving(ctx context.Context, s *scope) error {
	observed, next := s.observation.Copy, s.ref.Binding.Next
	if observed == nil {
		s.moveCanceled = s.workload.Finished()
	} else if observed.Object().GetDeletionTimestamp() == nil {
		if !r.Recovery.InspectionDone(s.workload.Object()) { // The move may come from an etcd snapshot.
			s.requeueAfter = recovery.InspectionPollInterval
			return errRequeue
		}
		last, _ := r.spokeWrites.last(s.ref)
		s.moveCanceled = observed.Finished() || (next.Unstarted && workload.HasRun(observed, s.ref.Binding)) ||
			(last.delivery != withdrawal && (!r.acceptsWorkloads(ctx, next.Seed) || !r.moveStillRequested(s)))
	}
	if s.moveCanceled {
		return nil
	}
	return r.deleteCopy(ctx, s)
}

// moveStillRequested reports whether the Seed's drain still asks for the move. It counts the data that the copy shows now,
// because the move may have been decided before the hub knew of that data.
func (r *Reconciler) moveStillRequested(s *scope) bool {
	move := *s.ref.Binding.Next
	move.Loses = cmp.Or(move.Loses, workload.DataOf(s.observation.Copy, s.ref.Binding, r.Clock.Now()))
	return s.seed != nil && failover.DrainStillRequests(&move, r.Recovery.EffectiveDrain(s.seed))
}

func (r *Reconciler) acceptsWorkloads(ctx context.Context, name string) bool {
	seed := &seedbed.Seed{}
	return r.client.Get(ctx, client.ObjectKey{Name: name}, seed, client.UnsafeDisableDeepCopy) == nil && scheduler.Schedulable(seed)
}

// cancelMove updates the status before the binding, so that placement sees why the workload no longer needs to move.
func (r *Reconciler) cancelMove(ctx context.Context, s *scope) error {
	s.observation.Binding.Next = nil
	if err := r.updateStatus(ctx, s); err != nil {
		return err
	}
	return r.transition(ctx, s, s.ref.Binding, binding.CancelMove)
}

// completeMove resets the status before it writes the new binding. Otherwise the new binding's copy, which does not exist yet,
// would look like a lost copy.
func (r *Reconciler) completeMove(ctx context.Context, s *scope) error {
	if err := r.statusWriter.Update(ctx, s.workload, func() { statussync.ResetAfterMove(r.Kind, s.workload, s.ref.Binding, r.Clock.Now()) }); err != nil {
		return err
	}
	return r.transition(ctx, s, s.ref.Binding, binding.CompleteMove)
}

func (r *Reconciler) transition(ctx context.Context, s *scope, b binding.Binding, event binding.Event) error {
	obj := s.workload.Object()
	return r.writes.TryPatch(ctx, r.client, obj, func() error { return b.Transition(obj, event) })
}
