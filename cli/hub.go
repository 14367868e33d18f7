package cli

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/seedbed-dev/seedbed/controllers/hub"
)

// hubGCPercent is half of Go's, since most of the hub's heap is a cache that stays.
const hubGCPercent = 50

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
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(hubGCPercent)
		}
		return hub.Run(ctx, config, options)
	})
}
