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
		Short: "Run the seedlet, which is Seedbed's controller on a spoke",
		Long: `Run the seedlet, which is Seedbed's controller on a spoke. It installs its CRDs, reports the spoke's status in the
Seedlet object, and turns the copies that the hub sends into Pods. "seedbed join" deploys this command for you.`,
	}
	options.AddFlags(cmd.Flags())
	return asDaemon(cmd, &options.Options, func(ctx context.Context, config *rest.Config) error {
		return spoke.Run(ctx, config, options)
	})
}
