package refsync

import (
	"context"
	"slices"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// awaitsRestore reports whether an object that the hub lacks may be one that has yet to be restored, and not one that was deleted.
// That is so if a copy from before a restore uses it, and the hub has not had the object since. The spoke may then hold all that is left of it.
func (s *Syncer) awaitsRestore(ctx context.Context, ref transport.Ref, name seedbed.Reference) (bool, error) {
	found, err := s.findWorkload(ctx, ref, name, func(w workload.Workload, b binding.Binding) bool {
		return b.MadeForAnother(w.Object()) || (b.Restored && !reference.Contains(b.Recovered, name))
	})
	if found == nil && err == nil {
		found, err = s.findOrphan(ctx, ref, name)
	}
	return found != nil, err
}

// Recovered returns the binding's list of that name, with each object added that the workload refers to and the hub now has.
func (s *Syncer) Recovered(ctx context.Context, namespace string, b binding.Binding) ([]seedbed.Reference, error) {
	if !b.Restored {
		return nil, nil
	}
	recovered := slices.Clone(b.Recovered)
	for _, name := range reference.Without(b.Needed(), recovered) {
		version, err := s.cachedVersion(ctx, namespace, name)
		if err != nil {
			return nil, err
		}
		if version != "" {
			recovered = reference.Add(recovered, seedbed.Reference{Kind: name.Kind, Name: name.Name})
		}
	}
	return recovered, nil
}
