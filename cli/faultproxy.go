package cli

import (
	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/internal/faultproxy"
)

// newFaultProxy returns a hidden command for tests. It is part of the image so that devfleet can run it next to a kind cluster's
// API server.
func newFaultProxy() *cobra.Command {
	return &cobra.Command{
		Use:    "fault-proxy LISTEN TARGET CONNECT_LISTEN CONNECT_HOST...",
		Hidden: true,
		Args:   cobra.MinimumNArgs(4),
		RunE: func(cmd *cobra.Command, args []string) error {
			proxy, err := faultproxy.Listen(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			if _, err := proxy.ListenForCONNECT(cmd.Context(), args[2], args[3:]...); err != nil {
				return err
			}
			return proxy.Serve(cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
