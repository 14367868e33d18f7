package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/internal/install"
)

func newUninstall() *cobra.Command {
	var options install.UninstallOptions
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the hub, or a spoke's seedlet, from a cluster",
		Long: `Remove the hub, or a spoke's seedlet, with Seedbed's CRDs and the namespace seedbed-system.
It refuses while workloads exist.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&options.Force, "force", false, "go ahead though a hub still has Seeds, or a spoke still belongs to a fleet")
	cmd.Flags().BoolVar(&options.DeleteNamespaces, "delete-namespaces", false, "on a spoke: also delete the namespaces that the hub made, with all that they hold")
	return asTask(cmd, func(ctx context.Context, t task) error {
		if err := install.Uninstall(ctx, t.client, options, t.say); err != nil {
			return err
		}
		t.say("Seedbed is gone from this cluster.")
		return nil
	})
}
