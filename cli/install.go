package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/internal/install"
)

func newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade the hub",
		Long: `Install or upgrade the hub from its Helm chart, which is built into this program, and wait until the hub is running. An
upgrade keeps the chart values that were set before.`,
		Args: cobra.NoArgs,
	}
	chart := addChartFlags(cmd)
	fleetID := cmd.Flags().String("fleet-id", "", "the fleet's id; to restore a backup, give the id of the backup's fleet (default: a random id)")
	return asAdminTask(cmd, func(ctx context.Context, t adminTask) error {
		values, err := chart.values()
		if err != nil {
			return err
		}
		if *fleetID != "" {
			values["fleetID"] = *fleetID
		}
		if err := install.Hub.Install(ctx, t.client, values, t.printf); err != nil {
			return err
		}
		// The gateway is checked even if no hub becomes the leader, so that no dead APIService stays behind.
		leaderErr := install.AwaitLeader(ctx, t.client, t.printf)
		if err := cmp.Or(leaderErr, install.AwaitGateway(ctx, t.client, t.printf)); err != nil {
			return err
		}
		t.printf("The hub is running. Add a cluster with: seedbed join NAME --spoke-kubeconfig FILE")
		return nil
	})
}
