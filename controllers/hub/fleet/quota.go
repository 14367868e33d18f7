package fleet

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/state"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=fleetquotas,verbs=get;list;watch
// +kubebuilder:rbac:groups=seedbed.dev,resources=fleetquotas/status,verbs=update

// QuotaReconciler updates the status of all FleetQuotas in one namespace. The name in a request is the name of the namespace.
type QuotaReconciler struct {
	Allocator *state.Allocator
	Clock     clock.PassiveClock

	client client.Client
	pacer  reconciler.WritePacer
}

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that the allocator
// has counted every binding.
func (r *QuotaReconciler) SetupWithManager(mgr manager.Manager, synced source.Source) error {
	r.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		Named("quota").
		Watches(&seedbed.FleetQuota{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, quota client.Object) []reconcile.Request {
			return []reconcile.Request{quotaRequest(quota.GetNamespace())}
		})).
		WatchesRawSource(reconciler.Source(func(_ context.Context, queue reconciler.Queue) {
			r.Allocator.NamespaceChanged.Subscribe(func(namespace string) { queue.AddAfter(quotaRequest(namespace), batchDelay) })
		})).
		WatchesRawSource(synced).
		WithOptions(reconciler.Options(4)).
		Complete(r)
}

func quotaRequest(namespace string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: namespace}}
}

// Reconcile implements reconcile.Reconciler.
func (r *QuotaReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if wait := r.pacer.Wait(req.Name, r.Clock.Now()); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	r.pacer.Forget(req.Name)
	quotas := &seedbed.FleetQuotaList{}
	err := r.client.List(ctx, quotas, client.InNamespace(req.Name))
	used := r.Allocator.NamespaceUsage(req.Name)
	for i := 0; i < len(quotas.Items) && err == nil; i++ {
		quota := &quotas.Items[i]
		if next := quotaStatus(quota, used); !equality.Semantic.DeepEqual(next, quota.Status) {
			quota.Status = next
			err = r.client.Status().Update(ctx, quota)
			r.pacer.Wrote(req.Name, r.Clock.Now())
		}
	}
	return reconciler.Result(0, err)
}

func quotaStatus(quota *seedbed.FleetQuota, used seedbed.Amounts) seedbed.FleetQuotaStatus {
	capped := seedbed.Amounts{}
	for name := range quota.Spec.Hard {
		capped[name] = used[name]
	}
	return seedbed.FleetQuotaStatus{ObservedGeneration: quota.Generation, Used: resources.List(capped), Workloads: used[resources.Workloads]}
}
