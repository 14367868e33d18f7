package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/seedbed-dev/seedbed/hub"
)

func newHub() *cobra.Command {
	var options hub.Options
	cmd := &cobra.Command{
		Use:   "hub",
		Short: "Run the hub's controllers",
		Long: `Run the hub's controllers. They connect to every Seed, place workloads, copy them
to their spokes and bring status back.`,
	}
	options.AddFlags(cmd.Flags())
	return asDaemon(cmd, &options.Options, func(ctx context.Context, config *rest.Config) error {
		return hub.Run(ctx, config, options)
	})
}
