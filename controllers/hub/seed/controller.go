// Package seed has the controllers for Seeds. Reconciler maintains a connection for each Seed, and writes the connection's health
// and the Seed's totals into the Seed's status. It never waits for a probe, because each connection probes its spoke in its own
// goroutine (see internal/transport/connection). RenewalReconciler keeps the hub's credential for each spoke, and the
// spoke's link credential, current.
package seed

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=seeds,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=seedbed.dev,resources=seeds/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch,namespace=seedbed-system

// Reconciler reconciles Seeds.
type Reconciler struct {
	// Namespace is the namespace that the hub runs in. It holds the kubeconfig Secrets.
	Namespace string
	Provider  *connection.Provider
	// OCM is nil unless the hub runs with Open Cluster Management.
	OCM       *ocm.Installer
	Allocator *state.Allocator
	Totals    *state.Totals
	Outages   *failover.OutageTracker
	Auditor   *failover.Auditor
	Clock     clock.PassiveClock

	client      client.Client
	recorder    events.EventRecorder
	writes      reconciler.WriteTracker
	pacer       reconciler.WritePacer
	noOrphansAt sync.Map // This maps a Seed's name to the time when it was last found to have no orphans.
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seed := &seedbed.Seed{}
	if current, err := r.writes.Get(ctx, r.client, req.NamespacedName, seed); !current {
		if err == nil && seed.UID == "" { // The Seed no longer exists.
			r.forget(req.Name)
		}
		return reconciler.Result(0, err)
	}
	deleting, hasFinalizer := seed.DeletionTimestamp != nil, controllerutil.ContainsFinalizer(seed, seedbed.SeedFinalizer)
	switch {
	case deleting && !hasFinalizer:
		return reconcile.Result{}, nil
	case !hasFinalizer:
		return reconciler.Result(0, r.writes.Patch(ctx, r.client, seed, func() {
			controllerutil.AddFinalizer(seed, seedbed.SeedFinalizer)
		}))
	}

	target, err := r.targetOf(ctx, seed)
	if err != nil {
		return reconcile.Result{}, err
	}
	report, err := r.Provider.Ensure(ctx, target)
	if err != nil {
		return reconcile.Result{}, err
	}
	if deleting && report != nil && r.Allocator.SeedVacated(seed.Name) {
		return reconciler.Result(0, r.finalize(ctx, seed))
	}
	r.trackOutage(target, report)
	wait, err := r.writeStatus(ctx, seed, report)
	if err == nil {
		err = r.updateAnnotations(ctx, seed, report)
	}
	return reconciler.Result(reconciler.Soonest(wait, orphanCountInterval), err)
}

// forget closes the connection of a deleted Seed, and drops its in-memory state.
func (r *Reconciler) forget(name string) {
	r.Provider.Remove(name)
	r.Provider.Registry.Release(name)
	r.pacer.Forget(name)
	r.Outages.Forget(name)
	r.noOrphansAt.Delete(name)
}

// finalize releases the spoke, deletes its credential and removes the finalizer. It does not wait for an unreachable spoke: no
// workload is left there, so only the spec of the spoke's Seedlet stays behind.
func (r *Reconciler) finalize(ctx context.Context, seed *seedbed.Seed) error {
	if err := r.Provider.Leave(ctx, seed.Name); err != nil {
		log.FromContext(ctx).Error(err, "Cannot release the spoke, so its Seedlet still names this fleet")
	}
	if err := credential.DeleteForSeed(ctx, r.client, r.Namespace, seed); err != nil {
		return err
	}
	return r.writes.Patch(ctx, r.client, seed, func() { controllerutil.RemoveFinalizer(seed, seedbed.SeedFinalizer) })
}

const (
	workers = 8
	// batchDelay lets a burst of workload changes share one reconcile.
	batchDelay = 250 * time.Millisecond
)

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that the
// totals include every workload.
func (r *Reconciler) SetupWithManager(mgr manager.Manager, synced source.Source) error {
	r.client = mgr.GetClient()
	r.recorder = mgr.GetEventRecorder("seedbed.dev/seed")

	return builder.ControllerManagedBy(mgr).
		For(&seedbed.Seed{}).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.seedsUsing)).
		Watches(&corev1.ServiceAccount{}, handler.EnqueueRequestsFromMapFunc(credential.SeedOfAccount)).
		WatchesRawSource(reconciler.Source(r.subscribe)).
		WatchesRawSource(synced).
		WithOptions(reconciler.Options(workers)).
		Complete(r)
}

func (r *Reconciler) subscribe(_ context.Context, queue reconciler.Queue) {
	r.Provider.Changed.Subscribe(func(name string) { queue.Add(request(name)) })
	if r.OCM != nil {
		r.OCM.Changed.Subscribe(func(name string) { queue.Add(request(name)) })
	}
	r.Allocator.SeedChanged.Subscribe(func(name string) { queue.AddAfter(request(name), batchDelay) })
	r.Totals.Changed.Subscribe(func(name string) {
		if name != workload.NoSeed {
			queue.AddAfter(request(name), batchDelay)
		}
	})
}

func (r *Reconciler) seedsUsing(ctx context.Context, secret client.Object) []reconcile.Request {
	seeds, err := credential.SeedsUsingSecret(ctx, r.client, secret.GetName())
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the Seeds that use a Secret")
	}
	var requests []reconcile.Request
	for _, name := range seeds {
		requests = append(requests, request(name))
	}
	return requests
}

func request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}
