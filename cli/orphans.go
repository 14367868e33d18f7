package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/orphans"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

func newOrphans() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "orphans [SEED [NAMESPACE/NAME...]]",
		Short: "List, adopt or delete the copies on spokes that the hub has no record of",
		Long: `List the copies on spokes that the hub has no record of, such as those that are newer than a restored backup.
They run on until you adopt or delete them. An adopted one becomes a workload on the hub, and is not restarted.
A volume claim that has outlived both its copy and its workload is listed too, and goes with all claims of that copy.`,
		Example: "  seedbed orphans\n  seedbed orphans east team/box --adopt\n  seedbed orphans east --all --delete",
	}
	adopt := cmd.Flags().Bool("adopt", false, "make workloads of them")
	remove := cmd.Flags().Bool("delete", false, "remove them, with their volumes")
	all := cmd.Flags().Bool("all", false, "act on all that would be listed")
	cmd.MarkFlagsMutuallyExclusive("adopt", "delete")
	return asTask(cmd, func(ctx context.Context, t task) error {
		if (*adopt || *remove) && *all == (len(t.args) > 1) {
			return errors.New("name a Seed and its orphans, or add --all")
		}
		listed, err := findOrphans(ctx, t)
		if !*adopt && !*remove {
			return errors.Join(printOrphans(cmd.OutOrStdout(), listed, err == nil), err)
		}
		act, done := orphans.Orphan.Delete, "is being deleted"
		if *adopt {
			act, done = orphans.Orphan.Adopt, "is adopted"
		}
		for _, o := range listed {
			if failure := act(o, ctx, t.client); *all && errors.Is(failure, orphans.ErrNoCopy) {
				t.say("%s stays: %v.", o, failure)
			} else if failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", o, failure))
			} else {
				t.say("%s %s.", o, done)
			}
		}
		return err
	})
}

// findOrphans carries on past a Seed that cannot be listed.
func findOrphans(ctx context.Context, t task) (listed []orphans.Orphan, err error) {
	seeds := &seedbed.SeedList{}
	if len(t.args) > 0 {
		seeds.Items = make([]seedbed.Seed, 1)
		if err := t.client.Get(ctx, client.ObjectKey{Name: t.args[0]}, &seeds.Items[0]); err != nil {
			return nil, err
		}
	} else if err := t.client.List(ctx, seeds); err != nil {
		return nil, err
	}
	config, _ := t.cluster.config() // the client has come from it
	named, seen := sets.New(t.args[min(1, len(t.args)):]...), sets.New[string]()
	for _, seed := range seeds.Items {
		found, failure := orphans.Find(ctx, config, t.client, seed.Name)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("the orphans of Seed %s are left out: %w", seed.Name, failure))
		}
		for _, o := range found {
			if name := client.ObjectKeyFromObject(o.Object).String(); len(named) == 0 || named.Has(name) {
				listed, seen = append(listed, o), seen.Insert(name)
			}
		}
	}
	if missing := named.Difference(seen); err == nil && len(missing) > 0 {
		return nil, fmt.Errorf("the Seed %s has no orphan %s: name each as NAMESPACE/NAME", t.args[0], progress.Some(sets.List(missing)))
	}
	return listed, err
}

func printOrphans(out io.Writer, listed []orphans.Orphan, complete bool) error {
	if len(listed) == 0 && !complete {
		return nil
	}
	rows := [][]string{{"SEED", "NAMESPACE", "NAME", "KIND", "PHASE", "AGE"}}
	for _, o := range listed {
		obj := o.Object
		rows = append(rows, []string{o.Binding.Seed, obj.GetNamespace(), obj.GetName(), o.Kind, o.Phase, age(obj.GetCreationTimestamp(), time.Now())})
	}
	return printTable(out, rows, "No orphans.")
}
