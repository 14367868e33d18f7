package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/jsondepth"
)

// spokeFlags name a spoke by the admin's own kubeconfig, which may use any plugin.
type spokeFlags struct {
	kubeconfig, context string
}

func addSpokeFlags(cmd *cobra.Command) *spokeFlags {
	f := &spokeFlags{}
	cmd.Flags().StringVar(&f.kubeconfig, "spoke-kubeconfig", "", "an admin's kubeconfig for the spoke (default: the same file as the hub's)")
	cmd.Flags().StringVar(&f.context, "spoke-context", "", "the spoke's context in that kubeconfig")
	return f
}

func (f *spokeFlags) given() bool { return *f != spokeFlags{} }

func (f *spokeFlags) connect(hub cluster) (*rest.Config, client.Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = cmp.Or(f.kubeconfig, *hub.KubeConfig)
	file, err := rules.Load()
	if err != nil {
		return nil, nil, fmt.Errorf("the spoke's kubeconfig: %w", err)
	}
	// Not the deferred loader, which would take an empty file to mean the cluster that this runs in.
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, f.context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, nil, errors.New("the spoke's kubeconfig names no cluster: check the file, or choose a --spoke-context")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the spoke's kubeconfig: %w", err)
	}
	config.QPS = -1
	config.Wrap(jsondepth.Limit)
	c, err := daemon.NewClient(config)
	return config, c, err
}
