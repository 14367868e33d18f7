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
	// bindingPollInterval is how often the ManifestWork of a deleted copy is checked for a binding that still needs its status.
	bindingPollInterval = 2 * time.Second
	// namespaceWorkRetention is how long the ManifestWork with a namespace's policy may outlive the namespace's last other Parcel.
	namespaceWorkRetention = time.Minute
)

// WorkReconciler deletes this fleet's ManifestWorks once they are obsolete. Deleting a ManifestWork deletes only its Parcel on
// the spoke, and not the object that the Parcel delivered.
type WorkReconciler struct {
	Clock clock.PassiveClock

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
	obsolete, requeueAfter, err := r.isObsolete(ctx, work)
	if err != nil || !obsolete {
		return reconciler.Result(requeueAfter, err)
	}
	return reconciler.Result(0, client.IgnoreNotFound(r.client.Delete(ctx, work, client.Preconditions{ResourceVersion: &work.ResourceVersion})))
}

func (r *WorkReconciler) isObsolete(ctx context.Context, work *workv1.ManifestWork) (obsolete bool, requeueAfter time.Duration, err error) {
	seeds, err := seedsOf(ctx, r.client, work.Namespace)
	if err != nil {
		return false, 0, err
	}
	switch shipment := ocm.DeliveryOf(work); {
	case len(seeds) == 0:
		return shipment.Action != seedbed.ParcelWithdraw || shipment.Answered(), 0, nil
	case seedstatus.Paused(&seeds[0]), shipment.Namespace == "":
		return false, 0, nil
	case shipment.Kind == parcel.KindNamespace:
		others := &workv1.ManifestWorkList{}
		err := r.client.List(ctx, others, ocm.MatchingSubject(work.Namespace, "", shipment.Namespace, "")...)
		return len(others.Items) == 0 && r.Clock.Since(work.CreationTimestamp.Time) > namespaceWorkRetention, namespaceWorkRetention, err
	case shipment.BindingID == "":
		return shipment.Action == seedbed.ParcelWithdraw && shipment.Done(), 0, nil
	case shipment.Answered() && shipment.Receipt.Gone:
		inUse, err := r.bindingInUse(ctx, shipment.ParcelSubject)
		return !inUse, bindingPollInterval, err
	}
	return false, 0, nil
}

// bindingInUse reports whether a workload or a Tombstone on the hub still has the subject's binding.
func (r *WorkReconciler) bindingInUse(ctx context.Context, subject seedbed.ParcelSubject) (bool, error) {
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
