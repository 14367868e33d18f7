package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/backup"
)

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the hub's Seeds, credentials and workloads to a file",
		Long: `Save the hub's Seeds and workloads to FILE, or to standard output if FILE is "-". The backup includes the Seeds'
credentials, and the Secrets, ConfigMaps and ServiceAccounts of the workloads' namespaces. The file is therefore
readable only by you.`,
		Args: cobra.ExactArgs(1),
	}
	return asAdminTask(cmd, func(ctx context.Context, t adminTask) error {
		b, err := backup.Take(ctx, t.client, time.Now())
		if err != nil {
			return err
		}
		if t.args[0] == "-" {
			return b.Write(cmd.OutOrStdout())
		}
		if err := b.Save(t.args[0]); err != nil {
			return err
		}
		t.printf("Saved %d objects of fleet %s to %s.", len(b.Objects), b.FleetID, t.args[0])
		return nil
	})
}
