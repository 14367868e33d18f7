package workload

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/notify"
)

// OnChange is notify.OnChange for the workloads of a kind.
func OnChange(ctx context.Context, informers cache.Informers, kind Kind, changed func(w Workload, gone bool)) (toolscache.InformerSynced, error) {
	return notify.OnChange(ctx, informers, kind.New().Object(), func(obj client.Object, gone bool) { changed(kind.Wrap(obj), gone) })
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
