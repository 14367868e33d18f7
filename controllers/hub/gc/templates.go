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

// unusedTemplateRetention is how long an unused template revision is kept. It covers a binding that is still being written, and a
// restore that creates template revisions before their workloads.
const unusedTemplateRetention = 10 * time.Minute

// TemplateReconciler deletes the template revisions that no workload uses.
type TemplateReconciler struct {
	Templates *templates.Store
	Kinds     []workload.Kind
}

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that the cache has every binding.
func (r *TemplateReconciler) SetupWithManager(mgr manager.Manager, synced source.Source) error {
	return builder.ControllerManagedBy(mgr).
		Named("snapshot-sweep").
		For(&appsv1.ControllerRevision{}).
		WatchesRawSource(synced).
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
		users, err := workload.ListCached(ctx, hub, kind, workload.UsingTemplateRevision(req.Name), client.Limit(1))
		if err != nil {
			return reconcile.Result{}, err
		}
		if len(users) > 0 {
			r.Templates.MarkUsed(req.Name)
		}
	}
	if wait := unusedTemplateRetention - r.Templates.UnusedFor(req.Name); wait > 0 {
		return reconcile.Result{RequeueAfter: min(wait, time.Minute)}, nil
	}
	return reconciler.Result(0, hub.Delete(ctx, stored, client.Preconditions{UID: &stored.UID}))
}
