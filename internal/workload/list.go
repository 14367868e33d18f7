package workload

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OnChange calls changed for each object of the kind that is in the cache, or later
// enters it, changes or leaves. It does not wait for the cache. The result reports
// whether the first list has been handled. The objects must not be modified.
func OnChange(ctx context.Context, informers cache.Informers, kind Kind, changed func(w Workload, gone bool)) (toolscache.InformerSynced, error) {
	informer, err := informers.GetInformer(ctx, kind.New().Object(), cache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", kind.Name(), err)
	}
	handle := func(item any, gone bool) {
		if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
			item = tombstone.Obj
		}
		if obj, ok := item.(client.Object); ok {
			changed(kind.Wrap(obj), gone)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { handle(item, false) },
		UpdateFunc: func(_, item any) { handle(item, false) },
		DeleteFunc: func(item any) { handle(item, true) },
	})
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", kind.Name(), err)
	}
	return registration.HasSynced, nil
}

// Each calls visit for every workload of the kind on an API server, a page at a time.
func Each(ctx context.Context, live client.Reader, kind Kind, visit func(Workload), options ...client.ListOption) error {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		list := kind.NewList()
		return list, live.List(ctx, list, append([]client.ListOption{client.Limit(page.Limit), client.Continue(page.Continue)}, options...)...)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(kind.Wrap(item.(client.Object)))
		return nil
	})
}
