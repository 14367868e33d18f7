// Package burial removes each copy that has a Tombstone, and then that.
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

// No Seed gets more than perSeed of the workers, so one that hangs delays no other.
const perSeed = 4

// TombstoneReconciler reconciles Tombstones.
type TombstoneReconciler struct {
	Transport  transport.Transport
	References *refsync.Syncer
	Clock      clock.PassiveClock

	client client.Client
	lanes  reconciler.SeedLimiter
}

// SetupWithManager adds the controller to the hub's manager.
func (r *TombstoneReconciler) SetupWithManager(mgr manager.Manager) error {
	r.client, r.lanes.Width = mgr.GetClient(), perSeed
	return builder.ControllerManagedBy(mgr).
		For(&seedbed.Tombstone{}).
		Watches(&seedbed.Seed{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, seed client.Object) []reconcile.Request {
			return r.on(ctx, seed.GetName())
		}), builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		WatchesRawSource(r.lanes.Attach(mgr, "tombstone", r)).
		WatchesRawSource(reconciler.Source(func(ctx context.Context, queue reconciler.Queue) {
			r.Transport.Subscribe(func(e transport.Event) {
				if e.Kind == "" {
					for _, req := range r.on(ctx, e.Seed) {
						queue.Add(req)
					}
				}
			})
		})).
		WithOptions(r.lanes.Options()).
		Complete(r)
}

func (r *TombstoneReconciler) on(ctx context.Context, seed string) (requests []reconcile.Request) {
	ids, err := failover.On(ctx, r.client, seed)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot wake a Seed's Tombstones")
	}
	for id := range ids {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: id}})
	}
	return requests
}

// Reconcile implements reconcile.Reconciler.
func (r *TombstoneReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	stone, seed := &seedbed.Tombstone{}, &seedbed.Seed{}
	if err := r.client.Get(ctx, req.NamespacedName, stone); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.client.Get(ctx, client.ObjectKey{Name: stone.Spec.Seed}, seed, client.UnsafeDisableDeepCopy); err != nil || seedstatus.Paused(seed) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !r.lanes.Enter(seed.Name, req) {
		return reconcile.Result{}, nil
	}
	defer r.lanes.Leave(seed.Name)

	switch gone, err := r.remove(ctx, stone); {
	case errors.Is(err, transport.ErrNotConnected):
		return reconcile.Result{}, nil
	case err != nil && !transport.InTransit(err):
		return reconcile.Result{}, err
	case !gone:
		return reconcile.Result{RequeueAfter: wait.Jitter(2*time.Second, 1)}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(r.client.Delete(ctx, stone))
}

func (r *TombstoneReconciler) remove(ctx context.Context, stone *seedbed.Tombstone) (gone bool, err error) {
	ref := failover.TombstoneRef(stone)
	switch observed, err := r.Transport.Observe(ctx, ref); {
	case err != nil, observed != nil && observed.Object().GetDeletionTimestamp() != nil:
		return false, err
	case observed != nil:
		seen := binding.Binding{Binding: seedbed.Binding{Data: workload.DataSeenOn(observed, ref.Binding)}}
		if err := r.record(ctx, stone, workload.DataOf(observed, seen, r.Clock.Now())); err != nil {
			return false, err
		}
		return false, r.Transport.Withdraw(ctx, ref, observed)
	}
	if confirmation, err := r.Transport.Confirm(ctx, ref); err != nil || confirmation.Presence != transport.Gone {
		return false, err
	}
	if remains, err := r.Transport.DeleteVolumes(ctx, ref); err != nil {
		return false, err
	} else if remains != "" {
		return false, r.record(ctx, stone, "volumes") // in case that the copy had gone by itself
	}
	return true, r.References.Release(ctx, ref, stone.Spec.References)
}

// record tells the owner of the data, if any, that goes with the copy.
func (r *TombstoneReconciler) record(ctx context.Context, stone *seedbed.Tombstone, data string) error {
	if data == "" {
		return nil
	}
	_, err := deletion.RecordDataDeletion(ctx, r.client, failover.TombstoneRef(stone), data, cmp.Or(stone.Spec.Cause, "The hub had given this copy up"), r.Clock.Now())
	return err
}
