// Package drain cordons and drains a Seed. It only edits the Seed's spec and reports progress. The hub's placement and dispatch
// controllers move the workloads.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/dryrun"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Cordon stops the hub from placing new workloads on a Seed. It does not affect a drain that is in progress.
func Cordon(ctx context.Context, hub client.Client, name string) error {
	return patchSeed(ctx, hub, name, `{"spec":{"unschedulable":true}}`)
}

// Uncordon lets the hub place workloads on a Seed again, and cancels any drain.
func Uncordon(ctx context.Context, hub client.Client, name string) error {
	return patchSeed(ctx, hub, name, `{"spec":{"unschedulable":null,"drain":null}}`)
}

func patchSeed(ctx context.Context, hub client.Client, name, patch string) error {
	return hub.Patch(ctx, &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: name}}, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// Drain cordons one Seed, and waits until its workloads have finished or moved.
type Drain struct {
	Name string
	// Mode says which workloads the hub moves. If it is empty, the drain waits for the workloads to finish.
	Mode   seedbed.DrainMode
	Hub    client.Client
	Printf progress.Printf

	// lastReported holds the last message that was printed for each workload, by its name.
	lastReported map[string]string
	// finished holds the workloads that have finished, but still have data on the Seed.
	finished []boundWorkload
}

// Run starts the drain, and returns when the Seed has no unfinished workloads. If Run is interrupted, the hub continues the
// drain.
func (d *Drain) Run(ctx context.Context) error {
	mode := "null"
	if d.Mode != "" {
		mode = strconv.Quote(string(d.Mode))
	}
	if err := patchSeed(ctx, d.Hub, d.Name, `{"spec":{"unschedulable":true,"drain":`+mode+`}}`); err != nil {
		return err
	}
	d.Printf("Seed %s is cordoned.", d.Name)
	d.lastReported = map[string]string{}
	err := progress.AwaitEvery(ctx, time.Second, d.Printf, d.checkProgress)
	switch {
	case err == nil:
		for _, bw := range d.finished {
			d.Printf("%s has finished, and keeps its %s on the Seed until it is deleted.", bw.name(), bw.data())
		}
		d.Printf(`Seed %s is drained. It stays cordoned until you run "seedbed uncordon %[1]s".`, d.Name)
	case ctx.Err() != nil && d.Mode != "":
		err = fmt.Errorf(`%w; the hub keeps moving the workloads that it can, until you run "seedbed uncordon %s"`, err, d.Name)
	}
	return err
}

// checkProgress prints each workload's progress. It returns what the drain is waiting for, or an empty string when the Seed is
// drained.
func (d *Drain) checkProgress(ctx context.Context) (string, error) {
	seed := &seedbed.Seed{}
	switch err := d.Hub.Get(ctx, client.ObjectKey{Name: d.Name}, seed); {
	case err != nil:
		return "", err
	case !seed.Spec.Unschedulable:
		return "", fmt.Errorf("someone has uncordoned Seed %s", d.Name)
	case seed.Status.ObservedGeneration != seed.Generation: // Until the hub has seen the cordon, it may still place a workload here.
		return "the hub to observe the cordon", nil
	}
	remaining, finished, err := d.listWorkloads(ctx)
	d.finished = finished
	var names, blocked []string
	for _, bw := range remaining {
		names = append(names, bw.name())
		if message, isBlocked := bw.moveStatus(); isBlocked {
			blocked = append(blocked, bw.name())
			d.reportIfChanged(bw.name(), "cannot move yet, and keeps running: "+message)
		} else if message != "" {
			d.reportIfChanged(bw.name(), message)
		}
	}
	switch {
	case len(names) == 0:
		return "", err
	case d.Mode == "":
		return fmt.Sprintf("%s to finish (--move restarts workloads on other Seeds)", progress.Some(names)), nil
	case len(blocked) == len(names):
		return "the blocked move of " + progress.Some(blocked), nil
	}
	return "the move of " + progress.Some(names), nil
}

func (d *Drain) reportIfChanged(name, message string) {
	if d.lastReported[name] != message {
		d.lastReported[name] = message
		d.Printf("%s %s.", name, message)
	}
}

// boundWorkload is a workload that is bound to the Seed.
type boundWorkload struct {
	workload.Workload
	kind workload.Kind
}

func (bw boundWorkload) name() string { return workload.NameOf(bw.kind, bw.Workload) }

func (bw boundWorkload) data() string {
	b, _ := binding.Of(bw.Object())
	return workload.DataOf(bw.Workload, b, time.Now())
}

// moveStatus says that the workload is leaving the Seed, or why it cannot move. The message is empty if there is nothing to
// report.
func (bw boundWorkload) moveStatus() (message string, isBlocked bool) {
	b, _ := binding.Of(bw.Object())
	status := bw.Status()
	switch movable := status.Condition(seedbed.WorkloadMovable); {
	case bw.Object().GetDeletionTimestamp() != nil:
		return "is being deleted", false
	case b.Next != nil:
		return fmt.Sprintf("is stopping, to start on Seed %s, datacenter %s", b.Next.Seed, b.Next.Datacenter), false
	case movable != nil:
		return movable.Message, true
	}
	return "", false
}

// listWorkloads returns the Seed's unfinished workloads, in the order in which the hub moves them, and its finished workloads
// that still have data.
func (d *Drain) listWorkloads(ctx context.Context) (unfinished, finished []boundWorkload, err error) {
	for _, kind := range workload.Kinds() {
		err := workload.ForEach(ctx, d.Hub, kind, func(w workload.Workload) {
			b, bound := binding.Of(w.Object())
			switch bw := (boundWorkload{Workload: w, kind: kind}); {
			case !bound, b.Left:
			case !w.Finished():
				unfinished = append(unfinished, bw)
			case bw.data() != "":
				finished = append(finished, bw)
			}
		}, client.MatchingLabels{seedbed.SeedLabel: d.Name})
		if err != nil {
			return nil, nil, err
		}
	}
	slices.SortStableFunc(unfinished, func(a, b boundWorkload) int {
		return cmp.Or(cmp.Compare(workload.Priority(b), workload.Priority(a)), a.Object().GetCreationTimestamp().Compare(b.Object().GetCreationTimestamp().Time))
	})
	return unfinished, finished, nil
}

// Step is what a drain would do with one workload.
type Step struct {
	Workload, Action string
}

// Plan returns what Run would do with each workload. It changes nothing.
func (d *Drain) Plan(ctx context.Context) ([]Step, error) {
	seed := &seedbed.Seed{}
	if err := d.Hub.Get(ctx, client.ObjectKey{Name: d.Name}, seed); err != nil {
		return nil, err
	}
	seed.Spec.Unschedulable, seed.Spec.Drain = true, d.Mode
	remaining, finished, err := d.listWorkloads(ctx)
	if err != nil {
		return nil, err
	}
	dryRun, err := dryrun.New(ctx, d.Hub, nil)
	if err != nil {
		return nil, err
	}
	for i, other := range dryRun.Seeds {
		if other.Object().Name == d.Name {
			dryRun.Seeds[i] = scheduler.SeedFromStatus(seed)
		}
	}

	steps := make([]Step, len(remaining))
	for i, bw := range remaining {
		steps[i].Workload = bw.name()
		if steps[i].Action, err = d.planAction(ctx, dryRun, seed, bw); err != nil {
			return nil, fmt.Errorf("%s: %w", bw.name(), err)
		}
	}
	for _, bw := range finished {
		steps = append(steps, Step{Workload: bw.name(), Action: "leave it: it has finished, and keeps its " + bw.data() + " on the Seed"})
	}
	return steps, nil
}

// planAction returns what the drain would do with one workload, as words that follow "the drain would".
func (d *Drain) planAction(ctx context.Context, dryRun *dryrun.Scheduler, seed *seedbed.Seed, bw boundWorkload) (string, error) {
	if message, isBlocked := bw.moveStatus(); message != "" && !isBlocked {
		return "wait: it " + message, nil
	}
	if pool := workload.UnclaimedMemberOf(bw.Object()); pool != "" {
		return "delete it: SandboxSet " + pool + " replaces it", nil
	}
	if d.Mode == "" {
		return "wait for it to finish", nil
	}
	slot, lostData, err := dryRun.Move(ctx, bw.kind, bw.Workload, seed)
	if cause, ok := errors.AsType[*conditions.Cause](err); ok {
		return "leave it running: " + cause.Message, nil
	}
	if lostData != "" {
		lostData = ", delete its " + lostData
	}
	return fmt.Sprintf("stop it%s, and start it on Seed %s, datacenter %s", lostData, slot.Seed, slot.Datacenter), err
}
