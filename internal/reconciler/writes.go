package reconciler

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WriteTracker remembers a reconciler's last write to each object until its cache shows
// it, so that it neither acts on what it has already replaced nor wastes a write on
// a conflict. The zero value is ready.
type WriteTracker struct {
	versions sync.Map // client.ObjectKey to resource version
}

// Record notes obj as the API server returned it from a write.
func (w *WriteTracker) Record(obj client.Object) {
	w.versions.Store(client.ObjectKeyFromObject(obj), obj.GetResourceVersion())
}

// Forget drops an object that will not be read again.
func (w *WriteTracker) Forget(key client.ObjectKey) { w.versions.Delete(key) }

// Get reads obj from the cache. It returns false if obj is gone or older than the
// last recorded write; in that case the write's watch event is still to come.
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

// Patch applies change to obj, on the condition that obj is still current. Merge
// patches replace lists whole, so finalizers need the condition.
func (w *WriteTracker) Patch(ctx context.Context, writer client.Writer, obj client.Object, change func()) error {
	return w.TryPatch(ctx, writer, obj, func() error { change(); return nil })
}

// TryPatch is Patch for a change that can fail. If it does, nothing is written.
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

// UpdateStatus writes obj's status, on the condition that obj is still current.
func (w *WriteTracker) UpdateStatus(ctx context.Context, writer client.StatusClient, obj client.Object) error {
	if err := writer.Status().Update(ctx, obj); err != nil {
		return err
	}
	w.Record(obj)
	return nil
}
