package reconciler

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WriteTracker remembers a reconciler's last write to each object until the cache shows that write. So the reconciler neither
// acts on an outdated object nor wastes a write on a conflict. The zero value is ready to use.
type WriteTracker struct {
	versions sync.Map // client.ObjectKey to resource version
}

// Record remembers the version of obj that the API server returned from a write.
func (w *WriteTracker) Record(obj client.Object) {
	w.versions.Store(client.ObjectKeyFromObject(obj), obj.GetResourceVersion())
}

// Forget removes the record of an object that will not be read again.
func (w *WriteTracker) Forget(key client.ObjectKey) { w.versions.Delete(key) }

// Get reads obj from the cache. It returns false if obj is gone, or is older than the last recorded write. In the second case,
// the write's watch event will trigger another reconcile.
func (w *WriteTracker) Get(ctx context.Context, cache client.Reader, key client.ObjectKey, obj client.Object) (bool, error) {
	err := cache.Get(ctx, key, obj)
	if apierrors.IsNotFound(err) {
		w.versions.Delete(key)
		return false, nil
	}
	if err != nil {
		return false, err
	}
	written, ok := w.versions.Load(key)
	if !ok {
		return true, nil
	}
	order, err := resourceversion.CompareResourceVersion(obj.GetResourceVersion(), written.(string))
	if err != nil || order < 0 {
		return false, err
	}
	w.versions.Delete(key)
	return true, nil
}

// Patch applies change to obj, and sends the difference with obj's resource version as a precondition. A merge patch replaces
// whole lists, so without the precondition it could drop another controller's finalizer.
func (w *WriteTracker) Patch(ctx context.Context, writer client.Writer, obj client.Object, change func()) error {
	return w.TryPatch(ctx, writer, obj, func() error { change(); return nil })
}

// TryPatch is like Patch, for a change that can fail. If the change fails, nothing is written.
func (w *WriteTracker) TryPatch(ctx context.Context, writer client.Writer, obj client.Object, change func() error) error {
	before := obj.DeepCopyObject().(client.Object)
	if err := change(); err != nil {
		return err
	}
	if err := writer.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	w.Record(obj)
	return nil
}

// UpdateStatus writes obj's status, with obj's resource version as a precondition.
func (w *WriteTracker) UpdateStatus(ctx context.Context, writer client.StatusClient, obj client.Object) error {
	if err := writer.Status().Update(ctx, obj); err != nil {
		return err
	}
	w.Record(obj)
	return nil
}
