package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/drain"
)

func newDrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain SEED",
		Short: "Cordon a Seed, and wait until its workloads have finished or moved",
		Long: `Cordon a Seed, and wait until its workloads have finished. With --move, the hub stops each workload and starts it again
on another Seed. It stops a workload only when another Seed has capacity for it.`,
		Example: "  seedbed drain east --move --dry-run",
		Args:    cobra.ExactArgs(1),
	}
	move := cmd.Flags().Bool("move", false, "stop each workload and start it again on another Seed, instead of waiting for it to finish")
	deleteData := cmd.Flags().Bool("delete-data", false, "with --move, also move workloads that have PVCs or persistentContents, and delete that data")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what the drain would do with each workload, and change nothing")

	return asAdminTask(cmd, func(ctx context.Context, t adminTask) error {
		d := &drain.Drain{Name: t.args[0], Hub: t.client, Printf: t.printf}
		switch {
		case *deleteData && !*move:
			return errors.New("--delete-data requires --move")
		case *deleteData:
			d.Mode = seedbed.DrainMoveAndDeleteData
		case *move:
			d.Mode = seedbed.DrainMove
		}
		if !*dryRun {
			return d.Run(ctx)
		}
		steps, err := d.Plan(ctx)
		if err != nil {
			return err
		}
		rows := [][]string{{"WORKLOAD", "THE DRAIN WOULD"}}
		for _, step := range steps {
			rows = append(rows, []string{step.Workload, step.Action})
		}
		return printTable(cmd.OutOrStdout(), rows, "The Seed has no unfinished workloads, so the drain would only cordon it.")
	})
}
