package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/jsondepth"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// asDaemon sets up cmd as a long-running controller process. The process connects to the cluster that its kubeconfig names, or
// else to the cluster that its Pod runs in.
func asDaemon(cmd *cobra.Command, options *daemon.Options, run func(context.Context, *rest.Config) error) *cobra.Command {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	cmd.Flags().StringVar(&rules.ExplicitPath, "kubeconfig", "", "path of the kubeconfig file (default: the file that kubectl would use, or else the Pod's ServiceAccount)")
	cmd.Flags().StringVar(&overrides.CurrentContext, "context", "", "name of the kubeconfig context to use")

	cmd.Args = cobra.NoArgs
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error { return options.SetupLog() }
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
		if err != nil {
			return explainConfigError(err)
		}
		// A client-side rate limit is not needed. The number of workers limits the requests in flight, and the API server applies
		// API Priority and Fairness.
		config.QPS = -1
		config.Wrap(jsondepth.Limit)
		config.UserAgent = "seedbed-" + cmd.Name() + "/" + version.Current
		return run(cmd.Context(), config)
	}
	return cmd
}
