package drain

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/dryrun"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Step is what a drain would do with one workload.
type Step struct {
	Workload, Action string
}

// Plan says what Run would do, and changes nothing.
func (d *Drain) Plan(ctx context.Context) ([]Step, error) {
	seed := &seedbed.Seed{}
	if err := d.Hub.Get(ctx, client.ObjectKey{Name: d.Name}, seed); err != nil {
		return nil, err
	}
	seed.Spec.Unschedulable, seed.Spec.Drain = true, d.Mode
	remaining, finished, err := d.residents(ctx)
	if err != nil {
		return nil, err
	}
	fleet, err := dryrun.New(ctx, d.Hub, nil)
	if err != nil {
		return nil, err
	}
	for i, other := range fleet.Seeds {
		if other.Object().Name == d.Name {
			fleet.Seeds[i] = scheduler.AsReported(seed)
		}
	}

	steps := make([]Step, len(remaining))
	for i, r := range remaining {
		steps[i].Workload = r.name()
		if steps[i].Action, err = d.action(ctx, fleet, seed, r); err != nil {
			return nil, fmt.Errorf("%s: %w", r.name(), err)
		}
	}
	for _, r := range finished {
		steps = append(steps, Step{Workload: r.name(), Action: "leave it: it has finished, and keeps its " + r.data() + " there"})
	}
	return steps, nil
}

func (d *Drain) action(ctx context.Context, fleet *dryrun.Scheduler, seed *seedbed.Seed, r resident) (string, error) {
	if news, stuck := r.news(); news != "" && !stuck {
		return "wait: it " + news, nil
	}
	if pool := workload.SpareOf(r.Object()); pool != "" {
		return "delete it: SandboxSet " + pool + " replaces it", nil
	}
	if d.Mode == "" {
		return "wait for it to end", nil
	}
	slot, loses, err := fleet.Move(ctx, r.kind, r.Workload, seed)
	if obstacle, ok := errors.AsType[*conditions.Cause](err); ok {
		return "leave it running: " + obstacle.Message, nil
	}
	if loses != "" {
		loses = ", delete its " + loses
	}
	return fmt.Sprintf("stop it%s, and start it on Seed %s, datacenter %s", loses, slot.Seed, slot.Datacenter), err
}
