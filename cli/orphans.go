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
		Short: "List, adopt or delete copies on spokes that belong to no workload on the hub",
		Long: `List orphans, which are copies on spokes that belong to no workload on the hub. For example, a copy that was created
after a backup is an orphan once that backup is restored. An orphan keeps running until you adopt or delete it. Adopting
creates a workload for it on the hub, and restarts nothing.

A PVC whose copy and workload are both gone is listed too. Deleting it deletes all PVCs of that copy.`,
		Example: "  seedbed orphans\n  seedbed orphans east team/box --adopt\n  seedbed orphans east --all --delete",
	}
	adopt := cmd.Flags().Bool("adopt", false, "create a workload on the hub for each selected orphan")
	remove := cmd.Flags().Bool("delete", false, "delete the selected orphans and their PVCs")
	all := cmd.Flags().Bool("all", false, "with --adopt or --delete, select every orphan that the command would list")
	cmd.MarkFlagsMutuallyExclusive("adopt", "delete")
	return asAdminTask(cmd, func(ctx context.Context, t adminTask) error {
		if (*adopt || *remove) && *all == (len(t.args) > 1) {
			return errors.New("--adopt and --delete need either a Seed and the names of its orphans, or --all")
		}
		listed, err := findOrphans(ctx, t)
		if !*adopt && !*remove {
			return errors.Join(printOrphans(cmd.OutOrStdout(), listed, err == nil), err)
		}
		action, result := orphans.Orphan.Delete, "is being deleted"
		if *adopt {
			action, result = orphans.Orphan.Adopt, "is adopted"
		}
		for _, o := range listed {
			if failure := action(o, ctx, t.client); *all && errors.Is(failure, orphans.ErrNoCopy) {
				t.printf("%s is skipped: %v.", o, failure)
			} else if failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", o, failure))
			} else {
				t.printf("%s %s.", o, result)
			}
		}
		return err
	})
}

// findOrphans returns the orphans that the arguments select. If it cannot list one Seed's orphans, it continues with the other
// Seeds, and returns their orphans together with the error.
func findOrphans(ctx context.Context, t adminTask) (listed []orphans.Orphan, err error) {
	seeds := &seedbed.SeedList{}
	if len(t.args) > 0 {
		seeds.Items = make([]seedbed.Seed, 1)
		if err := t.client.Get(ctx, client.ObjectKey{Name: t.args[0]}, &seeds.Items[0]); err != nil {
			return nil, err
		}
	} else if err := t.client.List(ctx, seeds); err != nil {
		return nil, err
	}
	config, _ := t.cluster.restConfig() // The client was created from this config without an error.
	named, seen := sets.New(t.args[min(1, len(t.args)):]...), sets.New[string]()
	for _, seed := range seeds.Items {
		found, failure := orphans.Find(ctx, config, t.client, seed.Name)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot list the orphans of Seed %s: %w", seed.Name, failure))
		}
		for _, o := range found {
			if name := client.ObjectKeyFromObject(o.Object).String(); len(named) == 0 || named.Has(name) {
				listed = append(listed, o)
				seen.Insert(name)
			}
		}
	}
	if missing := named.Difference(seen); err == nil && len(missing) > 0 {
		return nil, fmt.Errorf("the Seed %s has no orphan %s: give each orphan as NAMESPACE/NAME", t.args[0], progress.Some(sets.List(missing)))
	}
	return listed, err
}

// printOrphans prints a table of orphans. It says "No orphans." only if the list is complete.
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
