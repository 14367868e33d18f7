package recovery

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const (
	// SettlePoll is how soon a workload that is not Settled is looked at again.
	SettlePoll = 100 * time.Millisecond
	// settleLimit is longer than it takes to find a Seed out of reach.
	settleLimit = 20 * time.Second
	// minSnapshotAge is less than it takes to restore etcd and start a hub, and more than a creationTimestamp is rounded down by.
	minSnapshotAge = 2 * time.Second
)

// rollback is what this process has found out about its etcd having been restored from a snapshot. Nothing on the
// hub shows that, so each Seed's copies are compared with the hub's objects once, when the Seed is first connected.
// A Seed may be lying, so what it shows stops nothing that runs on another.
type rollback struct {
	// inspections has a *sync.Mutex for each Seed.
	inspections sync.Map

	mu        sync.RWMutex
	started   time.Time
	inspected sets.Set[string]
	// proven has each Seed that has shown a rollback, with the first generation of the Seed whose drain was ordered since.
	proven map[string]int64
	// successors has the highest attempt found of each workload that has a later copy than the hub knows of.
	successors map[types.UID]int32
}

// Predates reports whether an object is older than this process's lead, and so may be from a snapshot.
func (s *Finder) Predates(obj client.Object) bool {
	s.rollback.mu.RLock()
	defer s.rollback.mu.RUnlock()
	return s.rollback.started.IsZero() || s.rollback.started.Sub(obj.GetCreationTimestamp().Time) >= minSnapshotAge
}

// Start implements manager.Runnable. It runs when this process becomes the leader.
func (s *Finder) Start(context.Context) error {
	s.rollback.mu.Lock()
	defer s.rollback.mu.Unlock()
	s.rollback.started = s.Clock.Now()
	return nil
}

// Settled reports whether every Seed that may show a later copy of the workload has been inspected.
// It does not wait for a Seed that was out of reach already, nor for long for any other.
func (s *Finder) Settled(obj client.Object) bool {
	if !s.Predates(obj) {
		return true
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.rollback.mu.RLock()
	defer s.rollback.mu.RUnlock()
	if !s.rollback.started.IsZero() && s.Clock.Since(s.rollback.started) > settleLimit {
		return true
	}
	for name, facts := range s.seeds {
		if facts.reachable && !s.rollback.inspected.Has(name) {
			return false
		}
	}
	return true
}

// Superseded reports whether some Seed has a copy of the workload that is later than its binding, or than its
// having none. Once a rollback is proven, a Seed that cannot be inspected may have one too, until an admin releases it.
func (s *Finder) Superseded(obj client.Object) bool {
	if !s.Predates(obj) {
		return false
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.rollback.mu.RLock()
	defer s.rollback.mu.RUnlock()
	if len(s.rollback.proven) == 0 {
		return false
	}
	for name, facts := range s.seeds {
		if facts.known && !facts.released && !s.rollback.inspected.Has(name) {
			return true
		}
	}
	b, _ := binding.Of(obj)
	return s.rollback.successors[obj.GetUID()] > b.Attempt
}

// Forget is for a Superseded workload whose binding now says so itself.
func (s *Finder) Forget(obj client.Object) {
	s.rollback.mu.Lock()
	defer s.rollback.mu.Unlock()
	delete(s.rollback.successors, obj.GetUID())
}

// Doubts reports whether the workload may be from a snapshot, as far as that Seed has shown. It is true until the Seed has been inspected.
func (s *Finder) Doubts(obj client.Object, seed string) bool {
	if !s.Predates(obj) {
		return false
	}
	s.rollback.mu.RLock()
	defer s.rollback.mu.RUnlock()
	_, proven := s.rollback.proven[seed]
	return proven || !s.rollback.inspected.Has(seed)
}

// Drain returns the Seed's drain, unless that is from a snapshot and has just been called off.
func (s *Finder) Drain(seed *seedbed.Seed) seedbed.DrainMode {
	s.rollback.mu.RLock()
	defer s.rollback.mu.RUnlock()
	if seed.Generation < s.rollback.proven[seed.Name] {
		return ""
	}
	return seed.Spec.Drain
}

func (s *Finder) inspected(seed string) bool {
	s.rollback.mu.RLock()
	defer s.rollback.mu.RUnlock()
	return s.rollback.inspected.Has(seed)
}

// Inspect compares a connected Seed's copies with the hub's workloads, unless this process has done so.
func (s *Finder) Inspect(ctx context.Context, seed string) error {
	if s.inspected(seed) {
		return nil
	}
	lock, _ := s.rollback.inspections.LoadOrStore(seed, &sync.Mutex{})
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	if s.inspected(seed) {
		return nil
	}
	found, err := s.compare(ctx, seed)
	if err != nil {
		return err
	}
	proven := map[string]int64{}
	for name := range found.concerned {
		log.FromContext(ctx).Info("The hub has gone back in time: a copy is ahead of its workload. This is treated as a restore", "seed", name)
		if proven[name], err = s.endDrain(ctx, name); err != nil {
			return err
		}
	}
	s.orphans.add(found.orphans)
	s.record(seed, proven, found)
	return nil
}

// comparison is how one Seed's copies differ from the hub's workloads.
type comparison struct {
	// concerned are the Seeds for which the copies prove a rollback.
	concerned sets.Set[string]
	// successors has the attempt of each copy that supersedes its workload's binding.
	successors map[types.UID]int32
	// orphans are the unfinished copies that were not made for the workload, if any, that has their name.
	orphans []orphan
}

func (s *Finder) compare(ctx context.Context, seed string) (comparison, error) {
	found := comparison{concerned: sets.New[string](), successors: map[types.UID]int32{}}
	err := EachCopy(ctx, s.Transport, s.Hub, seed, func(c, w workload.Workload) {
		obj, status := w.Object(), w.Status()
		held, valid := binding.OfCopy(c.Object(), seed)
		b, bound := binding.Of(obj)
		switch {
		case !valid, c.Object().GetDeletionTimestamp() != nil:
		case obj.GetUID() == "", held.ID != b.ID && held.Origin != Origin(obj):
			if !c.Finished() {
				found.orphans = append(found.orphans, orphan{seed: seed, bindingID: held.ID, copy: c})
			}
		case b.MadeForAnother(obj), b.Left:
		case bound && b.ID == held.ID:
			if b.Seed == seed && (Ahead(c, w, b) || ClaimedUnknown(c, w)) {
				found.concerned.Insert(seed)
			}
		case bound && held.Origin == b.Origin && held.Attempt > b.Attempt:
			found.successors[obj.GetUID()] = held.Attempt
			found.concerned.Insert(seed, b.Seed)
		case !bound && held.Origin == string(obj.GetUID()) && !status.Delivered():
			found.successors[obj.GetUID()] = held.Attempt
			found.concerned.Insert(seed)
		}
	})
	return found, err
}

// endDrain leaves a Seed cordoned, as a restore does: its drain may have been called off since the snapshot.
func (s *Finder) endDrain(ctx context.Context, name string) (generation int64, err error) {
	seed := &seedbed.Seed{}
	if err := s.Hub.Get(ctx, client.ObjectKey{Name: name}, seed); err != nil || seed.Spec.Drain == "" {
		return seed.Generation, client.IgnoreNotFound(err)
	}
	before := client.MergeFrom(seed.DeepCopy())
	seed.Spec.Drain, seed.Spec.Unschedulable = "", true
	err = s.Hub.Patch(ctx, seed, before)
	return seed.Generation, client.IgnoreNotFound(err)
}

func (s *Finder) record(seed string, proven map[string]int64, found comparison) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.rollback
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inspected == nil {
		r.inspected, r.proven, r.successors = sets.New[string](), map[string]int64{}, map[types.UID]int32{}
	}
	r.inspected.Insert(seed)
	for name, generation := range proven {
		r.proven[name] = max(r.proven[name], generation)
	}
	for uid, attempt := range found.successors {
		r.successors[uid] = max(r.successors[uid], attempt)
	}
	if len(r.proven)+len(found.orphans) > 0 {
		s.epoch++
		s.Changed.Publish(struct{}{})
	}
}

// EachCopy visits a Seed's copies, each with the hub's workload of its name or else an empty one. Neither may be modified.
// It reads the hub after the spoke, so that a workload is never older than its copy for lack of a fresh read.
func EachCopy(ctx context.Context, spokes transport.Transport, hub client.Reader, seed string, visit func(c, original workload.Workload)) error {
	for _, kind := range workload.Kinds() {
		copies, err := spokes.List(ctx, transport.Ref{Kind: kind, Binding: binding.Binding{Seed: seed}})
		if _, unserved := errors.AsType[*conditions.Cause](err); err != nil && !unserved {
			return err
		}
		for _, c := range copies {
			original := kind.New()
			if err := hub.Get(ctx, client.ObjectKeyFromObject(c.Object()), original.Object(), client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
				return err
			}
			visit(c, original)
		}
	}
	return nil
}
