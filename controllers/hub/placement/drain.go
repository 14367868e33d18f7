package placement

import (
	"context"
	"errors"
	"slices"
	"time"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// maxDestinations is how many Seeds one reconcile asks whether they would take a workload.
const maxDestinations = 4

// askForDrain is ask for a workload that would be stopped in order to move. It returns only
// a place that is known to have nodes for it, and whose spoke can give it all that it refers to.
func (r *Reconciler) askForDrain(ctx context.Context, p *scope, b binding.Binding, request *scheduler.Request) (*scheduler.Allocation, error) {
	request.Running = true
	var refusal *conditions.Cause
	for range maxDestinations {
		given, err := r.ask(p, request)
		if given == nil && refusal == nil {
			return nil, err
		} else if given == nil {
			break
		}
		b.Seed, b.Datacenter = given.Seed, given.Datacenter
		switch err := r.References.CheckDestination(ctx, r.Kind, p.Object(), b); {
		case err == nil:
			return given, nil
		case transport.InTransit(err), errors.Is(err, transport.ErrOutdated), errors.Is(err, transport.ErrNotConnected):
			p.wake = reconciler.Soonest(p.wake, time.Second)
			return nil, nil // it keeps the room until the spoke has answered
		case !errors.As(err, &refusal):
			return nil, err
		}
		request.Avoid = append(slices.Clip(request.Avoid), given.Seed)
	}
	// No event tells when a spoke relents. With asked cleared, the workload leaves the queue and gives back any room.
	p.asked, p.wake = false, reconciler.Soonest(p.wake, reconciler.MaxBackoff)
	return nil, conditions.Errorf(seedbed.ReasonNoSeedFits, "it could not start on Seed %s: %s", b.Seed, refusal.Message)
}
