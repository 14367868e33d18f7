package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	ocmcontrollers "github.com/seedbed-dev/seedbed/controllers/hub/ocm"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// OCMOptions holds the flags for Open Cluster Management.
type OCMOptions struct {
	Enabled          bool
	Selector, Values string
	HubServer, HubCA string
}

func (o *OCMOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Enabled, "ocm", false, "make ManagedClusters of Open Cluster Management tunnelled Seeds")
	flags.StringVar(&o.Selector, "ocm-selector", "seedbed.dev/enabled=true", "label selector for the ManagedClusters that become Seeds")
	flags.StringVar(&o.Values, "ocm-seedlet-values", "", "values for the seedlet's Helm chart on the selected ManagedClusters, as JSON")
	flags.StringVar(&o.HubServer, "ocm-hub-server", "", "URL at which ManagedClusters reach this cluster's API server (default: the URL in kube-public/cluster-info, or else in the hub's own kubeconfig)")
	flags.StringVar(&o.HubCA, "ocm-hub-ca", "", "certificate authority for --ocm-hub-server, in PEM, if it is neither public nor this cluster's own")
}

// validate checks the flags and the hub's permissions. It disables OCM if the cluster does not serve OCM's APIs.
func (o *OCMOptions) validate(ctx context.Context, config *rest.Config) error {
	if !o.Enabled {
		return nil
	}
	if err := link.CheckServer(o.HubServer); o.HubServer != "" && err != nil {
		return fmt.Errorf("--ocm-hub-server %w", err)
	}
	if _, err := cert.ParseCertsPEM([]byte(o.HubCA)); o.HubCA != "" && err != nil {
		return fmt.Errorf("--ocm-hub-ca: %w", err)
	}
	c, err := daemon.NewClient(config)
	if err != nil {
		return err
	}
	for _, list := range []client.ObjectList{
		&clusterv1.ManagedClusterList{}, &workv1.ManifestWorkList{}, &clusterv1beta1.PlacementList{}, &clusterv1beta1.PlacementDecisionList{},
	} {
		if err := c.List(ctx, list, client.Limit(1)); meta.IsNoMatchError(err) {
			log.Log.Info("Running without Open Cluster Management, because its APIs are not served: install it, and restart the hub", "cause", err.Error())
			o.Enabled = false
			return nil
		} else if err != nil {
			return fmt.Errorf("--ocm needs the permissions that the Helm value ocm.enabled grants: %w", err)
		}
	}
	return nil
}

// apiServerAddress returns the address at which seedlets reach the hub's API server, or nil if that is unknown. The address that a Pod
// itself uses is of no use outside the cluster.
func (o *OCMOptions) apiServerAddress(ctx context.Context, mgr manager.Manager) (*link.Address, error) {
	config := mgr.GetConfig()
	own, err := kubeconfig.CA(config)
	address := &link.Address{Server: o.HubServer, CA: slices.Concat(own, []byte("\n"+o.HubCA)), AlsoPublic: true}
	if address.Server == "" {
		ctx, cancel := context.WithTimeout(ctx, connection.CallTimeout)
		defer cancel()
		address.Server = credential.PublishedServer(ctx, mgr.GetAPIReader())
	}
	if inPod := config.BearerTokenFile != ""; address.Server == "" && inPod {
		return nil, err
	}
	address.Server = cmp.Or(address.Server, config.Host)
	return address, err
}

func addOCM(ctx context.Context, mgr manager.Manager, options Options, fleetID string, registry *connection.Registry, links *relay.Relay) (*ocm.Installer, error) {
	o := options.OCM
	selector, err := labels.Parse(o.Selector)
	if err != nil {
		return nil, fmt.Errorf("--ocm-selector: %w", err)
	}
	values, err := install.ReadValues([]byte(o.Values))
	if err != nil {
		return nil, fmt.Errorf("--ocm-seedlet-values: %w", err)
	}
	installerOptions := ocm.Options{FleetID: fleetID, Namespace: options.Namespace, Values: values, OwnAddress: links.OwnAddress, Registry: registry}
	if options.GatewayAddress != disabled {
		if installerOptions.APIServer, err = o.apiServerAddress(ctx, mgr); err != nil {
			return nil, err
		}
	}
	installer, err := ocm.NewInstaller(ctx, mgr.GetClient(), mgr.GetAPIReader(), installerOptions)
	if err != nil {
		return nil, err
	}
	return installer, errors.Join(
		(&ocmcontrollers.SeedReconciler{Selector: selector}).SetupWithManager(ctx, mgr),
		(&ocmcontrollers.InstallReconciler{Installer: installer}).SetupWithManager(mgr),
		(&ocmcontrollers.WorkReconciler{}).SetupWithManager(mgr),
	)
}
