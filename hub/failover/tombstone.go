// Package tombstone records copies that are to be removed, whatever becomes of their workloads.
package failover

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const bySeed = "spec.seed"

// For returns the Tombstone of a binding's copy.
func For(kind workload.Kind, key client.ObjectKey, b binding.Binding) *seedbed.Tombstone {
	return &seedbed.Tombstone{
		ObjectMeta: metav1.ObjectMeta{Name: b.ID},
		Spec:       seedbed.TombstoneSpec{Seed: b.Seed, Kind: kind.Name(), Namespace: key.Namespace, Name: key.Name, References: b.Held()},
	}
}

// CreateTombstone stores one, unless it is stored. The cause is a sentence for the workload's owner.
func CreateTombstone(ctx context.Context, hub client.Writer, kind workload.Kind, key client.ObjectKey, b binding.Binding, cause string) error {
	stone := For(kind, key, b)
	stone.Spec.Cause = cause
	return client.IgnoreAlreadyExists(hub.Create(ctx, stone))
}

// TombstoneRef names a Tombstone's copy.
func TombstoneRef(stone *seedbed.Tombstone) transport.Ref {
	spec := &stone.Spec
	return transport.Ref{
		Kind: workload.KindNamed(spec.Kind), Key: client.ObjectKey{Namespace: spec.Namespace, Name: spec.Name},
		Binding: binding.Binding{Binding: seedbed.Binding{ID: stone.Name}, Seed: spec.Seed}, UnrecordedSince: stone.CreationTimestamp.Time, Leaving: true,
	}
}

// IndexTombstones prepares the hub's cache for On.
func IndexTombstones(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &seedbed.Tombstone{}, bySeed, func(obj client.Object) []string { return []string{obj.(*seedbed.Tombstone).Spec.Seed} })
}

// On returns the ids of the bindings on a Seed that have one.
func On(ctx context.Context, cache client.Reader, seed string) (sets.Set[string], error) {
	stones, ids := &seedbed.TombstoneList{}, sets.New[string]()
	err := cache.List(ctx, stones, client.MatchingFields{bySeed: seed}, client.UnsafeDisableDeepCopy)
	for i := range stones.Items {
		ids.Insert(stones.Items[i].Name)
	}
	return ids, err
}
