package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/progress"
)

// adminTask holds what an admin's command needs while it runs. Such a command may take a while, and reports its progress with
// printf.
type adminTask struct {
	cluster clusterFlags
	client  client.Client
	printf  progress.Printf
	args    []string
}

// asAdminTask adds the cluster flags and --timeout to cmd, and sets it up to connect to the cluster and call run.
func asAdminTask(cmd *cobra.Command, run func(context.Context, adminTask) error) *cobra.Command {
	flags := addClusterFlags(cmd, clusterWide)
	if strings.HasSuffix(cmd.Use, " SEED") {
		cmd.ValidArgsFunction = flags.completeSeeds
	}
	timeout := cmd.Flags().Duration("timeout", 5*time.Minute, "how long the whole command may take; after a timeout, run the command again to continue")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		connect := flags.hubClient
		// These commands check the cluster themselves, and give their own advice if it is not a hub.
		if slices.Contains([]string{"install", "uninstall", "restore"}, cmd.Name()) {
			connect = flags.uncheckedClient
		}
		c, err := connect()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		return run(ctx, adminTask{cluster: flags, client: c, printf: progress.To(cmd.OutOrStdout()), args: args})
	}
	return cmd
}
