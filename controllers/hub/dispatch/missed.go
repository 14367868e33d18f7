package dispatch

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// requestTimeout is the API server's default limit for one request.
const requestTimeout = time.Minute

// missedFinalizer reports whether a workload was bound while its deletion was under way. An API server reads the finalizers
// only at the start of a deletion, so it then removes the object at once. A workload that has been bound for longer
// than a request lasts must have vanished in some other way, such as from etcd, and that is no order to delete its copy.
// A younger one may have too, so a copy that may hold data is left as an orphan.
func missedFinalizer(last workload.Workload, now time.Time) bool {
	obj, status := last.Object(), last.Status()
	if obj.GetDeletionTimestamp() != nil || !controllerutil.ContainsFinalizer(obj, seedbed.BindingFinalizer) {
		return false
	}
	b, bound := binding.Of(obj)
	placed := status.Condition(seedbed.WorkloadPlaced)
	justPlaced := placed == nil || (placed.Status != metav1.ConditionTrue && !status.Delivered()) ||
		(placed.Status == metav1.ConditionTrue && now.Sub(placed.LastTransitionTime.Time) < requestTimeout)
	holdsData := workload.HasRun(last, b) && workload.DataOf(last, b, now) != ""
	firstBinding := bound && b.Attempt == 1 && !b.Restored && !b.Left && !b.MadeForAnother(obj)
	return firstBinding && justPlaced && !holdsData
}

// noteDeletion leaves the work to Reconcile, so that it follows any delivery of the copy that is under way.
func (r *Reconciler) noteDeletion(_ context.Context, e event.DeleteEvent, queue reconciler.Queue) {
	if e.DeleteStateUnknown || !missedFinalizer(r.Kind.Wrap(e.Object), r.Clock.Now()) {
		return
	}
	key := client.ObjectKeyFromObject(e.Object)
	r.missed.LoadOrStore(key, e.Object) // nothing of this name is delivered while an earlier one waits
	queue.Add(reconcile.Request{NamespacedName: key})
}

// finishMissedDeletion has a Tombstone do what the finalizer was there for.
func (r *Reconciler) finishMissedDeletion(ctx context.Context, key client.ObjectKey) error {
	stored, missed := r.missed.Load(key)
	if !missed {
		return nil
	}
	last := stored.(client.Object)
	switch withCRD, err := r.definition.takes(ctx, last); {
	case withCRD, apierrors.IsNotFound(err): // the end of a CRD is no order
	case err != nil:
		return err
	default:
		b, _ := binding.Of(last)
		if err := failover.CreateTombstone(ctx, r.client, r.Kind, key, b, "It was deleted while it was being placed"); err != nil {
			return err
		}
	}
	r.missed.Delete(key)
	return nil
}
