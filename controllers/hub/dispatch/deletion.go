package dispatch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=sandboxes.agents.kruise.io;erdas.core.erda.cloud;podspecapps.seedbed.dev,verbs=get

// shouldOrphan reports whether a workload that is being deleted must leave its copy behind. That applies if the deletion uses the
// Orphan propagation policy, if the binding belongs to another workload, or if the workload's CRD is being deleted.
func (r *Reconciler) shouldOrphan(ctx context.Context, s *scope) (bool, error) {
	obj := s.workload.Object()
	switch {
	case !s.deleting():
		return false, nil
	case controllerutil.ContainsFinalizer(obj, metav1.FinalizerOrphanDependents):
		return true, nil
	}
	if foreign, err := r.Recovery.HasForeignBinding(ctx, r.Kind, s.workload); foreign || err != nil {
		return foreign, err
	}
	return r.crd.deletedWithCRD(ctx, obj)
}

// orphanCopy lets the deletion finish, and leaves the copy, its PVCs and its references on the spoke.
func (r *Reconciler) orphanCopy(ctx context.Context, s *scope) error {
	log.FromContext(ctx).Info("Leaving the copy of a deleted workload as an orphan", "seed", s.ref.Binding.Seed)
	r.References.Forget(s.ref)
	return r.removeFinalizer(ctx, s)
}

// crdChecker finds out whether a CRD is being deleted. It asks the API server, because a cache could show the deletion of the
// CRD's objects before the deletion of the CRD.
type crdChecker struct {
	name string
	live client.Reader

	// confirmed maps a client.ObjectKey to the UID of a deleted workload whose CRD was found intact after the deletion.
	confirmed sync.Map
	// readsStarted numbers the reads of the CRD. lastRead is the number of the last successful read, and terminating is its result.
	readsStarted atomic.Int64
	mu           sync.Mutex
	lastRead     int64
	terminating  bool
}

// deletedWithCRD reports whether the object may have been deleted only because its CRD is being deleted. The answer comes from a
// read that started after the call. Callers that wait at the same time share one read.
func (c *crdChecker) deletedWithCRD(ctx context.Context, obj client.Object) (bool, error) {
	key := client.ObjectKeyFromObject(obj)
	if uid, _ := c.confirmed.Load(key); uid == obj.GetUID() {
		return false, nil
	}
	startedBefore := c.readsStarted.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastRead <= startedBefore {
		number, crd := c.readsStarted.Add(1), &metav1.PartialObjectMetadata{}
		crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		if err := c.live.Get(ctx, client.ObjectKey{Name: c.name}, crd); err != nil {
			return false, err
		}
		c.lastRead, c.terminating = number, crd.DeletionTimestamp != nil
	}
	if !c.terminating {
		c.confirmed.Store(key, obj.GetUID())
	}
	return c.terminating, nil
}

func (c *crdChecker) forget(key client.ObjectKey) { c.confirmed.Delete(key) }

// requestTimeout is the API server's default timeout for one request.
const requestTimeout = time.Minute

// missedFinalizer reports whether a removed workload was bound while the API server was already deleting it. The API server reads
// the finalizers only at the start of a deletion, so it removes such an object despite the new finalizer.
//
// A workload that was bound for longer than one request can last must have disappeared in another way, for example through data
// loss in etcd. That is not a request to delete its copy. A recently bound workload can disappear that way too, so a copy that
// may hold data is left as an orphan.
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
	firstBinding := bound && b.Attempt == 1 && !b.Restored && !b.Left && !b.BelongsToOtherUID(obj)
	return firstBinding && justPlaced && !holdsData
}

// onDelete remembers a deletion that missed the finalizer. It leaves the cleanup to Reconcile, so that the cleanup runs after any
// delivery of the copy that is in progress.
func (r *Reconciler) onDelete(_ context.Context, e event.DeleteEvent, queue reconciler.Queue) {
	if e.DeleteStateUnknown || !missedFinalizer(r.Kind.Wrap(e.Object), r.Clock.Now()) {
		return
	}
	key := client.ObjectKeyFromObject(e.Object)
	// An existing entry is kept: until it is handled, no later workload of this name can get a copy.
	r.missedDeletions.LoadOrStore(key, e.Object)
	queue.Add(reconcile.Request{NamespacedName: key})
}

// finishMissedDeletion creates a Tombstone for the copy that the missed finalizer should have deleted.
func (r *Reconciler) finishMissedDeletion(ctx context.Context, key client.ObjectKey) error {
	stored, missed := r.missedDeletions.Load(key)
	if !missed {
		return nil
	}
	last := stored.(client.Object)
	switch withCRD, err := r.crd.deletedWithCRD(ctx, last); {
	case withCRD, apierrors.IsNotFound(err): // Deleting the CRD is not a request to delete copies.
	case err != nil:
		return err
	default:
		b, _ := binding.Of(last)
		if err := failover.CreateTombstone(ctx, r.client, r.Kind, key, b, "The workload was deleted while it was being placed"); err != nil {
			return err
		}
	}
	r.missedDeletions.Delete(key)
	return nil
}
