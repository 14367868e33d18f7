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

// asDaemon makes cmd a long-running process in the cluster that its kubeconfig, or its Pod, names.
func asDaemon(cmd *cobra.Command, options *daemon.Options, run func(context.Context, *rest.Config) error) *cobra.Command {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	cmd.Flags().StringVar(&rules.ExplicitPath, "kubeconfig", "", "path of a kubeconfig (default: as kubectl finds one, or the Pod's own account)")
	cmd.Flags().StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig's context to use")

	cmd.Args = cobra.NoArgs
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error { return options.SetupLog() }
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
		if err != nil {
			return explainConfig(err)
		}
		config.QPS = -1 // workers bound the calls in flight, and the server has priority and fairness
		config.Wrap(jsondepth.Limit)
		config.UserAgent = "seedbed-" + cmd.Name() + "/" + version.Current
		return run(cmd.Context(), config)
	}
	return cmd
}
