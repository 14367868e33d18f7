package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/internal/install"
)

func newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade the hub",
		Long: `Install or upgrade the hub, from the same chart that Helm would use, and wait until it runs.
An upgrade keeps the values that were given before.`,
		Args: cobra.NoArgs,
	}
	chart := addChartFlags(cmd)
	fleetID := cmd.Flags().String("fleet-id", "", "the fleet's id (default: random)")
	return asTask(cmd, func(ctx context.Context, t task) error {
		values, err := chart.values()
		if err != nil {
			return err
		}
		if *fleetID != "" {
			values["fleetID"] = *fleetID
		}
		if err := install.Hub.Install(ctx, t.client, values, t.say); err != nil {
			return err
		}
		if err := install.AwaitLeader(ctx, t.client, t.say); err != nil {
			return err
		}
		if err := install.AwaitGateway(ctx, t.client, t.say); err != nil {
			return err
		}
		t.say("The hub is running. Add a cluster with: seedbed join NAME --spoke-kubeconfig FILE")
		return nil
	})
}
