// Package hub wires up the hub process.
package hub

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"

	"github.com/seedbed-dev/seedbed/controllers/hub/dispatch"
	"github.com/seedbed-dev/seedbed/controllers/hub/fleet"
	"github.com/seedbed-dev/seedbed/controllers/hub/gatewaycert"
	"github.com/seedbed-dev/seedbed/controllers/hub/gc"
	"github.com/seedbed-dev/seedbed/controllers/hub/placement"
	poolcontroller "github.com/seedbed-dev/seedbed/controllers/hub/pool"
	"github.com/seedbed-dev/seedbed/controllers/hub/seed"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/gateway"
	"github.com/seedbed-dev/seedbed/hub/metrics"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/hub/pool"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/transport/direct"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=seedbed-system

// Options holds the hub's flags.
type Options struct {
	daemon.Options
	FleetID        string
	GatewayAddress string
	OCM            OCMOptions
}

// AddFlags declares the hub's flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Options.AddFlags(flags)
	o.OCM.addFlags(flags)
	flags.StringVar(&o.FleetID, "fleet-id", "", "the fleet's id; the hub will not start on a Fleet with another (default: the Fleet's, or random)")
	flags.StringVar(&o.GatewayAddress, "gateway-bind-address", "0", `address of the aggregated API for exec and logs, or "0" for none`)
}

// Run runs the hub against its own cluster until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	identity, err := identify(ctx, config, options.FleetID)
	if err != nil {
		return err
	}
	if err := options.OCM.complete(ctx, config); err != nil {
		return err
	}
	held, err := cached(config, options, identity.FleetID)
	if err != nil {
		return err
	}
	local, err := options.NewManager(config, seedstatus.LeaderLease, held)
	if err != nil {
		return err
	}
	provider := connection.NewProvider(local.GetClient(), identity)
	mgr, err := mcmanager.WithMultiCluster(local, provider)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if err := addControllers(ctx, mgr, provider, identity, options, stop); err != nil {
		return err
	}
	streams := &gateway.Gateway{Address: options.GatewayAddress, Namespace: options.Namespace, FleetID: identity.FleetID, Config: local.GetConfig(), Hub: local.GetCache(), Clock: identity.Clock}
	if options.GatewayAddress != "0" {
		if err := errors.Join(local.Add(streams), (&gatewaycert.Reconciler{Namespace: options.Namespace, Clock: identity.Clock}).SetupWithManager(local)); err != nil {
			return err
		}
	}
	log.Log.Info("Starting the hub", "version", version.Current, "fleet", identity.FleetID)
	if err := mgr.Start(ctx); err != nil {
		return err
	}
	if replaced, ok := errors.AsType[*fleet.OtherIDError](context.Cause(ctx)); ok {
		return replaced
	}
	streams.Drain(ctx)
	return nil
}

// identify finds out which cluster and which fleet this process serves.
func identify(ctx context.Context, config *rest.Config, wantedFleetID string) (connection.Options, error) {
	identity := connection.Options{Kinds: workload.Kinds(), Clock: clock.RealClock{}}
	c, err := daemon.NewClient(config)
	if err != nil {
		return identity, err
	}
	system := &corev1.Namespace{}
	if err := c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return identity, fmt.Errorf("read the hub's cluster id: %w", err)
	}
	identity.HubID = string(system.UID)
	identity.FleetID, err = fleet.Identify(ctx, c, wantedFleetID)
	if meta.IsNoMatchError(err) {
		return identity, fmt.Errorf(`the hub's CRDs are not installed; use "seedbed install" or the chart: %w`, err)
	}
	return identity, err
}

func addControllers(ctx context.Context, mgr mcmanager.Manager, provider *connection.Provider,
	identity connection.Options, options Options, stop context.CancelCauseFunc,
) (err error) {
	local, clk, namespace := mgr.GetLocalManager(), identity.Clock, options.Namespace
	dialled := direct.New(identity.FleetID, clk)
	var spokes transport.Transport = dialled
	var works *ocm.Transport
	if options.OCM.Enabled {
		if works, err = addOCM(ctx, local, options.OCM, provider, identity); err != nil {
			return err
		}
		spokes = transport.Either(dialled, works)
	}
	books, err := openBooks(ctx, local, identity.Kinds, spokes, clk)
	if err != nil {
		return err
	}
	snapshots := &templates.Store{Namespace: namespace, Client: local.GetClient(), Live: local.GetAPIReader(), Clock: clk}
	supplier, err := refsync.New(local, spokes, namespace, clk)
	if err != nil {
		return err
	}
	outages := failover.NewOutageTracker(clk)
	counter := &failover.Auditor{Hub: local.GetCache(), Transport: spokes, Recovery: books.search, Outages: outages}
	provider.Vouch = counter.Vouch
	keeper := &pool.Store{
		Cache: books.stock, Client: local.GetClient(), Templates: snapshots, Outages: outages,
		Transport: spokes, Recovery: books.search, References: supplier, Failures: &books.ledger.StartFailures,
	}
	claims := metrics.NewClaims(local.GetCache(), clk)
	errs := []error{
		(&gc.TombstoneReconciler{Transport: spokes, References: supplier, Clock: clk}).SetupWithManager(local),
		(&gc.DataDeletionReconciler{Clock: clk}).SetupWithManager(local),
		(&gc.ExpiryReconciler{Kind: workload.Sandboxes, Transport: spokes, Recovery: books.search, Clock: clk}).SetupWithManager(local, books),
		mgr.Add(dialled),
		local.Add(measure(local, provider, spokes, identity, claims)),
		(&poolcontroller.SetReconciler{Store: keeper, Clock: clk}).SetupWithManager(local, books),
		(&poolcontroller.ClaimReconciler{Store: keeper, Metrics: claims, Clock: clk}).SetupWithManager(ctx, local, books),
		(&gc.TemplateReconciler{Templates: snapshots, Kinds: identity.Kinds}).SetupWithManager(local, books),
		(&fleet.QuotaReconciler{Allocator: books.ledger, Clock: clk}).SetupWithManager(local, books),
		(&seed.RenewalReconciler{Namespace: namespace, Clock: clk}).SetupWithManager(mgr),
		(&fleet.Reconciler{ID: identity.FleetID, Namespace: namespace, Totals: books.tally, Outages: outages, Clock: clk, Stop: stop}).SetupWithManager(local, books),
		(&seed.Reconciler{Namespace: namespace, Provider: provider, OCM: works, Allocator: books.ledger, Totals: books.tally, Outages: outages, Auditor: counter, Clock: clk}).SetupWithManager(local, books),
	}
	for _, kind := range identity.Kinds {
		errs = append(errs,
			(&placement.Reconciler{
				Kind: kind, Allocator: books.ledger, Templates: snapshots, References: supplier, Outages: outages, Recovery: books.search, Clock: clk, OCM: works != nil,
			}).SetupWithManager(local, books),
			(&dispatch.Reconciler{
				Kind: kind, FleetID: identity.FleetID, Transport: spokes, Templates: snapshots, References: supplier, Outages: outages, Recovery: books.search, Clock: clk,
			}).SetupWithManager(local, books),
		)
	}
	return errors.Join(errs...)
}
