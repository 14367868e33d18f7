package placement

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// relocate names the next place of a workload that should leave its own. Dispatch does the rest.
func (r *Reconciler) relocate(ctx context.Context, p *scope, b binding.Binding) error {
	if p.seed == nil {
		return nil
	}
	urge := failover.DecideFailover(p.Workload, b, p.seed, r.Outages.Status(b.Seed))
	if urge.Cause == "" {
		urge = failover.DecideMove(p.Workload, b, p.seed, r.Clock.Now())
	}
	p.wake = reconciler.Soonest(p.wake, urge.Wake)
	if urge.Cause == "" {
		return r.stay(ctx, p)
	}

	given, loses, err := r.findNext(ctx, p, b, urge)
	if obstacle, ok := errors.AsType[*conditions.Cause](err); ok {
		return conditions.Errorf(obstacle.Reason, "%s, but %s", urge.Cause, obstacle.Message)
	}
	if given == nil {
		return err
	}
	if statussync.Vacated(p.Workload) {
		return nil // The status still describes the previous move. Dispatch's next report wakes this again.
	}
	event := binding.StartMove
	if urge.Abandon {
		if !r.claim(p, b) {
			return nil
		}
		event = binding.StartFailover
	}
	b.Next = &seedbed.Move{
		Seed: given.Seed, Datacenter: given.Datacenter, Demand: given.Demand, Overhead: given.Overhead,
		Unstarted: urge.Unstarted, Loses: loses,
	}
	if urge.Unstarted {
		b.Next.Tried = urge.Avoid
	}
	log.FromContext(ctx).Info("Moving", "cause", urge.Cause, "to", given.String())
	return r.bind(ctx, p, b, event, nil)
}

// hasten turns a move into a failover, if the Seed that it is leaving can no longer confirm that the copy is gone.
func (r *Reconciler) hasten(ctx context.Context, p *scope, b binding.Binding) error {
	if p.seed == nil {
		return nil
	}
	urge := failover.DecideFailover(p.Workload, b, p.seed, r.Outages.Status(b.Seed))
	due := urge.Abandon && urge.Held == nil
	if p.wake = urge.Wake; !due {
		return nil
	}
	// One that had not started may have done so since, and then holds data that its move was not to lose.
	if b.Next.Unstarted {
		var refusal error
		if b.Next.Loses, refusal = urge.Loss(p.Workload, b, p.seed, r.Clock.Now()); refusal != nil {
			due = false
		}
	}
	if !due || !r.claim(p, b) {
		return nil
	}
	return r.bind(ctx, p, b, binding.StartFailover, nil)
}

// claim keeps a Fenced copy's lease from being renewed again. It fails if that has just happened.
func (r *Reconciler) claim(p *scope, b binding.Binding) bool {
	if b.Failover.Fenced() && !r.Outages.DenyLease(b.Seed, b.ID, failover.FenceWait(b.Failover)) {
		p.wake = time.Second
		return false
	}
	return true
}

// findNext returns the room that the workload is given elsewhere, and names the data that it loses by going.
func (r *Reconciler) findNext(ctx context.Context, p *scope, b binding.Binding, urge failover.MoveDecision) (given *scheduler.Allocation, loses string, err error) {
	if blocker := urge.Blocker(p.Workload, b, p.seed); blocker != nil {
		return nil, "", blocker
	}
	spec, err := r.reader.Examine(ctx, r.Kind, p.Workload, b.Template)
	if err != nil {
		return nil, "", err
	}
	if loses, err = urge.Loss(p.Workload, workload.AskingFor(b, spec.Demand), p.seed, r.Clock.Now()); err != nil {
		return nil, "", err
	}
	request, err := r.request(ctx, p, spec, nil)
	if err != nil {
		return nil, "", err
	}
	request.Avoid, request.Held = urge.Avoid, scheduler.AllocationOf(b).Quota()
	if urge.Unstarted || urge.Abandon {
		given, err = r.ask(p, request)
	} else {
		given, err = r.askForDrain(ctx, p, b, request)
	}
	return given, loses, err
}

func (r *Reconciler) stay(ctx context.Context, p *scope) error {
	status := p.Status()
	if status.Condition(seedbed.WorkloadMovable) == nil {
		return nil
	}
	status.Remove(seedbed.WorkloadMovable)
	return r.reporter.Report(ctx, p.Workload, func() { p.SetStatus(status) })
}
