package workload

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// IndexName is that of the one index, which holds several facts about a workload, each with a prefix of its own.
const IndexName = "binding"

// Unbound stands for the Seed of a workload that has none.
const Unbound = ""

// OnSeed selects the workloads that are bound to a Seed.
func OnSeed(seed string) client.MatchingFields {
	return client.MatchingFields{IndexName: "seed:" + seed}
}

// Waiting selects the workloads that have no Seed, were just restored, or have a change or a move that is held back.
func Waiting() client.MatchingFields { return client.MatchingFields{IndexName: "waiting"} }

// FromSnapshot selects the workloads that were admitted with that snapshot of a template.
func FromSnapshot(name string) client.MatchingFields {
	return client.MatchingFields{IndexName: "snapshot:" + name}
}

// ReferringTo selects the workloads that have, or had, a use for an object.
func ReferringTo(ref seedbed.Reference) client.MatchingFields {
	return client.MatchingFields{IndexName: "reference:" + reference.String(ref)}
}

// Index prepares the hub's cache for those selectors.
func Index(ctx context.Context, indexer client.FieldIndexer, kind Kind) error {
	return indexer.IndexField(ctx, kind.New().Object(), IndexName, IndexKeys(kind))
}

// IndexKeys returns the function that fills the index.
func IndexKeys(kind Kind) client.IndexerFunc {
	return func(obj client.Object) []string {
		b, bound := binding.Of(obj)
		if !bound {
			return []string{Waiting()[IndexName]}
		}
		keys := []string{OnSeed(b.Seed)[IndexName]}
		if status := kind.Wrap(obj).Status(); b.MadeForAnother(obj) || status.Condition(seedbed.WorkloadAdmitted) != nil || status.Condition(seedbed.WorkloadMovable) != nil {
			keys = append(keys, Waiting()[IndexName])
		}
		if b.Template != "" {
			keys = append(keys, FromSnapshot(b.Template)[IndexName])
		}
		for _, ref := range append(b.Held(), seedbed.Reference{Kind: reference.ServiceAccount, Name: b.Account}) {
			keys = append(keys, ReferringTo(ref)[IndexName])
		}
		return keys
	}
}

// Cached lists the workloads of a kind in a cache. They must not be modified.
func Cached(ctx context.Context, cache client.Reader, kind Kind, options ...client.ListOption) ([]Workload, error) {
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

// Requests names the workloads that Cached lists.
func Requests(ctx context.Context, cache client.Reader, kind Kind, options ...client.ListOption) ([]reconcile.Request, error) {
	found, err := Cached(ctx, cache, kind, options...)
	requests := make([]reconcile.Request, len(found))
	for i, w := range found {
		requests[i].NamespacedName = client.ObjectKeyFromObject(w.Object())
	}
	return requests, err
}
