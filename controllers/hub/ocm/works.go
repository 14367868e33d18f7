package ocm

import (
	"context"

	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/ocm"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// WorkReconciler deletes this fleet's ManifestWorks once their cluster has no Seed. It also deletes those that the hub no longer writes, which
// may hold a tenant's Secret. Neither stops a workload or a seedlet.
type WorkReconciler struct {
	client client.Client
}

// SetupWithManager adds the controller to the hub's manager.
func (r *WorkReconciler) SetupWithManager(mgr manager.Manager) error {
	r.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		For(&workv1.ManifestWork{}).
		Watches(&seedbed.Seed{}, handler.EnqueueRequestsFromMapFunc(r.requestsForSeed),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		WithOptions(reconciler.Options(8)).
		Complete(r)
}

func (r *WorkReconciler) requestsForSeed(ctx context.Context, seed client.Object) (requests []reconcile.Request) {
	if clusterOf(seed) == "" {
		return nil
	}
	works := &workv1.ManifestWorkList{}
	if err := r.client.List(ctx, works, client.InNamespace(clusterOf(seed)), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list a Seed's ManifestWorks to enqueue them")
	}
	for i := range works.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&works.Items[i])})
	}
	return requests
}

// Reconcile implements reconcile.Reconciler.
func (r *WorkReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	work := &workv1.ManifestWork{}
	if err := r.client.Get(ctx, req.NamespacedName, work); err != nil || work.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	seeds, err := seedsOf(ctx, r.client, work.Namespace)
	if err != nil || (len(seeds) > 0 && (ocm.IsCurrentWork(work.Name) || seedstatus.Paused(&seeds[0]))) {
		return reconcile.Result{}, err
	}
	return reconciler.Result(0, client.IgnoreNotFound(r.client.Delete(ctx, work, client.Preconditions{UID: &work.UID})))
}
