package gc

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/deletion"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=delete

const (
	expiryWorkers = 16
	// copyPollInterval is how often the copy of an expired workload is checked again.
	copyPollInterval = 2 * time.Second
)

// ExpiryReconciler deletes the expired workloads of one kind on the hub. It never calls a spoke. Before it deletes a workload for
// its deadline, it checks in the spoke's cache that the copy does not have a later deadline.
type ExpiryReconciler struct {
	Kind      workload.Kind
	Transport transport.Transport
	Recovery  *recovery.Finder
	Clock     clock.PassiveClock

	client client.Client
}

// SetupWithManager adds the controller to the hub's manager. The controller waits for synced, so that it knows every Seed.
func (r *ExpiryReconciler) SetupWithManager(mgr manager.Manager, synced source.Source) error {
	r.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		Named(strings.ToLower(r.Kind.Name())+"-expiry").
		For(r.Kind.New().Object()).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.requestsInNamespace), builder.WithPredicates(reconciler.Changes(predicate.AnnotationChangedPredicate{}.Update))).
		WatchesRawSource(synced).
		WithOptions(reconciler.Options(expiryWorkers)).
		Complete(r)
}

func (r *ExpiryReconciler) requestsInNamespace(ctx context.Context, namespace client.Object) []reconcile.Request {
	return workload.ReconcileRequests(ctx, r.client, r.Kind, client.InNamespace(namespace.GetName()))
}

// Reconcile implements reconcile.Reconciler.
func (r *ExpiryReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	w, namespace := r.Kind.New(), &corev1.Namespace{}
	obj := w.Object()
	if err := r.client.Get(ctx, req.NamespacedName, obj, client.UnsafeDisableDeepCopy); err != nil || obj.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.client.Get(ctx, client.ObjectKey{Name: req.Namespace}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return reconciler.Result(0, err)
	}
	policy, _ := deletion.LifetimePolicyOf(namespace) // Placement reports a malformed policy.
	end, rule := policy.DeletionTime(w)
	if end.IsZero() {
		return reconcile.Result{}, nil
	}
	if wait := end.Sub(r.Clock.Now()); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	if rule != deletion.KeepFinished {
		if wait, err := r.waitForCopy(ctx, w); wait > 0 || err != nil {
			return reconciler.Result(wait, err)
		}
	}
	// The precondition on the resource version protects a workload whose deadline has just been extended.
	return reconciler.Result(0, r.client.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}))
}

// waitForCopy returns how long to wait before checking again if a copy may have a later deadline than the workload, and otherwise
// zero. A change of the copy usually enqueues the workload sooner, through the workload's status.
func (r *ExpiryReconciler) waitForCopy(ctx context.Context, w workload.Workload) (time.Duration, error) {
	obj := w.Object()
	b, bound := binding.Of(obj)
	seed, err := b.FindSeed(ctx, r.client)
	switch access := seedstatus.AccessTo(b.Seed, seed); {
	case err != nil, b.Left:
		return 0, err
	case !r.Recovery.InspectionDone(obj):
		return recovery.InspectionPollInterval, nil
	case b.BelongsToOtherUID(obj), !bound && (recovery.MarkedAsRestored(obj) || r.Recovery.Superseded(obj)) && !w.Finished():
		return reconciler.MaxBackoff, nil
	case !bound, seed == nil, access.Down() && access.Release == seedbed.ReleaseDead:
		return 0, nil
	}
	found, err := r.Transport.Observe(ctx, transport.Ref{Kind: r.Kind, Key: client.ObjectKeyFromObject(obj), Binding: b})
	if err != nil || (found == nil && r.Recovery.Superseded(obj)) || (found != nil && !deletion.CopyHasExpired(found, w, b, r.Clock.Now())) {
		return copyPollInterval, nil //nolint:nilerr // The Seed's status reports why the spoke cannot be read.
	}
	return 0, nil
}
