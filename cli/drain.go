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
		Short: "Cordon a Seed, and wait until its workloads have ended or moved",
		Long: `Cordon a Seed, and wait until its workloads have ended. With --move, the hub stops each and
starts it anew on another Seed. It stops none until there is room for it there.`,
		Args: cobra.ExactArgs(1),
	}
	move := cmd.Flags().Bool("move", false, "restart the workloads elsewhere")
	deleteData := cmd.Flags().Bool("delete-data", false, "with --move: also move those with volumes or persistentContents, and delete that data")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the plan, and change nothing")

	return asTask(cmd, func(ctx context.Context, t task) error {
		d := &drain.Drain{Name: t.args[0], Hub: t.client, Say: t.say}
		switch {
		case *deleteData && !*move:
			return errors.New("--delete-data goes with --move")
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
		return printTable(cmd.OutOrStdout(), rows, "The Seed has no unfinished workloads: the drain would only cordon it.")
	})
}
