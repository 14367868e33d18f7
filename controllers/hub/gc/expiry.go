// Package expiry deletes workloads on the hub when their time is up. It calls no
// spoke, but deletes by a shutdownTime only once it has seen that the copy has no later one.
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
	"sigs.k8s.io/controller-runtime/pkg/log"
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
	workers = 16
	// retry is how often an overdue workload looks at its copy.
	retry = 2 * time.Second
)

// ExpiryReconciler expires the workloads of one kind.
type ExpiryReconciler struct {
	Kind      workload.Kind
	Transport transport.Transport
	Recovery  *recovery.Finder
	Clock     clock.PassiveClock

	client client.Client
}

// SetupWithManager adds the controller to the hub's manager. It deletes nothing until counted has started, which is when every Seed is known.
func (r *ExpiryReconciler) SetupWithManager(mgr manager.Manager, counted source.Source) error {
	r.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		Named(strings.ToLower(r.Kind.Name())+"-expiry").
		For(r.Kind.New().Object()).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.within), builder.WithPredicates(reconciler.Changes(predicate.AnnotationChangedPredicate{}.Update))).
		WatchesRawSource(counted).
		WithOptions(reconciler.Options(workers)).
		Complete(r)
}

func (r *ExpiryReconciler) within(ctx context.Context, namespace client.Object) []reconcile.Request {
	requests, err := workload.Requests(ctx, r.client, r.Kind, client.InNamespace(namespace.GetName()))
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot wake a namespace's workloads")
	}
	return requests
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
	policy, _ := deletion.LifetimePolicyOf(namespace) // placement reports a malformed one
	end, rule := policy.Ending(w)
	if end.IsZero() {
		return reconcile.Result{}, nil
	}
	if wait := end.Sub(r.Clock.Now()); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	if rule != deletion.KeepFinished {
		if wait, err := r.doubt(ctx, w); wait > 0 || err != nil {
			return reconciler.Result(wait, err)
		}
	}
	// The version guards against a deadline that has just been moved.
	return reconciler.Result(0, r.client.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}))
}

// doubt returns how long to wait before asking again, if a copy may have outlived the workload's deadline.
// News of the copy mostly comes sooner, as a change of the workload's status.
func (r *ExpiryReconciler) doubt(ctx context.Context, w workload.Workload) (time.Duration, error) {
	obj := w.Object()
	b, bound := binding.Of(obj)
	seed, err := b.FindSeed(ctx, r.client)
	switch access := seedstatus.AccessTo(b.Seed, seed); {
	case err != nil, b.Left:
		return 0, err
	case !r.Recovery.Settled(obj):
		return recovery.SettlePoll, nil
	case b.MadeForAnother(obj), !bound && (recovery.Marked(obj) || r.Recovery.Superseded(obj)) && !w.Finished():
		return reconciler.MaxBackoff, nil
	case !bound, seed == nil, access.Down() && access.Release == seedbed.ReleaseDead:
		return 0, nil
	}
	found, err := r.Transport.Observe(ctx, transport.Ref{Kind: r.Kind, Key: client.ObjectKeyFromObject(obj), Binding: b})
	if err != nil || (found == nil && r.Recovery.Superseded(obj)) || (found != nil && !deletion.CopyAgrees(found, w, b, r.Clock.Now())) {
		return retry, nil //nolint:nilerr // the Seed's own status reports why it cannot be read
	}
	return 0, nil
}
