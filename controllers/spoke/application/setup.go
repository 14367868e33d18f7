package application

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Watched returns one object of each kind that the controller watches. The manager caches those that have a fleet's label.
func Watched() []client.Object {
	return []client.Object{
		&appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &batchv1.Job{},
		&corev1.Service{}, &networkingv1.Ingress{}, &corev1.PersistentVolumeClaim{}, &corev1.Pod{},
	}
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) (err error) {
	r.client, r.live = mgr.GetClient(), mgr.GetAPIReader()
	if r.kind, err = r.client.GroupVersionKindFor(r.Kind.New().Object()); err != nil {
		return err
	}
	all := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request { return r.requests(ctx) })
	b := builder.ControllerManagedBy(mgr).
		For(r.Kind.New().Object()).
		Watches(&rbacv1.ClusterRoleBinding{}, all).
		Watches(&seedbed.Seedlet{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	for _, obj := range Watched() {
		// Objects are matched by label, because Pods and a StatefulSet's PVCs have other owners than the copy.
		b.Watches(obj, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
			return r.requests(ctx, client.InNamespace(obj.GetNamespace()), client.MatchingLabels{seedbed.BindingIDLabel: obj.GetLabels()[seedbed.BindingIDLabel]})
		}))
	}
	return b.WithOptions(reconciler.Options(8)).Complete(r)
}

func (r *Reconciler) requests(ctx context.Context, options ...client.ListOption) []reconcile.Request {
	return workload.ReconcileRequests(ctx, r.client, r.Kind, options...)
}
