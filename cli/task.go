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

// task is an admin's command that takes a while, and reports its progress.
type task struct {
	cluster cluster
	client  client.Client
	say     progress.Printf
	args    []string
}

// asTask gives cmd the flags of a cluster and a time limit, and has it call run.
func asTask(cmd *cobra.Command, run func(context.Context, task) error) *cobra.Command {
	flags := addClusterFlags(cmd, clusterWide)
	if strings.HasSuffix(cmd.Use, " SEED") {
		cmd.ValidArgsFunction = flags.completeSeeds
	}
	limit := cmd.Flags().Duration("timeout", 5*time.Minute, "how long to wait in all; running the command again carries on")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		connect := flags.client
		// These check the cluster themselves, and have advice of their own for one that is no hub.
		if slices.Contains([]string{"install", "uninstall", "restore"}, cmd.Name()) {
			connect = flags.anyClient
		}
		c, err := connect()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *limit)
		defer cancel()
		return run(ctx, task{cluster: flags, client: c, say: progress.To(cmd.OutOrStdout()), args: args})
	}
	return cmd
}
