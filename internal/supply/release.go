package supply

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/reference"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Outgrown reports whether a workload has no more use for what its binding lists as Former.
func Outgrown(w workload.Workload, b binding.Binding) bool {
	return workload.Admitted(w, b) && (w.Applied() || w.Finished())
}

// Release removes from the workload's Seed each of those objects that no other workload there uses.
func (s *Supplier) Release(ctx context.Context, ref transport.Ref, names []seedbed.Reference) error {
	for _, name := range names {
		// Asked twice, so that the Seed is locked only for the last user.
		used, err := s.used(ctx, ref, name)
		if err == nil && !used {
			err = s.retractUnused(ctx, ref, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Supplier) retractUnused(ctx context.Context, ref transport.Ref, name seedbed.Reference) error {
	lock := s.lock(ref.Binding.Seed)
	lock.Lock()
	defer lock.Unlock()
	if used, err := s.used(ctx, ref, name); used || err != nil {
		return err
	}
	s.findings.Delete(keyOf(ref, name))
	return s.transport.Retract(ctx, ref, name)
}

// used does not count workloads that are on their own way to Release, or the last two would each wait for the other.
func (s *Supplier) used(ctx context.Context, ref transport.Ref, name seedbed.Reference) (bool, error) {
	for _, kind := range workload.Kinds() {
		users, err := workload.Cached(ctx, s.workloads, kind, client.InNamespace(ref.Key.Namespace), workload.ReferringTo(name))
		if err != nil {
			return false, err
		}
		for _, w := range users {
			b, _ := binding.Of(w.Object())
			if b.Seed == ref.Binding.Seed && w.Object().GetDeletionTimestamp() == nil && b.Next == nil &&
				(reference.Contains(b.Needed(), name) || (reference.Contains(b.Former, name) && !Outgrown(w, b))) {
				return true, nil
			}
		}
	}
	return s.usedByOrphan(ctx, ref, name)
}

// usedByOrphan looks at copies that the hub has no record of. Their word can only keep an object where it is.
func (s *Supplier) usedByOrphan(ctx context.Context, ref transport.Ref, name seedbed.Reference) (bool, error) {
	copies, err := s.transport.Neighbours(ctx, ref)
	if err != nil {
		return false, err
	}
	for _, c := range copies {
		held, _ := binding.Of(c.Object())
		if held.ID == ref.Binding.ID || c.Object().GetDeletionTimestamp() != nil || !reference.Contains(held.Needed(), name) {
			continue
		}
		original := ref.Kind.New().Object()
		if err := s.workloads.Get(ctx, client.ObjectKeyFromObject(c.Object()), original); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		if b, _ := binding.Of(original); b.ID != held.ID {
			return true, nil
		}
	}
	return false, nil
}
