package ocm

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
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
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const (
	// releaseInterval is how often the work of a copy that is gone is checked for a binding that still reads it.
	releaseInterval = 2 * time.Second
	// termsInterval is how long a namespace's terms may outlast its last Parcel.
	termsInterval = time.Minute
)

// Sweep reconciles this fleet's ManifestWorks. Deleting one deletes only its Parcel.
type Sweep struct {
	Clock clock.PassiveClock

	client client.Client
}

// SetupWithManager adds the controller to the hub's manager.
func (r *Sweep) SetupWithManager(mgr manager.Manager) error {
	r.client = mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		For(&workv1.ManifestWork{}).
		Watches(&seedbed.Seed{}, handler.EnqueueRequestsFromMapFunc(r.worksOf),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		WithOptions(reconciler.Options(8)).
		Complete(r)
}

func (r *Sweep) worksOf(ctx context.Context, seed client.Object) (requests []reconcile.Request) {
	if clusterOf(seed) == "" {
		return nil
	}
	works := &workv1.ManifestWorkList{}
	if err := r.client.List(ctx, works, client.InNamespace(clusterOf(seed)), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot wake a Seed's works")
	}
	for i := range works.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&works.Items[i])})
	}
	return requests
}

// Reconcile implements reconcile.Reconciler.
func (r *Sweep) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	work := &workv1.ManifestWork{}
	if err := r.client.Get(ctx, req.NamespacedName, work); err != nil || work.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	spent, again, err := r.spent(ctx, work)
	if err != nil || !spent {
		return reconciler.Result(again, err)
	}
	return reconciler.Result(0, client.IgnoreNotFound(r.client.Delete(ctx, work, client.Preconditions{ResourceVersion: &work.ResourceVersion})))
}

func (r *Sweep) spent(ctx context.Context, work *workv1.ManifestWork) (spent bool, again time.Duration, err error) {
	seeds, err := seedsOf(ctx, r.client, work.Namespace)
	switch s := ocm.Open(work); {
	case err != nil:
		return false, 0, err
	case len(seeds) == 0:
		return s.Action != seedbed.ParcelWithdraw || s.Answered(), 0, nil
	case seedstatus.Paused(&seeds[0]), s.Namespace == "":
		return false, 0, nil
	case s.Kind == parcel.KindNamespace:
		others := &workv1.ManifestWorkList{}
		err := r.client.List(ctx, others, ocm.About(work.Namespace, "", s.Namespace, "")...)
		return len(others.Items) == 0 && r.Clock.Since(work.CreationTimestamp.Time) > termsInterval, termsInterval, err
	case s.BindingID == "":
		return s.Action == seedbed.ParcelWithdraw && s.Done(), 0, nil
	case s.Answered() && s.Receipt.Gone:
		held, err := r.held(ctx, s.ParcelSubject)
		return !held, releaseInterval, err
	}
	return false, 0, nil
}

// held reports whether a workload or a Tombstone has the subject's binding.
func (r *Sweep) held(ctx context.Context, subject seedbed.ParcelSubject) (bool, error) {
	kind := workload.KindNamed(subject.Kind)
	if kind == nil {
		return true, nil
	}
	original := kind.New().Object()
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: subject.Namespace, Name: subject.Name}, original, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	if b, _ := binding.Of(original); b.ID == subject.BindingID {
		return true, nil
	}
	err := r.client.Get(ctx, client.ObjectKey{Name: subject.BindingID}, &seedbed.Tombstone{})
	return !apierrors.IsNotFound(err), client.IgnoreNotFound(err)
}
