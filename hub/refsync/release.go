package refsync

import (
	"context"
	"math/rand/v2"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// FormerUnused reports whether a workload no longer needs the references that its binding lists as Former.
func FormerUnused(w workload.Workload, b binding.Binding) bool {
	return workload.Admitted(w, b) && (w.RolledOut() || w.Finished())
}

// Release deletes the given references from the workload's Seed, except for the references that another workload there uses.
func (s *Syncer) Release(ctx context.Context, ref transport.Ref, names []seedbed.Reference) error {
	for _, name := range names {
		// deleteIfUnused repeats this check under the lock. Checking here first means that only the last user takes the lock.
		unused, err := s.shouldDelete(ctx, ref, name)
		if unused {
			err = s.deleteIfUnused(ctx, ref, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Syncer) deleteIfUnused(ctx context.Context, ref transport.Ref, name seedbed.Reference) error {
	lock := s.lock(ref)
	lock.Lock()
	defer lock.Unlock()
	if unused, err := s.shouldDelete(ctx, ref, name); !unused {
		return err
	}
	s.results.Delete(keyOf(ref, name))
	if err := s.transport.DeleteReference(ctx, ref, name); err != nil {
		return err
	}
	s.usage.deleted.Add(keyOf(ref, name), true, usageTTL)
	return nil
}

// shouldDelete reports whether the Seed may still have the object, and nothing there uses it. It checks the last known user
// first, so that deleting many users of one object does not list all of them each time.
func (s *Syncer) shouldDelete(ctx context.Context, ref transport.Ref, name seedbed.Reference) (bool, error) {
	objectKey := keyOf(ref, name)
	if _, done := s.usage.deleted.Get(objectKey); done {
		return false, nil
	}
	if known, ok := s.usage.lastUser.Get(objectKey); ok {
		if used, err := s.stillUses(ctx, ref, known.(user), name); used || err != nil {
			return false, err
		}
	}
	found, err := s.findWorkload(ctx, ref, name, func(w workload.Workload, b binding.Binding) bool { return uses(w, b, name) })
	if found == nil && err == nil {
		found, err = s.findOrphan(ctx, ref, name)
	}
	if found != nil {
		s.usage.lastUser.Add(objectKey, *found, usageTTL)
	}
	return found == nil && err == nil, err
}

// uses reports whether a workload needs the reference. A workload that is being deleted or moved does not count. Otherwise the
// last two users could each leave the deletion to the other.
func uses(w workload.Workload, b binding.Binding, name seedbed.Reference) bool {
	return w.Object().GetDeletionTimestamp() == nil && b.Next == nil &&
		(reference.Contains(b.NeededReferences(), name) || (reference.Contains(b.Former, name) && !FormerUnused(w, b)))
}

func (s *Syncer) stillUses(ctx context.Context, ref transport.Ref, u user, name seedbed.Reference) (bool, error) {
	w, b, err := s.hubWorkload(ctx, u)
	if err != nil || (b.Seed == ref.Binding.Seed && uses(w, b, name)) {
		return err == nil, err
	}
	return s.orphanUses(ctx, ref, u, name)
}

// hubWorkload returns the hub's workload for a user, and its binding. Both are empty if the workload does not exist.
func (s *Syncer) hubWorkload(ctx context.Context, u user) (workload.Workload, binding.Binding, error) {
	w := u.kind.New()
	err := s.workloads.Get(ctx, u.key, w.Object(), client.UnsafeDisableDeepCopy)
	b, _ := binding.Of(w.Object())
	return w, b, client.IgnoreNotFound(err)
}

// findWorkload returns a workload on ref's Seed that refers to the object and matches, or nil. It chooses at random, so that the
// chosen workload outlasts half of the users on average, in whatever order they are deleted.
func (s *Syncer) findWorkload(ctx context.Context, ref transport.Ref, name seedbed.Reference, matches func(workload.Workload, binding.Binding) bool) (*user, error) {
	for _, kind := range workload.Kinds() {
		all, err := workload.ListCached(ctx, s.workloads, kind, client.InNamespace(ref.Key.Namespace), workload.ReferringTo(name))
		if err != nil {
			return nil, err
		}
		for _, i := range rand.Perm(len(all)) {
			if b, _ := binding.Of(all[i].Object()); b.Seed == ref.Binding.Seed && matches(all[i], b) {
				return &user{kind: kind, key: client.ObjectKeyFromObject(all[i].Object())}, nil
			}
		}
	}
	return nil, nil
}

// findOrphan returns an orphaned copy of any kind that uses the object, or nil. It is safe to trust the spoke here, because its
// answer can only keep an object that the spoke already has.
func (s *Syncer) findOrphan(ctx context.Context, ref transport.Ref, name seedbed.Reference) (*user, error) {
	copies, err := s.usage.copiesUsing(ctx, s.transport, ref, name)
	if err != nil {
		return nil, err
	}
	for _, i := range rand.Perm(len(copies)) {
		if used, err := s.orphanUses(ctx, ref, copies[i], name); err != nil {
			return nil, err
		} else if used {
			return &copies[i], nil
		}
	}
	return nil, nil
}

func (s *Syncer) orphanUses(ctx context.Context, ref transport.Ref, u user, name seedbed.Reference) (bool, error) {
	c, err := s.transport.GetByName(ctx, transport.Ref{Kind: u.kind, Key: u.key, Binding: binding.Binding{Seed: ref.Binding.Seed}})
	if c == nil || err != nil {
		return false, ignoreUnserved(err)
	}
	copyBinding, _ := binding.Of(c.Object())
	if copyBinding.ID == ref.Binding.ID || c.Object().GetDeletionTimestamp() != nil || !reference.Contains(copyBinding.NeededReferences(), name) {
		return false, nil
	}
	_, b, err := s.hubWorkload(ctx, u)
	return err == nil && b.ID != copyBinding.ID, err
}

// awaitsRestore reports whether an object that is missing on the hub may still be restored, as opposed to having been deleted.
// That is the case if a copy from before a restore uses the object, and the hub has not had the object since. The spoke may then
// have the only remaining instance.
func (s *Syncer) awaitsRestore(ctx context.Context, ref transport.Ref, name seedbed.Reference) (bool, error) {
	found, err := s.findWorkload(ctx, ref, name, func(w workload.Workload, b binding.Binding) bool {
		return b.BelongsToOtherUID(w.Object()) || (b.Restored && !reference.Contains(b.Recovered, name))
	})
	if found == nil && err == nil {
		found, err = s.findOrphan(ctx, ref, name)
	}
	return found != nil, err
}

// Recovered returns b.Recovered, extended by each of the workload's references that now exists on the hub.
func (s *Syncer) Recovered(ctx context.Context, namespace string, b binding.Binding) ([]seedbed.Reference, error) {
	if !b.Restored {
		return nil, nil
	}
	recovered := slices.Clone(b.Recovered)
	for _, name := range reference.Without(b.NeededReferences(), recovered) {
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
