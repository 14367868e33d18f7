package gc

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/deletion"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=tombstones,verbs=get;list;watch;create;delete

// tombstoneWorkersPerSeed limits the workers that one Seed can occupy, so that a hanging spoke does not delay other spokes.
const tombstoneWorkersPerSeed = 4

// TombstoneReconciler deletes the copy that a Tombstone names, and then the Tombstone.
type TombstoneReconciler struct {
	Transport  transport.Transport
	References *refsync.Syncer
	Clock      clock.PassiveClock

	client      client.Client
	seedLimiter reconciler.SeedLimiter
}

// SetupWithManager adds the controller to the hub's manager.
func (r *TombstoneReconciler) SetupWithManager(mgr manager.Manager) error {
	r.client, r.seedLimiter.Width = mgr.GetClient(), tombstoneWorkersPerSeed
	return builder.ControllerManagedBy(mgr).
		For(&seedbed.Tombstone{}).
		Watches(&seedbed.Seed{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, seed client.Object) []reconcile.Request {
			return r.requestsForSeed(ctx, seed.GetName())
		}), builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		WatchesRawSource(r.seedLimiter.Attach(mgr, "tombstone", r)).
		WatchesRawSource(reconciler.Source(func(ctx context.Context, queue reconciler.Queue) {
			r.Transport.Subscribe(func(e transport.Event) {
				if e.Kind == "" { // The Seed has connected.
					for _, req := range r.requestsForSeed(ctx, e.Seed) {
						queue.Add(req)
					}
				}
			})
		})).
		WithOptions(r.seedLimiter.Options()).
		Complete(r)
}

func (r *TombstoneReconciler) requestsForSeed(ctx context.Context, seed string) (requests []reconcile.Request) {
	ids, err := failover.TombstonedBindings(ctx, r.client, seed)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list a Seed's Tombstones to enqueue them")
	}
	for id := range ids {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: id}})
	}
	return requests
}

// Reconcile implements reconcile.Reconciler.
func (r *TombstoneReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	tombstone, seed := &seedbed.Tombstone{}, &seedbed.Seed{}
	if err := r.client.Get(ctx, req.NamespacedName, tombstone); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.client.Get(ctx, client.ObjectKey{Name: tombstone.Spec.Seed}, seed, client.UnsafeDisableDeepCopy); err != nil || seedstatus.Paused(seed) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !r.seedLimiter.Enter(seed.Name, req) {
		return reconcile.Result{}, nil
	}
	defer r.seedLimiter.Leave(seed.Name)

	switch gone, err := r.deleteCopy(ctx, tombstone); {
	case errors.Is(err, transport.ErrNotConnected):
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	case !gone:
		return reconcile.Result{RequeueAfter: wait.Jitter(2*time.Second, 1)}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(r.client.Delete(ctx, tombstone))
}

// deleteCopy takes the next step in deleting the copy, its PVCs and its unused references. gone is true once no step is left.
func (r *TombstoneReconciler) deleteCopy(ctx context.Context, tombstone *seedbed.Tombstone) (gone bool, err error) {
	ref := failover.TombstoneRef(tombstone)
	switch observed, err := r.Transport.Observe(ctx, ref); {
	case err != nil, observed != nil && observed.Object().GetDeletionTimestamp() != nil:
		return false, err
	case observed != nil:
		seen := binding.Binding{Binding: seedbed.Binding{Data: workload.ObservedData(observed, ref.Binding)}}
		if err := r.recordDataDeletion(ctx, tombstone, workload.DataOf(observed, seen, r.Clock.Now())); err != nil {
			return false, err
		}
		return false, r.Transport.Withdraw(ctx, ref, observed)
	}
	if confirmation, err := r.Transport.Confirm(ctx, ref); err != nil || confirmation.Presence != transport.Gone {
		return false, err
	}
	if remains, err := r.Transport.DeletePVCs(ctx, ref); err != nil {
		return false, err
	} else if remains != "" {
		// If the hub did not delete the copy itself, nothing has recorded the deletion of its PVCs yet.
		return false, r.recordDataDeletion(ctx, tombstone, "volumes")
	}
	return true, r.References.Release(ctx, ref, tombstone.Spec.References)
}

// recordDataDeletion creates a DataDeletion, so that the owner can see which data was deleted with the copy.
func (r *TombstoneReconciler) recordDataDeletion(ctx context.Context, tombstone *seedbed.Tombstone, data string) error {
	if data == "" {
		return nil
	}
	_, err := deletion.RecordDataDeletion(ctx, r.client, failover.TombstoneRef(tombstone), data, cmp.Or(tombstone.Spec.Cause, "The hub had abandoned this copy"), r.Clock.Now())
	return err
}
