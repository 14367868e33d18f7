// Package hub runs the hub process. It builds the manager and the state that the controllers share, and adds the controllers,
// which are in its subpackages.
package hub

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/controllers/hub/dispatch"
	"github.com/seedbed-dev/seedbed/controllers/hub/fleet"
	"github.com/seedbed-dev/seedbed/controllers/hub/gc"
	"github.com/seedbed-dev/seedbed/controllers/hub/placement"
	poolcontroller "github.com/seedbed-dev/seedbed/controllers/hub/pool"
	"github.com/seedbed-dev/seedbed/controllers/hub/seed"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/metrics"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/transport/direct"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=seedbed-system

// Options holds the hub's flags.
type Options struct {
	daemon.Options
	FleetID        string
	GatewayAddress string
	Relay          RelayOptions
	OCM            OCMOptions
}

// AddFlags declares the hub's flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Options.AddFlags(flags)
	o.Relay.addFlags(flags)
	o.OCM.addFlags(flags)
	flags.StringVar(&o.FleetID, "fleet-id", "", "the fleet's id; the hub refuses to start if its Fleet object has a different id (default: the Fleet's id, or a random id)")
	flags.StringVar(&o.GatewayAddress, "gateway-bind-address", disabled, `address on which to serve the gateway, the aggregated API for exec and logs, or "0" to disable it`)
}

// Run runs the hub against its own cluster until ctx is canceled.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if err := options.Relay.validate(); err != nil {
		return err
	}
	identity, err := identify(ctx, config, options.FleetID)
	if err != nil {
		return err
	}
	if err := options.OCM.validate(ctx, config); err != nil {
		return err
	}
	cacheConfig, err := cacheOptions(config, options, identity.FleetID)
	if err != nil {
		return err
	}
	local, err := options.NewManager(config, seedstatus.LeaderLease, cacheConfig)
	if err != nil {
		return err
	}
	links, gatewayServer, err := addDataPath(local, options, identity)
	if err != nil {
		return err
	}
	provider := connection.NewProvider(local.GetClient(), links, identity)
	mgr, err := mcmanager.WithMultiCluster(local, provider)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if err := addControllers(ctx, mgr, provider, links, identity, options, stop); err != nil {
		return err
	}
	log.Log.Info("Starting the hub", "version", version.Current, "fleet", identity.FleetID)
	if err := mgr.Start(ctx); err != nil {
		return err
	}
	if replaced, ok := errors.AsType[*fleet.OtherIDError](context.Cause(ctx)); ok {
		return replaced
	}
	gatewayServer.Drain(ctx)
	return nil
}

// identify finds out which cluster and which fleet this process serves.
func identify(ctx context.Context, config *rest.Config, wantedFleetID string) (connection.Options, error) {
	identity := connection.Options{Kinds: workload.Kinds(), Clock: clock.RealClock{}}
	c, err := daemon.NewClient(config)
	if err != nil {
		return identity, err
	}
	clusterID, err := handshake.ReadClusterID(ctx, c)
	if err != nil {
		return identity, fmt.Errorf("read the hub's cluster id: %w", err)
	}
	identity.HubID = clusterID
	identity.FleetID, err = fleet.Identify(ctx, c, wantedFleetID)
	if meta.IsNoMatchError(err) {
		return identity, fmt.Errorf(`the hub's CRDs are not installed; install them with "seedbed install" or the Helm chart: %w`, err)
	}
	return identity, err
}

func addControllers(ctx context.Context, mgr mcmanager.Manager, provider *connection.Provider, links *relay.Relay,
	identity connection.Options, options Options, stop context.CancelCauseFunc,
) (err error) {
	local, clk, namespace := mgr.GetLocalManager(), identity.Clock, options.Namespace
	spokes := direct.New(identity.FleetID, clk)
	var installer *ocm.Installer
	if options.OCM.Enabled {
		if installer, err = addOCM(ctx, local, options, identity.FleetID, provider.Registry, links); err != nil {
			return err
		}
	}
	shared, err := newSharedState(ctx, local, identity.Kinds, spokes, clk)
	if err != nil {
		return err
	}
	templateStore := &templates.Store{Namespace: namespace, Client: local.GetClient(), Live: local.GetAPIReader(), Clock: clk}
	references, err := refsync.New(local, spokes, namespace, clk)
	if err != nil {
		return err
	}
	outages := failover.NewOutageTracker(clk)
	auditor := &failover.Auditor{Hub: local.GetCache(), Transport: spokes, Recovery: shared.finder, Outages: outages}
	provider.DeniedBindings = auditor.RenewLeases
	poolStore := &pool.Store{
		Cache: shared.poolCache, Client: local.GetClient(), Templates: templateStore, Outages: outages,
		Transport: spokes, Recovery: shared.finder, References: references, Failures: &shared.allocator.StartFailures,
	}
	claimMetrics := metrics.NewClaims(local.GetCache(), clk)
	errs := []error{
		(&gc.TombstoneReconciler{Transport: spokes, References: references, Clock: clk}).SetupWithManager(local),
		(&gc.DataDeletionReconciler{Clock: clk}).SetupWithManager(local),
		(&gc.ExpiryReconciler{Kind: workload.Sandboxes, Transport: spokes, Recovery: shared.finder, Clock: clk}).SetupWithManager(local, shared),
		mgr.Add(spokes),
		local.Add(relayCheckRunnable(links, outages, local.GetConfig(), options)),
		local.Add(metricsRunnable(local, provider, spokes, identity, claimMetrics)),
		(&poolcontroller.SetReconciler{Store: poolStore, Clock: clk}).SetupWithManager(local, shared),
		(&poolcontroller.ClaimReconciler{Store: poolStore, Metrics: claimMetrics, Clock: clk}).SetupWithManager(ctx, local, shared),
		(&gc.TemplateReconciler{Templates: templateStore, Kinds: identity.Kinds}).SetupWithManager(local, shared),
		(&fleet.QuotaReconciler{Allocator: shared.allocator, Clock: clk}).SetupWithManager(local, shared),
		(&seed.RenewalReconciler{Namespace: namespace, Relay: links, Clock: clk}).SetupWithManager(mgr),
		(&fleet.Reconciler{ID: identity.FleetID, Namespace: namespace, Totals: shared.totals, Outages: outages, Relay: links, Clock: clk, Stop: stop}).SetupWithManager(local, shared),
		(&seed.Reconciler{Namespace: namespace, Provider: provider, OCM: installer, Allocator: shared.allocator, Totals: shared.totals, Outages: outages, Auditor: auditor, Clock: clk}).SetupWithManager(local, shared),
	}
	for _, kind := range identity.Kinds {
		errs = append(errs,
			(&placement.Reconciler{
				Kind: kind, Allocator: shared.allocator, Templates: templateStore, References: references, Outages: outages, Recovery: shared.finder, Clock: clk, OCM: installer != nil,
			}).SetupWithManager(local, shared),
			(&dispatch.Reconciler{
				Kind: kind, FleetID: identity.FleetID, Transport: spokes, Templates: templateStore, References: references, Outages: outages, Recovery: shared.finder, Clock: clk,
			}).SetupWithManager(local, shared),
		)
	}
	return errors.Join(errs...)
}

// metricsRunnable returns a runnable that registers the fleet's metrics once this process is the leader.
func metricsRunnable(mgr manager.Manager, provider *connection.Provider, spokes transport.Transport, identity connection.Options, claims *metrics.Claims) manager.RunnableFunc {
	stopwatch := metrics.NewStartTimer(identity.Clock, identity.Kinds)
	spokes.Subscribe(stopwatch.ObserveCopy)
	return func(ctx context.Context) error {
		for _, kind := range identity.Kinds {
			_, err := workload.OnChange(ctx, mgr.GetCache(), kind, func(w workload.Workload, gone bool) { stopwatch.Observe(kind.Name(), w, gone) })
			if err != nil {
				return err
			}
		}
		sleeps, register := metrics.NewSleeps(), ctrlmetrics.Registry.Register
		_, err := notify.OnChange(ctx, mgr.GetCache(), &agents.Sandbox{}, sleeps.Observe)
		return errors.Join(err, register(sleeps), register(stopwatch), register(claims), register(metrics.Fleet{Hub: mgr.GetCache(), Failures: provider.Failures}))
	}
}
