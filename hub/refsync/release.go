package refsync

import (
	"context"
	"math/rand/v2"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// Outgrown reports whether a workload has no more use for what its binding lists as Former.
func Outgrown(w workload.Workload, b binding.Binding) bool {
	return workload.Admitted(w, b) && (w.Applied() || w.Finished())
}

// Release removes from the workload's Seed each of those objects that no other workload there uses.
func (s *Syncer) Release(ctx context.Context, ref transport.Ref, names []seedbed.Reference) error {
	for _, name := range names {
		// Asked twice, so that the lock is taken only for the last user.
		due, err := s.dueForRetraction(ctx, ref, name)
		if due {
			err = s.retractUnused(ctx, ref, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Syncer) retractUnused(ctx context.Context, ref transport.Ref, name seedbed.Reference) error {
	lock := s.lock(ref)
	lock.Lock()
	defer lock.Unlock()
	if due, err := s.dueForRetraction(ctx, ref, name); !due {
		return err
	}
	s.findings.Delete(keyOf(ref, name))
	if err := s.transport.Retract(ctx, ref, name); err != nil {
		return err
	}
	s.usage.retracted.Add(keyOf(ref, name), true, memory)
	return nil
}

// dueForRetraction reports whether the Seed may still hold the object, and nothing there uses it.
// It asks the last known user first, so that deleting many users of one object does not list them all each time.
func (s *Syncer) dueForRetraction(ctx context.Context, ref transport.Ref, name seedbed.Reference) (bool, error) {
	at := keyOf(ref, name)
	if _, done := s.usage.retracted.Get(at); done {
		return false, nil
	}
	if known, ok := s.usage.lastUser.Get(at); ok {
		if used, err := s.stillUses(ctx, ref, known.(user), name); used || err != nil {
			return false, err
		}
	}
	found, err := s.findWorkload(ctx, ref, name, func(w workload.Workload, b binding.Binding) bool { return uses(w, b, name) })
	if found == nil && err == nil {
		found, err = s.findOrphan(ctx, ref, name)
	}
	if found != nil {
		s.usage.lastUser.Add(at, *found, memory)
	}
	return found == nil && err == nil, err
}

// uses does not count workloads that are on their own way to Release, or the last two would each wait for the other.
func uses(w workload.Workload, b binding.Binding, name seedbed.Reference) bool {
	return w.Object().GetDeletionTimestamp() == nil && b.Next == nil &&
		(reference.Contains(b.Needed(), name) || (reference.Contains(b.Former, name) && !Outgrown(w, b)))
}

func (s *Syncer) stillUses(ctx context.Context, ref transport.Ref, u user, name seedbed.Reference) (bool, error) {
	w, b, err := s.original(ctx, u)
	if err != nil || (b.Seed == ref.Binding.Seed && uses(w, b, name)) {
		return err == nil, err
	}
	return s.orphanUses(ctx, ref, u, name)
}

// original returns the hub's workload of that kind and name, with its binding. Both are empty if there is none.
func (s *Syncer) original(ctx context.Context, u user) (workload.Workload, binding.Binding, error) {
	w := u.kind.New()
	err := s.workloads.Get(ctx, u.key, w.Object(), client.UnsafeDisableDeepCopy)
	b, _ := binding.Of(w.Object())
	return w, b, client.IgnoreNotFound(err)
}

// findWorkload returns a workload on the ref's Seed that refers to the object and matches, or nil. It picks
// one at random, so that in whatever order the users are deleted, the one that it picks lasts for half of them on average.
func (s *Syncer) findWorkload(ctx context.Context, ref transport.Ref, name seedbed.Reference, matches func(workload.Workload, binding.Binding) bool) (*user, error) {
	for _, kind := range workload.Kinds() {
		all, err := workload.Cached(ctx, s.workloads, kind, client.InNamespace(ref.Key.Namespace), workload.ReferringTo(name))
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

// findOrphan returns a copy, of any kind, that uses the object and that the hub has no record of, or nil.
// A spoke's word can only keep an object where it is.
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
	held, _ := binding.Of(c.Object())
	if held.ID == ref.Binding.ID || c.Object().GetDeletionTimestamp() != nil || !reference.Contains(held.Needed(), name) {
		return false, nil
	}
	_, b, err := s.original(ctx, u)
	return err == nil && b.ID != held.ID, err
}
