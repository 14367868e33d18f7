package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/seedbed-dev/seedbed/controllers/spoke"
)

func newSeedlet() *cobra.Command {
	var options spoke.Options
	cmd := &cobra.Command{
		Use:   "seedlet",
		Short: "Run a spoke's agent",
		Long: `Run a spoke's agent. It installs its CRDs, reports in the Seedlet object, and turns
the Sandboxes that the hub sends into Pods.`,
	}
	options.AddFlags(cmd.Flags())
	return asDaemon(cmd, &options.Options, func(ctx context.Context, config *rest.Config) error {
		return spoke.Run(ctx, config, options)
	})
}
