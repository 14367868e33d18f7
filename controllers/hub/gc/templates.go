// Package sweep deletes the snapshots of templates that no workload uses.
package gc

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=get;list;watch;create;delete,namespace=seedbed-system

// unusedTemplateRetention outlasts a binding that is being written, and a restore that brings snapshots before workloads.
const unusedTemplateRetention = 10 * time.Minute

// TemplateReconciler reconciles snapshots.
type TemplateReconciler struct {
	Templates *templates.Store
	Kinds     []workload.Kind
}

// SetupWithManager adds the controller to the hub's manager. It deletes nothing until
// counted has started, which is when the cache holds every binding.
func (r *TemplateReconciler) SetupWithManager(mgr manager.Manager, counted source.Source) error {
	return builder.ControllerManagedBy(mgr).
		Named("snapshot-sweep").
		For(&appsv1.ControllerRevision{}).
		WatchesRawSource(counted).
		WithOptions(reconciler.Options(1)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *TemplateReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	hub, stored := r.Templates.Client, &appsv1.ControllerRevision{}
	if err := hub.Get(ctx, req.NamespacedName, stored); err != nil {
		if apierrors.IsNotFound(err) {
			r.Templates.Forget(req.Name)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	for _, kind := range r.Kinds {
		users, err := workload.Cached(ctx, hub, kind, workload.FromSnapshot(req.Name), client.Limit(1))
		if err != nil {
			return reconcile.Result{}, err
		}
		if len(users) > 0 {
			r.Templates.Touch(req.Name)
		}
	}
	if wait := unusedTemplateRetention - r.Templates.Idle(req.Name); wait > 0 {
		return reconcile.Result{RequeueAfter: min(wait, time.Minute)}, nil
	}
	return reconciler.Result(0, hub.Delete(ctx, stored, client.Preconditions{UID: &stored.UID}))
}
