package notify

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OnChange calls changed for each cached object of obj's kind, and again whenever such an object is added, changed or deleted.
// It does not wait for the cache to sync. The result reports whether the initial list has been handled. changed must not modify
// the objects.
func OnChange[T client.Object](ctx context.Context, informers cache.Informers, obj T, changed func(obj T, gone bool)) (toolscache.InformerSynced, error) {
	return listen(ctx, informers, obj, true, changed)
}

// OnLaterChange is like OnChange, but skips the objects of the cache's initial list.
func OnLaterChange[T client.Object](ctx context.Context, informers cache.Informers, obj T, changed func(obj T, gone bool)) error {
	_, err := listen(ctx, informers, obj, false, changed)
	return err
}

func listen[T client.Object](ctx context.Context, informers cache.Informers, obj T, present bool, changed func(obj T, gone bool)) (toolscache.InformerSynced, error) {
	informer, err := informers.GetInformer(ctx, obj, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watch %T: %w", obj, err)
	}
	handle := func(item any, gone bool) {
		if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
			item = tombstone.Obj
		}
		if obj, ok := item.(T); ok {
			changed(obj, gone)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(item any, first bool) {
			if present || !first {
				handle(item, false)
			}
		},
		UpdateFunc: func(old, item any) {
			if old.(T).GetUID() != item.(T).GetUID() { // The object was deleted and created again while the watch was down.
				handle(old, true)
			}
			handle(item, false)
		},
		DeleteFunc: func(item any) { handle(item, true) },
	})
	if err != nil {
		return nil, fmt.Errorf("watch %T: %w", obj, err)
	}
	return registration.HasSynced, nil
}
