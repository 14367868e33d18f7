package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newURL() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "url NAME PORT",
		Short: "Print a URL that opens one port of a Sandbox in a browser",
		Long: `Print a URL to one port of a Sandbox. Anyone who has the URL can reach that port until the URL expires, and can reach
nothing else. PORT is a number, or the name of a container's port. The hub's edge serves the URL, so it must be enabled.`,
		Example: "  seedbed url box 3000 --ttl 8h",
		Args:    cobra.ExactArgs(2),
	}
	cluster := addClusterFlags(cmd, namespaced)
	cmd.ValidArgsFunction = cluster.completeWorkloads(workload.Sandboxes)
	ttl := cmd.Flags().Duration("ttl", time.Hour, "how long the URL works, from 1s to 168h")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := cluster.findWorkload(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if t.kind != workload.Sandboxes {
			return fmt.Errorf("%s cannot have a URL: only a Sandbox can", t)
		}
		gateway, err := cluster.gatewayFor(t)
		if err != nil {
			return err
		}
		issued, err := gateway.URL(cmd.Context(), args[1], *ttl)
		if err != nil {
			return err
		}
		cmd.PrintErrf("Anyone with this URL can reach port %s of %s, until %s.\n", args[1], t, issued.Expires.UTC().Format(time.RFC3339))
		_, err = fmt.Fprintln(cmd.OutOrStdout(), issued.URL)
		return err
	}
	return cmd
}
