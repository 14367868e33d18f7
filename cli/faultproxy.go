package cli

import (
	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/internal/faultproxy"
)

// newFaultProxy returns a hidden command for tests. It is part of the image so that devfleet can run it next to a kind cluster's
// API server.
func newFaultProxy() *cobra.Command {
	return &cobra.Command{
		Use:    "fault-proxy LISTEN TARGET",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return faultproxy.Serve(cmd.Context(), args[0], args[1], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
