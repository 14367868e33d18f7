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

const tombstoneSeedIndex = "spec.seed"

// NewTombstone returns a Tombstone for the copy of a binding, without storing it.
func NewTombstone(kind workload.Kind, key client.ObjectKey, b binding.Binding) *seedbed.Tombstone {
	return &seedbed.Tombstone{
		ObjectMeta: metav1.ObjectMeta{Name: b.ID},
		Spec:       seedbed.TombstoneSpec{Seed: b.Seed, Kind: kind.Name(), Namespace: key.Namespace, Name: key.Name, References: b.AllReferences()},
	}
}

// CreateTombstone stores a Tombstone for the copy of a binding, unless one exists. cause is a sentence for the workload's owner.
func CreateTombstone(ctx context.Context, hub client.Writer, kind workload.Kind, key client.ObjectKey, b binding.Binding, cause string) error {
	tombstone := NewTombstone(kind, key, b)
	tombstone.Spec.Cause = cause
	return client.IgnoreAlreadyExists(hub.Create(ctx, tombstone))
}

// TombstoneRef returns the reference to the copy that a Tombstone names.
func TombstoneRef(tombstone *seedbed.Tombstone) transport.Ref {
	spec := &tombstone.Spec
	return transport.Ref{
		Kind: workload.KindNamed(spec.Kind), Key: client.ObjectKey{Namespace: spec.Namespace, Name: spec.Name},
		Binding: binding.Binding{Binding: seedbed.Binding{ID: tombstone.Name}, Seed: spec.Seed}, UnrecordedSince: tombstone.CreationTimestamp.Time,
	}
}

// IndexTombstones adds the cache index that TombstonedBindings needs.
func IndexTombstones(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &seedbed.Tombstone{}, tombstoneSeedIndex, func(obj client.Object) []string { return []string{obj.(*seedbed.Tombstone).Spec.Seed} })
}

// TombstonedBindings returns the ids of the bindings on a Seed that have a Tombstone.
func TombstonedBindings(ctx context.Context, cache client.Reader, seed string) (sets.Set[string], error) {
	tombstones, ids := &seedbed.TombstoneList{}, sets.New[string]()
	err := cache.List(ctx, tombstones, client.MatchingFields{tombstoneSeedIndex: seed}, client.UnsafeDisableDeepCopy)
	for i := range tombstones.Items {
		ids.Insert(tombstones.Items[i].Name)
	}
	return ids, err
}
