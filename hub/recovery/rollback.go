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
	// InspectionPollInterval is how soon a workload is reconciled again while InspectionDone is false.
	InspectionPollInterval = 100 * time.Millisecond
	// inspectionTimeout limits the wait for the inspection of Seeds. It is longer than it takes to detect an unreachable Seed.
	inspectionTimeout = 20 * time.Second
	// minSnapshotAge is the minimum age, when the hub starts, of an object from an etcd snapshot. It is shorter than it takes to
	// restore etcd and start a hub, and longer than the rounding error of a creationTimestamp.
	minSnapshotAge = 2 * time.Second
	// rollbackQuorum is how many Seeds must each show a rollback before the hub assumes it for all Seeds. One spoke may lie.
	rollbackQuorum = 2
	// quorumTimeout limits the wait for that quorum, counted from the first inspection, so that a hung spoke holds up no pool.
	quorumTimeout = 2 * time.Second
)

// rollbackState holds what this process has learned about a rollback of the hub's etcd. Nothing on the hub reveals a rollback, so
// each Seed is inspected once, when it first connects: its copies are compared with the hub's workloads. A spoke may lie, so
// evidence from only one Seed never stops a workload that runs on another Seed.
type rollbackState struct {
	// inspections maps a Seed's name to the *sync.Mutex that serializes its inspections.
	inspections sync.Map

	mu        sync.RWMutex
	started   time.Time
	inspected sets.Set[string]
	// firstInspection is when the first Seed was inspected.
	firstInspection time.Time
	// witnesses counts the Seeds whose own copies have shown a rollback.
	witnesses int
	// proven has an entry for each Seed that is affected by a detected rollback. The value is the first generation of the Seed
	// whose spec.drain cannot come from the snapshot.
	proven map[string]int64
	// successors has the highest attempt that was found for each workload with a newer copy than the hub has a record of.
	successors map[types.UID]int32
}

// predatesLeadership reports whether an object was created before this process became the leader, and so may
// come from an etcd snapshot.
func (f *Finder) predatesLeadership(obj client.Object) bool {
	f.rollback.mu.RLock()
	defer f.rollback.mu.RUnlock()
	return f.rollback.started.IsZero() || f.rollback.started.Sub(obj.GetCreationTimestamp().Time) >= minSnapshotAge
}

// Start implements manager.Runnable. It runs when this process becomes the leader.
func (f *Finder) Start(context.Context) error {
	f.rollback.mu.Lock()
	defer f.rollback.mu.Unlock()
	f.rollback.started = f.Clock.Now()
	return nil
}

// InspectionDone reports whether every Seed that may have a newer copy of the workload has been inspected. It ignores Seeds that
// are known to be unreachable, and stops waiting for the others after inspectionTimeout.
func (f *Finder) InspectionDone(obj client.Object) bool {
	if !f.predatesLeadership(obj) {
		return true
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.rollback.mu.RLock()
	defer f.rollback.mu.RUnlock()
	if !f.rollback.started.IsZero() && f.Clock.Since(f.rollback.started) > inspectionTimeout {
		return true
	}
	for name, facts := range f.seeds {
		if facts.reachable && !f.rollback.inspected.Has(name) {
			return false
		}
	}
	return true
}

// Superseded reports whether a Seed has a copy of the workload that is newer than the workload's binding, or has any copy of
// an unbound workload. Once a rollback is detected, a Seed that cannot be inspected is assumed to have such a copy, until an
// admin releases that Seed.
func (f *Finder) Superseded(obj client.Object) bool {
	if !f.predatesLeadership(obj) {
		return false
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.rollback.mu.RLock()
	defer f.rollback.mu.RUnlock()
	if len(f.rollback.proven) == 0 {
		return false
	}
	for name, facts := range f.seeds {
		if facts.known && !facts.released && !f.rollback.inspected.Has(name) {
			return true
		}
	}
	b, _ := binding.Of(obj)
	return f.rollback.successors[obj.GetUID()] > b.Attempt
}

// ForgetSuperseded drops the record of a superseded workload, once the workload's binding records the rollback.
func (f *Finder) ForgetSuperseded(obj client.Object) {
	f.rollback.mu.Lock()
	defer f.rollback.mu.Unlock()
	delete(f.rollback.successors, obj.GetUID())
}

// MayBeRolledBack reports whether a workload on the given Seed may come from an etcd snapshot. For an object that is older than this
// leader, it is true until the Seed has been inspected, and stays true if that Seed, or a quorum of Seeds, shows a rollback.
// The quorum covers a pool member whose claim had not reached its spoke yet, so that its own Seed shows nothing.
func (f *Finder) MayBeRolledBack(obj client.Object, seed string) bool {
	if !f.predatesLeadership(obj) {
		return false
	}
	f.rollback.mu.RLock()
	defer f.rollback.mu.RUnlock()
	_, proven := f.rollback.proven[seed]
	return proven || f.rollback.witnesses >= rollbackQuorum || !f.rollback.inspected.Has(seed)
}

// AwaitsQuorum reports whether Seeds that are about to be inspected could still show that the object comes from an etcd snapshot.
func (f *Finder) AwaitsQuorum(obj client.Object) bool {
	f.rollback.mu.RLock()
	first := f.rollback.firstInspection
	f.rollback.mu.RUnlock()
	return !f.InspectionDone(obj) && (first.IsZero() || f.Clock.Since(first) < quorumTimeout)
}

// EffectiveDrain returns the Seed's drain mode. It ignores a drain that came from an etcd snapshot, and whose cancellation
// the cache does not show yet.
func (f *Finder) EffectiveDrain(seed *seedbed.Seed) seedbed.DrainMode {
	f.rollback.mu.RLock()
	defer f.rollback.mu.RUnlock()
	if seed.Generation < f.rollback.proven[seed.Name] {
		return ""
	}
	return seed.Spec.Drain
}

func (f *Finder) inspected(seed string) bool {
	f.rollback.mu.RLock()
	defer f.rollback.mu.RUnlock()
	return f.rollback.inspected.Has(seed)
}

// Inspect compares a connected Seed's copies with the hub's workloads, to detect a rollback and to find orphans. Each Seed is
// inspected only once per process.
func (f *Finder) Inspect(ctx context.Context, seed string) error {
	if f.inspected(seed) {
		return nil
	}
	lock, _ := f.rollback.inspections.LoadOrStore(seed, &sync.Mutex{})
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	if f.inspected(seed) {
		return nil
	}
	found, err := f.compare(ctx, seed)
	if err != nil {
		return err
	}
	proven := map[string]int64{}
	for name := range found.rolledBackSeeds {
		log.FromContext(ctx).Info("Detected a rollback of the hub's etcd: a copy is newer than its workload. The hub treats this as a restore", "seed", name)
		if proven[name], err = f.cancelDrain(ctx, name); err != nil {
			return err
		}
	}
	f.orphans.add(found.orphans)
	f.recordInspection(seed, proven, found)
	return nil
}

// comparison describes how one Seed's copies differ from the hub's workloads.
type comparison struct {
	// rolledBackSeeds names the Seeds for which the copies prove a rollback.
	rolledBackSeeds sets.Set[string]
	// successors has the attempt of each copy that supersedes its workload's binding.
	successors map[types.UID]int32
	// orphans lists the unfinished copies that have no workload of their name on the hub, or that belong to an earlier workload.
	orphans []orphan
}

func (f *Finder) compare(ctx context.Context, seed string) (comparison, error) {
	found := comparison{rolledBackSeeds: sets.New[string](), successors: map[types.UID]int32{}}
	err := EachCopy(ctx, f.Transport, f.Hub, seed, func(c, w workload.Workload) {
		obj, status := w.Object(), w.Status()
		copyBinding, valid := binding.OfCopy(c.Object(), seed)
		b, bound := binding.Of(obj)
		switch {
		case !valid:
		// This includes a copy that is being deleted, because its Pod may still run.
		case !bound && obj.GetUID() != "" && copyBinding.Origin == string(obj.GetUID()) && !MarkedAsRestored(obj) && !status.Delivered():
			found.successors[obj.GetUID()] = copyBinding.Attempt
			found.rolledBackSeeds.Insert(seed)
		case c.Object().GetDeletionTimestamp() != nil:
		case obj.GetUID() == "", copyBinding.ID != b.ID && copyBinding.Origin != Origin(obj):
			if !c.Finished() {
				found.orphans = append(found.orphans, orphan{seed: seed, bindingID: copyBinding.ID, copy: c})
			}
		case b.BelongsToOtherUID(obj), b.Left:
		case bound && b.ID == copyBinding.ID:
			if b.Seed == seed && (CopyIsAhead(c, w, b) || ClaimedOnlyOnSpoke(c, w)) {
				found.rolledBackSeeds.Insert(seed)
			}
		case bound && copyBinding.Origin == b.Origin && copyBinding.Attempt > b.Attempt:
			found.successors[obj.GetUID()] = copyBinding.Attempt
			found.rolledBackSeeds.Insert(seed, b.Seed)
		}
	})
	return found, err
}

// cancelDrain replaces a Seed's drain with a cordon, as a restore does, because an admin may have canceled the drain after the
// snapshot was taken. It returns the Seed's resulting generation.
func (f *Finder) cancelDrain(ctx context.Context, name string) (generation int64, err error) {
	seed := &seedbed.Seed{}
	if err := f.Hub.Get(ctx, client.ObjectKey{Name: name}, seed); err != nil || seed.Spec.Drain == "" {
		return seed.Generation, client.IgnoreNotFound(err)
	}
	before := client.MergeFrom(seed.DeepCopy())
	seed.Spec.Drain, seed.Spec.Unschedulable = "", true
	err = f.Hub.Patch(ctx, seed, before)
	return seed.Generation, client.IgnoreNotFound(err)
}

func (f *Finder) recordInspection(seed string, proven map[string]int64, found comparison) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &f.rollback
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inspected == nil {
		r.inspected, r.proven, r.successors = sets.New[string](), map[string]int64{}, map[types.UID]int32{}
		r.firstInspection = f.Clock.Now()
	}
	r.inspected.Insert(seed)
	if len(proven) > 0 {
		r.witnesses++
		if r.witnesses == rollbackQuorum {
			f.RollbackConfirmed.Publish(struct{}{})
		}
	}
	for name, generation := range proven {
		r.proven[name] = max(r.proven[name], generation)
	}
	for uid, attempt := range found.successors {
		r.successors[uid] = max(r.successors[uid], attempt)
	}
	if len(r.proven)+len(found.orphans) > 0 {
		f.epoch++
		f.Changed.Publish(struct{}{})
	}
}

// EachCopy calls visit for each copy on a Seed, with the hub's workload of the same name, or an empty workload if there is
// none. visit must not modify either. The hub is read after the spoke, so that the order of the reads never makes a workload
// look older than its copy.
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
