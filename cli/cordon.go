package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/drain"
)

func newCordon() *cobra.Command {
	return asAdminTask(&cobra.Command{
		Use:   "cordon SEED",
		Short: "Stop placing new workloads on a Seed",
		Long: `Stop placing new workloads on a Seed. Workloads that are already there stay, and can still be resumed or given more
resources.`,
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, t adminTask) error {
		if err := drain.Cordon(ctx, t.client, t.args[0]); err != nil {
			return err
		}
		t.printf("Seed %s is cordoned.", t.args[0])
		return nil
	})
}

func newUncordon() *cobra.Command {
	return asAdminTask(&cobra.Command{
		Use:   "uncordon SEED",
		Short: "Allow new workloads on a Seed again, and cancel its drain",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, t adminTask) error {
		if err := drain.Uncordon(ctx, t.client, t.args[0]); err != nil {
			return err
		}
		t.printf("Seed %s is uncordoned.", t.args[0])
		return nil
	})
}
