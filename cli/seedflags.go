package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/membership"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/jsondepth"
)

// seedFlags set the labels and the spec of a Seed, for "join" and "token create".
type seedFlags struct {
	declaration membership.Declaration
	datacenters []string
	tunnel      bool
	flags       *pflag.FlagSet
}

func addSeedFlags(cmd *cobra.Command) *seedFlags {
	f, flags := &seedFlags{flags: cmd.Flags()}, cmd.Flags()
	flags.BoolVar(&f.tunnel, "tunnel", false, "make the seedlet dial the hub, so that the hub needs no route to the spoke; --tunnel=false makes a tunnelled Seed direct")
	flags.StringToStringVar(&f.declaration.Labels, "label", nil, "label of the Seed, as KEY=VALUE, such as region=eu; can be repeated")
	flags.StringVar(&f.declaration.Location, "location", "", "free-form description of the cluster's location, such as Frankfurt")
	flags.StringVar(&f.declaration.Country, "country", "", "two-letter code of the cluster's country, such as DE")
	flags.StringArrayVar(&f.datacenters, "datacenter", nil, "datacenter of the Seed, as NAME, or as NAME:KEY=VALUE,... to select its nodes by their labels; can be repeated")
	return f
}

func (f *seedFlags) declarationFor(name string) (membership.Declaration, error) {
	d := f.declaration
	d.Name, d.Datacenters = name, map[string]seedbed.Datacenter{}
	if f.flags.Changed("tunnel") {
		d.Tunnel = &f.tunnel
	}
	for _, flag := range f.datacenters {
		datacenter, selector, _ := strings.Cut(flag, ":")
		nodeSelector, err := labels.ConvertSelectorToLabelsMap(selector)
		if err != nil {
			return d, fmt.Errorf("--datacenter %s: %w", flag, err)
		}
		d.Datacenters[datacenter] = seedbed.Datacenter{PodSettings: seedbed.PodSettings{NodeSelector: nodeSelector}}
	}
	return d, nil
}

// spokeFlags select a spoke in the admin's own kubeconfig. That kubeconfig is used only on this machine, so it may use any
// credential plugin.
type spokeFlags struct {
	kubeconfig, context string
}

func addSpokeFlags(cmd *cobra.Command) *spokeFlags {
	f := &spokeFlags{}
	cmd.Flags().StringVar(&f.kubeconfig, "spoke-kubeconfig", "", "path of a kubeconfig with admin access to the spoke (default: the hub's kubeconfig file)")
	cmd.Flags().StringVar(&f.context, "spoke-context", "", "name of the kubeconfig context for the spoke")
	return f
}

func (f *spokeFlags) given() bool { return *f != spokeFlags{} }

func (f *spokeFlags) connect(hub clusterFlags) (*rest.Config, client.Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = cmp.Or(f.kubeconfig, *hub.KubeConfig)
	file, err := rules.Load()
	if err != nil {
		return nil, nil, fmt.Errorf("load the spoke's kubeconfig: %w", err)
	}
	// The deferred loader is not used, because it would treat an empty file as the cluster that this program runs in.
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, f.context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	switch {
	case f.context != "" && file.Contexts[f.context] == nil:
		return nil, nil, fmt.Errorf("the spoke's kubeconfig has no context %q: check --spoke-context", f.context)
	case clientcmd.IsEmptyConfig(err):
		return nil, nil, errors.New("the spoke's kubeconfig names no cluster: check the file, or choose a context with --spoke-context")
	case err != nil:
		return nil, nil, fmt.Errorf("load the spoke's kubeconfig: %w", err)
	}
	config.QPS = -1
	config.Wrap(jsondepth.Limit)
	c, err := daemon.NewClient(config)
	return config, c, err
}
