package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	ocmcontrollers "github.com/seedbed-dev/seedbed/controllers/hub/ocm"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// minHeartbeatTimeout is long enough to tolerate one lost heartbeat.
const minHeartbeatTimeout = 15 * time.Second

// OCMOptions holds the flags for Open Cluster Management.
type OCMOptions struct {
	Enabled          bool
	Selector, Values string
	HeartbeatTimeout time.Duration
}

func (o *OCMOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Enabled, "ocm", false, "reach ManagedClusters through Open Cluster Management")
	flags.StringVar(&o.Selector, "ocm-selector", "seedbed.dev/enabled=true", "label selector for the ManagedClusters that become Seeds")
	flags.StringVar(&o.Values, "ocm-seedlet-values", "", "values for the seedlet's Helm chart on the selected ManagedClusters, as JSON")
	// The default allows for an OCM work agent that polls for status, whose polls are up to 114 s apart.
	flags.DurationVar(&o.HeartbeatTimeout, "ocm-patience", 150*time.Second, "how long the hub waits for a new heartbeat from the seedlet on a ManagedCluster")
}

// validate checks the flags and the hub's permissions. It disables OCM if the cluster does not serve OCM's APIs.
func (o *OCMOptions) validate(ctx context.Context, config *rest.Config) error {
	if !o.Enabled {
		return nil
	}
	if o.HeartbeatTimeout < minHeartbeatTimeout {
		return fmt.Errorf("--ocm-patience must be at least %s", minHeartbeatTimeout)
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

func addOCM(ctx context.Context, mgr manager.Manager, o OCMOptions, provider *connection.Provider, identity connection.Options) (*ocm.Transport, error) {
	selector, err := labels.Parse(o.Selector)
	if err != nil {
		return nil, fmt.Errorf("--ocm-selector: %w", err)
	}
	values, err := install.ReadValues([]byte(o.Values))
	if err != nil {
		return nil, fmt.Errorf("--ocm-seedlet-values: %w", err)
	}
	ocmTransport, err := ocm.New(ctx, mgr, ocm.Options{Options: identity, Values: values, HeartbeatTimeout: o.HeartbeatTimeout, Registry: provider.Registry})
	if err != nil {
		return nil, err
	}
	return ocmTransport, errors.Join((&ocmcontrollers.SeedReconciler{Selector: selector}).SetupWithManager(ctx, mgr), (&ocmcontrollers.WorkReconciler{Clock: identity.Clock}).SetupWithManager(mgr))
}
