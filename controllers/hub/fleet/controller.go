// Package fleet has the controllers that report fleet-wide totals. Reconciler makes sure that the hub's single Fleet
// object exists, and updates its totals and heartbeat. QuotaReconciler updates the status of FleetQuotas, which the
// allocator in hub/state enforces.
package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=fleets,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups=seedbed.dev,resources=fleets/status,verbs=update

// batchDelay lets a burst of workload changes share one reconcile.
const batchDelay = 250 * time.Millisecond

// Reconciler reconciles the Fleet.
type Reconciler struct {
	// ID is the id of the fleet that this process serves.
	ID string
	// Namespace is the namespace that the hub runs in.
	Namespace string
	Totals    *state.Totals
	Outages   *failover.OutageTracker
	Relay     *relay.Relay
	Clock     clock.PassiveClock
	// Stop stops the process. It is called if the Fleet gets a different id, because the process's connections
	// and caches are tied to ID.
	Stop context.CancelCauseFunc

	client client.Client
	writes reconciler.WriteTracker
	pacer  reconciler.WritePacer
}

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that the
// totals include every workload.
func (r *Reconciler) SetupWithManager(mgr manager.Manager, synced source.Source) error {
	r.client = mgr.GetClient()
	fleetRequest := reconcile.Request{NamespacedName: fleetKey}

	return builder.ControllerManagedBy(mgr).
		For(&seedbed.Fleet{}).
		Watches(&seedbed.Seed{}, handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
			return []reconcile.Request{fleetRequest}
		})).
		WatchesRawSource(reconciler.Source(func(_ context.Context, queue reconciler.Queue) {
			queue.Add(fleetRequest)
			r.Relay.AuthorityChanged.Subscribe(func(struct{}) { queue.Add(fleetRequest) })
			r.Outages.CountsChanged.Subscribe(func(failover.SeedCounts) { queue.AddAfter(fleetRequest, batchDelay) })
			r.Totals.Changed.Subscribe(func(string) { queue.AddAfter(fleetRequest, batchDelay) })
		})).
		WatchesRawSource(synced).
		WithOptions(reconciler.Options(1)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	// A deleted Fleet is created again with the same id. With a new id, every spoke would appear to belong to another fleet.
	if _, err := Identify(ctx, r.client, r.ID); err != nil {
		if _, ok := errors.AsType[*OtherIDError](err); ok {
			r.Stop(err)
		}
		return reconcile.Result{}, err
	}
	fleet := &seedbed.Fleet{}
	if current, err := r.writes.Get(ctx, r.client, fleetKey, fleet); !current {
		return reconciler.Result(0, err)
	}
	status, err := r.status(ctx, fleet)
	if err != nil {
		return reconcile.Result{}, err
	}

	now := r.Clock.Now()
	wait := seedstatus.UntilHeartbeat(status.LastHeartbeatTime, now)
	if !equality.Semantic.DeepEqual(status, fleet.Status) {
		wait = r.pacer.Wait(fleet.Name, now)
	}
	if wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	fleet.Status = status
	fleet.Status.LastHeartbeatTime = metav1.NewTime(now)
	r.pacer.Wrote(fleet.Name, now)
	return reconciler.Result(seedstatus.HeartbeatInterval, r.writes.UpdateStatus(ctx, r.client, fleet))
}

func (r *Reconciler) status(ctx context.Context, fleet *seedbed.Fleet) (seedbed.FleetStatus, error) {
	seeds := &seedbed.SeedList{}
	if err := r.client.List(ctx, seeds, client.UnsafeDisableDeepCopy); err != nil {
		return seedbed.FleetStatus{}, err
	}
	status := seedbed.FleetStatus{
		ObservedGeneration: fleet.Generation,
		Namespace:          r.Namespace,
		HubVersion:         version.Current,
		LastHeartbeatTime:  fleet.Status.LastHeartbeatTime,
		LinkAddress:        fleet.Status.LinkAddress,
		Seeds:              seedbed.SeedCounts{Total: int64(len(seeds.Items)), Phases: map[seedbed.SeedPhase]int64{}},
	}
	for i := range seeds.Items {
		if phase := seeds.Items[i].Status.Phase; phase != "" {
			status.Seeds.Phases[phase]++
		}
	}
	if address, known := r.Relay.OwnAddress(); known {
		status.LinkAddress = address
	}
	status.Totals, status.Waiting = r.Totals.Fleet()
	status.Conditions = slices.Clone(fleet.Status.Conditions)
	meta.SetStatusCondition(&status.Conditions, failoverHeldCondition(r.Outages.SeedCounts(), fleet.Generation, r.Clock.Now()))
	return status, nil
}

func failoverHeldCondition(counts failover.SeedCounts, generation int64, now time.Time) metav1.Condition {
	hold := counts.Hold()
	return metav1.Condition{
		Type: seedbed.FleetFailoverHeld, Status: hold.Status, Reason: hold.Reason, Message: hold.Message,
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
	}
}
