package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/jsondepth"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// clusterFlags are kubectl's usual flags for choosing a cluster, such as --kubeconfig and --context.
type clusterFlags struct {
	*genericclioptions.ConfigFlags
}

// commandScope says whether a command takes --namespace.
type commandScope bool

const namespaced, clusterWide commandScope = true, false

func addClusterFlags(cmd *cobra.Command, scope commandScope) clusterFlags {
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
	clusterFlags{flags}.registerFlagCompletions(cmd)
	return clusterFlags{flags}
}

func (c clusterFlags) restConfig() (*rest.Config, error) {
	if err := c.checkContext(); err != nil {
		return nil, err
	}
	config, err := c.ToRESTConfig()
	return config, explainConfigError(err)
}

// checkContext rejects a kubeconfig whose context names no server. Without this check, kubectl's flags would fall back to
// localhost:8080.
func (c clusterFlags) checkContext() error {
	file, err := c.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return explainConfigError(err)
	}
	name := cmp.Or(*c.Context, file.CurrentContext)
	available := progress.Some(slices.Sorted(maps.Keys(file.Contexts)))
	switch current := file.Contexts[name]; {
	case name == "" && len(file.Contexts) == 0:
		if _, err := rest.InClusterConfig(); err != nil || len(file.Clusters) > 0 {
			return errNoKubeconfig
		}
	case name == "":
		return fmt.Errorf(`the kubeconfig has no current context: choose the hub's context with --context or "kubectl config use-context"; available: %s`, available)
	case current == nil:
		return fmt.Errorf("the kubeconfig has no context %q; available: %s", name, cmp.Or(available, "none"))
	case file.Clusters[current.Cluster] == nil || file.Clusters[current.Cluster].Server == "":
		return fmt.Errorf("the context %q names the cluster %q, for which the kubeconfig has no server", name, current.Cluster)
	}
	return nil
}

// hubClient returns a client, and fails unless the cluster is a hub. The check matters because a spoke also serves the workload
// kinds, and would accept a workload without any error.
func (c clusterFlags) hubClient() (client.Client, error) {
	hub, err := c.uncheckedClient()
	if err != nil {
		return nil, err
	}
	return hub, requireHub(hub)
}

// requireHub fails unless the cluster serves the Fleet kind. It uses discovery, which needs no permissions.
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

// uncheckedClient returns a client for commands that also work on a cluster that is not a hub.
func (c clusterFlags) uncheckedClient() (client.Client, error) {
	config, err := c.restConfig()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme.Scheme})
}

// watchClient returns a hub client without a request timeout, which would end its watches. Discovery keeps the timeout, because
// discovery calls take no context.
func (c clusterFlags) watchClient() (client.WithWatch, error) {
	withTimeout, err := c.hubClient()
	if err != nil {
		return nil, err
	}
	config, _ := c.restConfig() // hubClient has already loaded this config without an error.
	config.Timeout = 0
	return client.NewWithWatch(config, client.Options{Scheme: scheme.Scheme, Mapper: withTimeout.RESTMapper()})
}

var errNoKubeconfig = errors.New("no cluster is configured: pass --kubeconfig, or set KUBECONFIG")

func explainConfigError(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return errNoKubeconfig
	}
	return err
}

// createInNamespace creates an object on the hub, in the namespace that the flags select. It returns the client that it used.
func (c clusterFlags) createInNamespace(ctx context.Context, obj client.Object) (client.Client, error) {
	hub, err := c.hubClient()
	if err != nil {
		return nil, err
	}
	namespace, _, err := c.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	obj.SetNamespace(namespace)
	return hub, hub.Create(ctx, obj)
}

// visibleNamespace returns the namespace whose workloads to show. That is the one that --namespace names, or else all namespaces.
// For a user who may not list all namespaces' workloads, it is the namespace of the kubeconfig's context.
func (c clusterFlags) visibleNamespace(ctx context.Context, hub client.Reader) string {
	if *c.Namespace != "" || !apierrors.IsForbidden(hub.List(ctx, workload.Sandboxes.NewList(), client.Limit(1))) {
		return *c.Namespace
	}
	namespace, _, _ := c.ToRawKubeConfigLoader().Namespace() // The client was created from the same kubeconfig without an error.
	return namespace
}
