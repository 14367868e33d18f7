package workload

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// IndexName is the name of the only cache index of workloads. The index serves several selectors, and the keys of each selector
// have their own prefix.
const IndexName = "binding"

// NoSeed is used in place of a Seed's name for a workload that has no binding.
const NoSeed = ""

// OnSeed selects the workloads that are bound to a Seed.
func OnSeed(seed string) client.MatchingFields {
	return client.MatchingFields{IndexName: "seed:" + seed}
}

// Waiting selects the workloads that are waiting for placement: those that have no Seed, that were just restored, or that have a
// spec change or a move which is blocked.
func Waiting() client.MatchingFields { return client.MatchingFields{IndexName: "waiting"} }

// UsingTemplateRevision selects the workloads that were admitted with the named template revision.
func UsingTemplateRevision(name string) client.MatchingFields {
	return client.MatchingFields{IndexName: "template:" + name}
}

// ReferringTo selects the workloads whose admitted spec, or an earlier spec that may still run, refers to an object.
func ReferringTo(ref seedbed.Reference) client.MatchingFields {
	return client.MatchingFields{IndexName: "reference:" + reference.String(ref)}
}

// AddIndex adds the index to the hub's cache. OnSeed and the other selectors need it.
func AddIndex(ctx context.Context, indexer client.FieldIndexer, kind Kind) error {
	return indexer.IndexField(ctx, kind.New().Object(), IndexName, IndexKeys(kind))
}

// IndexKeys returns the function that computes a workload's keys in the index.
func IndexKeys(kind Kind) client.IndexerFunc {
	return func(obj client.Object) []string {
		b, bound := binding.Of(obj)
		if !bound {
			return []string{Waiting()[IndexName]}
		}
		keys := []string{OnSeed(b.Seed)[IndexName]}
		status := kind.Wrap(obj).Status()
		if b.BelongsToOtherUID(obj) || status.Condition(seedbed.WorkloadAdmitted) != nil || status.Condition(seedbed.WorkloadMovable) != nil {
			keys = append(keys, Waiting()[IndexName])
		}
		if b.Template != "" {
			keys = append(keys, UsingTemplateRevision(b.Template)[IndexName])
		}
		for _, ref := range append(b.AllReferences(), seedbed.Reference{Kind: reference.ServiceAccount, Name: b.Account}) {
			keys = append(keys, ReferringTo(ref)[IndexName])
		}
		return keys
	}
}

// ListCached lists the workloads of a kind in a cache. The results are the cache's own objects, and must not be modified.
func ListCached(ctx context.Context, cache client.Reader, kind Kind, options ...client.ListOption) ([]Workload, error) {
	list := kind.NewList()
	if err := cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, fmt.Errorf("list %s workloads: %w", kind.Name(), err)
	}
	var found []Workload
	err := meta.EachListItem(list, func(item runtime.Object) error {
		found = append(found, kind.Wrap(item.(client.Object)))
		return nil
	})
	return found, err
}

// ReconcileRequests returns a reconcile request for each workload that ListCached returns. It logs a failed list, because an event
// handler cannot return an error.
func ReconcileRequests(ctx context.Context, cache client.Reader, kind Kind, options ...client.ListOption) []reconcile.Request {
	found, err := ListCached(ctx, cache, kind, options...)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the workloads to enqueue", "kind", kind.Name())
	}
	requests := make([]reconcile.Request, len(found))
	for i, w := range found {
		requests[i].NamespacedName = client.ObjectKeyFromObject(w.Object())
	}
	return requests
}

// OnChange calls changed whenever a workload of the kind is added to the cache, updated or deleted. See notify.OnChange.
func OnChange(ctx context.Context, informers cache.Informers, kind Kind, changed func(w Workload, gone bool)) (toolscache.InformerSynced, error) {
	return notify.OnChange(ctx, informers, kind.New().Object(), func(obj client.Object, gone bool) { changed(kind.Wrap(obj), gone) })
}

// ForEach calls visit for every workload of the kind on an API server. It lists the workloads one page at a time.
func ForEach(ctx context.Context, live client.Reader, kind Kind, visit func(Workload), options ...client.ListOption) error {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		list := kind.NewList()
		return list, live.List(ctx, list, append([]client.ListOption{client.Limit(page.Limit), client.Continue(page.Continue)}, options...)...)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(kind.Wrap(item.(client.Object)))
		return nil
	})
}
