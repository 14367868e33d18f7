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
		Long: `Remove the hub, or a spoke's seedlet, from a cluster. This also deletes Seedbed's CRDs and the namespace seedbed-system.
The command refuses to run while any workloads exist.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&options.Force, "force", false, "uninstall even if the hub still has Seeds, or the spoke still belongs to a fleet")
	cmd.Flags().BoolVar(&options.DeleteNamespaces, "delete-namespaces", false, "on a spoke, also delete the namespaces that the hub created, with everything in them")
	return asAdminTask(cmd, func(ctx context.Context, t adminTask) error {
		if err := install.Uninstall(ctx, t.client, options, t.printf); err != nil {
			return err
		}
		t.printf("Seedbed has been removed from this cluster.")
		return nil
	})
}
