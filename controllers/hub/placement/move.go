package placement

import (
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// startMove starts a failover or a move if package failover decides that the workload should leave its Seed. It allocates a
// destination and writes it to the binding. Dispatch carries out the move.
func (r *Reconciler) startMove(ctx context.Context, s *scope, b binding.Binding) error {
	if s.seed == nil {
		return nil
	}
	decision := failover.DecideFailover(s.Workload, b, s.seed, r.Outages.Status(b.Seed))
	if decision.Cause == "" {
		decision = failover.DecideMove(s.Workload, b, s.seed, r.Clock.Now())
	}
	s.requeueAfter = reconciler.Soonest(s.requeueAfter, decision.RequeueAfter)
	if decision.Cause == "" {
		return r.clearMovable(ctx, s)
	}

	if sleep.WakeRequested(s.Object()) {
		// The allocator keeps one request for a workload. The move's is about to replace that of a wake, so no event would announce room for that.
		s.requeueAfter = reconciler.Soonest(s.requeueAfter, time.Second)
	}
	allocation, loses, err := r.findDestination(ctx, s, b, decision)
	if cause, ok := errors.AsType[*conditions.Cause](err); ok {
		return conditions.Errorf(cause.Reason, "%s, but %s", decision.Cause, cause.Message)
	}
	if allocation == nil {
		return err
	}
	if statussync.WasReset(s.Workload) {
		return nil // The status still describes the previous move. Dispatch's next status update enqueues the workload.
	}
	event := binding.StartMove
	if decision.Failover {
		if !r.denyLease(s, b) {
			return nil
		}
		event = binding.StartFailover
	}
	b.Next = &seedbed.Move{
		Seed: allocation.Seed, Datacenter: allocation.Datacenter, Demand: allocation.Demand, Overhead: allocation.Overhead,
		Unstarted: decision.Unstarted, Loses: loses,
	}
	if decision.Unstarted {
		b.Next.Tried = decision.Avoid
	}
	log.FromContext(ctx).Info("Moving the workload", "cause", decision.Cause, "to", allocation.String())
	return r.transition(ctx, s, b, event)
}

// escalateToFailover turns a move into a failover if the old Seed is unreachable, and so cannot confirm that the copy is gone.
func (r *Reconciler) escalateToFailover(ctx context.Context, s *scope, b binding.Binding) error {
	if s.seed == nil {
		return nil
	}
	decision := failover.DecideFailover(s.Workload, b, s.seed, r.Outages.Status(b.Seed))
	s.requeueAfter = decision.RequeueAfter
	if !decision.Failover || decision.Blocked != nil {
		return nil //nolint:nilerr // Blocked is a cause to report in the status, and not a failure.
	}
	// A workload that had not started may have started since. It may then hold data that the move was not allowed to delete.
	if b.Next.Unstarted {
		var refusal error
		if b.Next.Loses, refusal = decision.DataLoss(s.Workload, b, s.seed, r.Clock.Now()); refusal != nil {
			return nil //nolint:nilerr // The workload remains Moving, and waits for its Seed.
		}
	}
	if !r.denyLease(s, b) {
		return nil
	}
	return r.transition(ctx, s, b, binding.StartFailover)
}

// denyLease stops the renewals of a Fenced copy's lease. It returns false if the lease was renewed too recently to have expired.
func (r *Reconciler) denyLease(s *scope, b binding.Binding) bool {
	if b.Failover.Fenced() && !r.Outages.DenyLease(b.Seed, b.ID, failover.FenceWait(b.Failover)) {
		s.requeueAfter = time.Second
		return false
	}
	return true
}

// findDestination allocates capacity for the workload elsewhere, and describes the data that the move would delete.
func (r *Reconciler) findDestination(ctx context.Context, s *scope, b binding.Binding, decision failover.MoveDecision) (allocation *scheduler.Allocation, loses string, err error) {
	if blocker := decision.CheckMovable(s.Workload, b, s.seed); blocker != nil {
		return nil, "", blocker
	}
	spec, err := r.reader.CheckSpec(ctx, r.Kind, s.Workload, b.Template)
	if err != nil {
		return nil, "", err
	}
	if loses, err = decision.DataLoss(s.Workload, workload.WithRequestedData(b, spec.Demand), s.seed, r.Clock.Now()); err != nil {
		return nil, "", err
	}
	request, err := r.schedulerRequest(ctx, s, spec, nil)
	if err != nil {
		return nil, "", err
	}
	request.Avoid, request.HeldQuota = decision.Avoid, scheduler.AllocationOf(b).Quota()
	if decision.Unstarted || decision.Failover {
		allocation, err = r.allocate(s, request)
	} else {
		allocation, err = r.allocateForDrain(ctx, s, b, request)
	}
	return allocation, loses, err
}

// clearMovable removes the Movable condition from a workload that no longer needs to move.
func (r *Reconciler) clearMovable(ctx context.Context, s *scope) error {
	status := s.Status()
	if status.Condition(seedbed.WorkloadMovable) == nil {
		return nil
	}
	status.RemoveCondition(seedbed.WorkloadMovable)
	return r.statusWriter.Update(ctx, s.Workload, func() { s.SetStatus(status) })
}

// maxDestinations is the number of Seeds that one reconcile tries as the destination of a drained workload.
const maxDestinations = 4

// allocateForDrain is like allocate, for a workload that must be stopped in order to move. It accepts only a destination that is
// known to have suitable nodes, and whose spoke can provide all of the workload's references.
func (r *Reconciler) allocateForDrain(ctx context.Context, s *scope, b binding.Binding, request *scheduler.Request) (*scheduler.Allocation, error) {
	request.Running = true
	var refusal *conditions.Cause
	for range maxDestinations {
		allocation, err := r.allocate(s, request)
		if allocation == nil && refusal == nil {
			return nil, err
		} else if allocation == nil {
			break
		}
		b.Seed, b.Datacenter = allocation.Seed, allocation.Datacenter
		switch err := r.References.CheckDestination(ctx, r.Kind, s.Object(), b); {
		case err == nil:
			return allocation, nil
		case errors.Is(err, transport.ErrOutdated), errors.Is(err, transport.ErrNotConnected):
			s.requeueAfter = reconciler.Soonest(s.requeueAfter, time.Second)
			return nil, nil // The workload keeps the allocation until the spoke has answered.
		case !errors.As(err, &refusal):
			return nil, err
		}
		request.Avoid = append(slices.Clip(request.Avoid), allocation.Seed)
	}
	// No event signals that a spoke would now accept the workload, so this polls. Clearing requested takes the workload out of
	// the allocator's queue, and frees any allocation.
	s.requested = false
	s.requeueAfter = reconciler.Soonest(s.requeueAfter, reconciler.MaxBackoff)
	return nil, conditions.Errorf(seedbed.ReasonNoSeedFits, "the workload could not start on Seed %s: %s", b.Seed, refusal.Message)
}
