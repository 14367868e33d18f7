package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/seedbed-dev/seedbed/controllers/egress"
	"github.com/seedbed-dev/seedbed/internal/daemon"
)

func newEgressProxy() *cobra.Command {
	var options daemon.Options
	cmd := &cobra.Command{
		Use:   "egress-proxy",
		Short: "Serve the host names in the network rules of a spoke's Sandboxes",
		Long: `Serve DNS, HTTP and TLS to the Sandboxes whose network rule lists host names. The proxy stores nothing, so any number of
replicas can run. "seedbed join" deploys this command for you.`,
	}
	options.AddProcessFlags(cmd.Flags())
	return asDaemon(cmd, &options, func(ctx context.Context, config *rest.Config) error { return egress.Run(ctx, config, options) })
}
