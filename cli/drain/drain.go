// Package drain cordons a Seed, and follows its workloads out. The hub does the moving.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Cordon keeps new work off a Seed. It leaves a drain as it is.
func Cordon(ctx context.Context, hub client.Client, name string) error {
	return edit(ctx, hub, name, `{"spec":{"unschedulable":true}}`)
}

// Uncordon lets new work onto a Seed, and ends any drain.
func Uncordon(ctx context.Context, hub client.Client, name string) error {
	return edit(ctx, hub, name, `{"spec":{"unschedulable":null,"drain":null}}`)
}

func edit(ctx context.Context, hub client.Client, name, patch string) error {
	return hub.Patch(ctx, &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: name}}, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// Drain empties one Seed.
type Drain struct {
	Name string
	// Mode is empty to wait for the workloads to end.
	Mode seedbed.DrainMode
	Hub  client.Client
	Say  progress.Printf

	// told holds the last that was said of each workload.
	told map[string]string
	// finished holds those that have ended, and still have data on the Seed.
	finished []resident
}

// Run returns once the Seed has no unfinished workload. Interrupted, the hub carries on.
func (d *Drain) Run(ctx context.Context) error {
	mode := "null"
	if d.Mode != "" {
		mode = strconv.Quote(string(d.Mode))
	}
	if err := edit(ctx, d.Hub, d.Name, `{"spec":{"unschedulable":true,"drain":`+mode+`}}`); err != nil {
		return err
	}
	d.Say("Seed %s is cordoned.", d.Name)
	d.told = map[string]string{}
	err := progress.AwaitEvery(ctx, time.Second, d.Say, d.awaited)
	switch {
	case err == nil:
		for _, r := range d.finished {
			d.Say("%s has finished, and keeps its %s on the Seed until it is deleted.", r.name(), r.data())
		}
		d.Say(`Seed %s is drained. It stays cordoned until "seedbed uncordon %[1]s".`, d.Name)
	case ctx.Err() != nil && d.Mode != "":
		err = fmt.Errorf(`%w; the hub goes on moving what it can, until "seedbed uncordon %s"`, err, d.Name)
	}
	return err
}

func (d *Drain) awaited(ctx context.Context) (string, error) {
	seed := &seedbed.Seed{}
	switch err := d.Hub.Get(ctx, client.ObjectKey{Name: d.Name}, seed); {
	case err != nil:
		return "", err
	case !seed.Spec.Unschedulable:
		return "", fmt.Errorf("someone has uncordoned Seed %s", d.Name)
	case seed.Status.ObservedGeneration != seed.Generation: // or a placement may be under way
		return "the hub to take note", nil
	}
	remaining, finished, err := d.residents(ctx)
	d.finished = finished
	var names, blocked []string
	for _, r := range remaining {
		names = append(names, r.name())
		if news, stuck := r.news(); stuck {
			blocked = append(blocked, r.name())
			d.tell(r.name(), "is blocked, and runs on: "+news)
		} else if news != "" {
			d.tell(r.name(), news)
		}
	}
	switch {
	case len(names) == 0:
		return "", err
	case d.Mode == "":
		return fmt.Sprintf("the end of %s (--move restarts workloads elsewhere)", progress.Some(names)), nil
	case len(blocked) == len(names):
		return "what blocks " + progress.Some(blocked), nil
	}
	return "the move of " + progress.Some(names), nil
}

func (d *Drain) tell(name, news string) {
	if d.told[name] != news {
		d.told[name] = news
		d.Say("%s %s.", name, news)
	}
}

// resident is a workload of the Seed.
type resident struct {
	workload.Workload
	kind workload.Kind
}

func (r resident) name() string { return workload.NameOf(r.kind, r.Workload) }

func (r resident) data() string {
	b, _ := binding.Of(r.Object())
	return workload.DataOf(r.Workload, b, time.Now())
}

func (r resident) news() (news string, stuck bool) {
	b, _ := binding.Of(r.Object())
	status := r.Status()
	switch movable := status.Condition(seedbed.WorkloadMovable); {
	case r.Object().GetDeletionTimestamp() != nil:
		return "is being deleted", false
	case b.Next != nil:
		return fmt.Sprintf("is stopping, to start on Seed %s, datacenter %s", b.Next.Seed, b.Next.Datacenter), false
	case movable != nil:
		return movable.Message, true
	}
	return "", false
}

// residents lists the unfinished ones, in the order in which the hub serves them, and the finished ones that hold data.
func (d *Drain) residents(ctx context.Context) (found, finished []resident, err error) {
	for _, kind := range workload.Kinds() {
		err := workload.Each(ctx, d.Hub, kind, func(w workload.Workload) {
			b, bound := binding.Of(w.Object())
			switch r := (resident{Workload: w, kind: kind}); {
			case !bound, b.Left:
			case !w.Finished():
				found = append(found, r)
			case r.data() != "":
				finished = append(finished, r)
			}
		}, client.MatchingLabels{seedbed.SeedLabel: d.Name})
		if err != nil {
			return nil, nil, err
		}
	}
	slices.SortStableFunc(found, func(a, b resident) int {
		return cmp.Or(cmp.Compare(workload.Priority(b), workload.Priority(a)), a.Object().GetCreationTimestamp().Compare(b.Object().GetCreationTimestamp().Time))
	})
	return found, finished, nil
}
