package cli

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/seedbed-dev/seedbed/controllers/hub"
)

// hubGCPercent is half of Go's default, because most of the hub's heap is a long-lived cache, and the default would double it.
const hubGCPercent = 50

func newHub() *cobra.Command {
	var options hub.Options
	cmd := &cobra.Command{
		Use:   "hub",
		Short: "Run the hub's controllers",
		Long: `Run the hub's controllers. They connect to every Seed, place workloads, copy each workload to its spoke, and bring the
copy's status back to the hub. "seedbed install" deploys this command for you.`,
	}
	options.AddFlags(cmd.Flags())
	return asDaemon(cmd, &options.Options, func(ctx context.Context, config *rest.Config) error {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(hubGCPercent)
		}
		return hub.Run(ctx, config, options)
	})
}
