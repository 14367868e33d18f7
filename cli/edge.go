package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/seedbed-dev/seedbed/controllers/edge"
)

func newEdge() *cobra.Command {
	var options edge.Options
	cmd := &cobra.Command{
		Use:   "edge",
		Short: "Serve E2B's API, and the ports of Sandboxes",
		Long: `Serve E2B's control API, and the ports of Sandboxes by host name. The edge stores nothing, so any number of replicas can
run. "seedbed install --set edge.enabled=true" deploys this command for you.`,
	}
	options.AddFlags(cmd.Flags())
	return asDaemon(cmd, &options.Options, func(ctx context.Context, config *rest.Config) error { return edge.Run(ctx, config, options) })
}
