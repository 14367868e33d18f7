package gc

import (
	"context"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/deletion"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=datadeletions,verbs=get;list;watch;create;delete

// DataDeletionReconciler deletes old DataDeletions. Each request covers all DataDeletions in one namespace.
type DataDeletionReconciler struct {
	Clock clock.PassiveClock

	client client.Client
}

// SetupWithManager adds the controller to the hub's manager.
func (r *DataDeletionReconciler) SetupWithManager(mgr manager.Manager) error {
	r.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		Named("datadeletion-retention").
		Watches(&seedbed.DataDeletion{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, record client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: record.GetNamespace()}}}
		})).
		WithOptions(reconciler.Options(2)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *DataDeletionReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	records := &seedbed.DataDeletionList{}
	if err := r.client.List(ctx, records, client.InNamespace(req.Namespace)); err != nil {
		return reconcile.Result{}, err
	}
	expired, next := deletion.ExpiredRecords(records.Items, r.Clock.Now())
	for i := range expired {
		if err := r.client.Delete(ctx, &expired[i]); client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{RequeueAfter: next}, nil
}
