package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/scheme"
)

// cluster is the cluster that kubectl's usual flags name.
type cluster struct {
	*genericclioptions.ConfigFlags
}

// scope says whether a command takes --namespace.
type scope bool

const namespaced, clusterWide scope = true, false

func addClusterFlags(cmd *cobra.Command, scope scope) cluster {
	flags := &genericclioptions.ConfigFlags{
		KubeConfig: new(""), Context: new(""), Timeout: new("30s"),
		Impersonate: new(""), ImpersonateGroup: &[]string{},
		WrapConfigFn: func(config *rest.Config) *rest.Config {
			config.QPS = -1
			config.WarningHandler = rest.NewWarningWriter(cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
			return config
		},
	}
	if scope == namespaced {
		flags.Namespace = new("")
	}
	flags.AddFlags(cmd.Flags())
	cluster{flags}.completeFlags(cmd)
	return cluster{flags}
}

func (c cluster) config() (*rest.Config, error) {
	// With no kubeconfig at all, the flags would fall back on localhost:8080.
	if raw, err := c.ToRawKubeConfigLoader().RawConfig(); err == nil && len(raw.Clusters) == 0 && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil, errNoKubeconfig
	}
	config, err := c.ToRESTConfig()
	return config, explainConfig(err)
}

func (c cluster) client() (client.Client, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme.Scheme})
}

// watchingClient has a timeout only on discovery, which takes no context.
func (c cluster) watchingClient() (client.WithWatch, error) {
	bounded, err := c.client()
	if err != nil {
		return nil, err
	}
	config, _ := c.config() // that client has come from it
	config.Timeout = 0
	return client.NewWithWatch(config, client.Options{Scheme: scheme.Scheme, Mapper: bounded.RESTMapper()})
}

var errNoKubeconfig = errors.New("no cluster is configured: pass --kubeconfig, or set KUBECONFIG")

func explainConfig(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return errNoKubeconfig
	}
	return err
}
