package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/jsondepth"
	"github.com/seedbed-dev/seedbed/internal/progress"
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
			config.Wrap(jsondepth.Limit)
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
	if err := c.checkContext(); err != nil {
		return nil, err
	}
	config, err := c.ToRESTConfig()
	return config, explainConfig(err)
}

// checkContext refuses a kubeconfig that names no server, for which the flags would fall back on localhost:8080.
func (c cluster) checkContext() error {
	file, err := c.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return explainConfig(err)
	}
	name, all := cmp.Or(*c.Context, file.CurrentContext), progress.Some(slices.Sorted(maps.Keys(file.Contexts)))
	switch current := file.Contexts[name]; {
	case name == "" && len(file.Contexts) == 0:
		if _, err := rest.InClusterConfig(); err != nil || len(file.Clusters) > 0 {
			return errNoKubeconfig
		}
	case name == "":
		return fmt.Errorf(`the kubeconfig has no current context: choose the hub's among %s, with --context or "kubectl config use-context"`, all)
	case current == nil:
		return fmt.Errorf("the kubeconfig has no context %q, but %s", name, cmp.Or(all, "none at all"))
	case file.Clusters[current.Cluster] == nil || file.Clusters[current.Cluster].Server == "":
		return fmt.Errorf("the context %q names the cluster %q, for which the kubeconfig has no server", name, current.Cluster)
	}
	return nil
}

// client fails unless the cluster is a hub. A spoke serves the workloads' kinds too, and would take one in silence.
func (c cluster) client() (client.Client, error) {
	hub, err := c.anyClient()
	if err != nil {
		return nil, err
	}
	return hub, requireHub(hub)
}

// requireHub goes by discovery, which needs no right.
func requireHub(c client.Client) error {
	_, err := c.RESTMapper().RESTMapping(seedbed.GroupVersion.WithKind("Fleet").GroupKind())
	if !meta.IsNoMatchError(err) {
		return err
	}
	if _, err := c.RESTMapper().RESTMapping(seedbed.GroupVersion.WithKind("Seedlet").GroupKind()); err == nil {
		return errors.New("this cluster is not a Seedbed hub, but a spoke: choose the hub with --context or --kubeconfig")
	}
	return errors.New(`this cluster is not a Seedbed hub: choose the hub with --context or --kubeconfig, or run "seedbed install"`)
}

// anyClient is for the commands that also work on a cluster that is no hub.
func (c cluster) anyClient() (client.Client, error) {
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
