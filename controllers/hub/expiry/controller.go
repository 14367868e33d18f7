// Package expiry deletes workloads on the hub when their time is up. It calls no
// spoke, so it is on time whatever state their Seeds are in.
//
// It is not part of Seedbed's public Go API.
package expiry

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/lifetime"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/recovery"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=delete

const workers = 16

// Reconciler expires the workloads of one kind.
type Reconciler struct {
	Kind  workload.Kind
	Clock clock.PassiveClock

	client client.Client
}

// SetupWithManager adds the controller to the hub's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	r.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		Named(strings.ToLower(r.Kind.Name())+"-expiry").
		For(r.Kind.New().Object()).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.within), builder.WithPredicates(reconciling.Changes(predicate.AnnotationChangedPredicate{}.Update))).
		WithOptions(reconciling.Options(workers)).
		Complete(r)
}

func (r *Reconciler) within(ctx context.Context, namespace client.Object) []reconcile.Request {
	requests, err := workload.Requests(ctx, r.client, r.Kind, client.InNamespace(namespace.GetName()))
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot wake a namespace's workloads")
	}
	return requests
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	w, namespace := r.Kind.New(), &corev1.Namespace{}
	obj := w.Object()
	if err := r.client.Get(ctx, req.NamespacedName, obj, client.UnsafeDisableDeepCopy); err != nil || obj.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.client.Get(ctx, client.ObjectKey{Name: req.Namespace}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return reconciling.Outcome(0, err)
	}
	policy, _ := lifetime.PolicyOf(namespace) // placement reports a malformed one
	end := policy.End(w)
	if end.IsZero() {
		return reconcile.Result{}, nil
	}
	// A deadline from a backup may since have been put off. The spoke keeps the real one.
	if b, bound := binding.Of(obj); !w.Finished() && !b.Left && (b.Unclaimed(obj) || b.Diverged != "" || (!bound && recovery.Marked(obj))) {
		return reconcile.Result{}, nil
	}
	if wait := end.Sub(r.Clock.Now()); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	// The version guards against a deadline that has just been moved.
	return reconciling.Outcome(0, r.client.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}))
}
