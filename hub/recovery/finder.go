package recovery

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// restoreWindow is how long after a hub has inherited a spoke another tool may still be restoring the hub's
// objects. Workloads that are applied from Git have no binding and no restore mark, so only their creation time
// distinguishes them from new workloads.
const restoreWindow = 10 * time.Minute

// Finder determines whether a workload may have been restored, and finds its copies.
type Finder struct {
	// Changed is published when a waiting workload may be able to proceed.
	Changed notify.Topic[struct{}]
	// RollbackConfirmed is published once, when MayBeRolledBack becomes true on every Seed.
	RollbackConfirmed notify.Topic[struct{}]
	// Hub reads from the hub's cache.
	Hub       client.Client
	Transport transport.Transport
	Clock     clock.PassiveClock

	rollback rollbackState
	orphans  orphanIndex

	mu    sync.RWMutex
	seeds map[string]seedFacts
	epoch uint64
	// windowEnd is the end of the restoreWindow. It is zero unless a tool other than "seedbed restore" has restored this hub.
	windowEnd time.Time
	// awaitingSeed means that a Seed which such a tool restored has not been reached yet.
	awaitingSeed bool
	// restoreEnd is when new workloads stop waiting for the Seeds that "seedbed restore" created. It is zero if this
	// process has seen no such Seed.
	restoreEnd time.Time
}

// seedFacts holds the parts of a Seed that recovery depends on.
type seedFacts struct {
	created, inherited time.Time
	// known means that this hub or an earlier hub has reached the Seed. awaited means that another tool restored the Seed, and
	// that it has been neither reached nor released since. released means that an admin has run "seedbed failover" for the Seed.
	known, awaited, released bool
	// reachable comes from the Seed's stored status, which an earlier hub process may have written.
	reachable bool
	// unsupportedKinds lists the workload kinds that the Seed's healthy seedlet does not run. It is a space-separated string, so
	// that seedFacts is comparable.
	unsupportedKinds string
}

// ObserveSeed records a Seed from the hub's cache. gone means that the Seed was deleted.
func (f *Finder) ObserveSeed(seed *seedbed.Seed, gone bool) {
	facts := seedFacts{created: seed.CreationTimestamp.Time, inherited: seed.Status.InheritedTime.Time, known: seedstatus.ClusterID(seed) != ""}
	facts.reachable = seedstatus.Connected(seed)
	for _, kind := range workload.Kinds() {
		if seedstatus.Healthy(seed) && !slices.Contains(seed.Status.Capabilities.Kinds, kind.Name()) {
			facts.unsupportedKinds += kind.Name() + " "
		}
	}
	facts.released = seedstatus.AccessTo(seed.Name, seed).Release != ""
	_, restored := seedbed.RestoreMark(seed)
	facts.awaited = facts.known && !facts.released && seed.Status.ClusterID == "" && !restored
	f.mu.Lock()
	defer f.mu.Unlock()
	if end := facts.created.Add(inspectionTimeout); restored && end.After(f.restoreEnd) {
		f.restoreEnd = end
	}
	if before, seen := f.seeds[seed.Name]; seen && before == facts && !gone {
		return
	}
	if f.seeds == nil {
		f.seeds = map[string]seedFacts{}
	}
	f.seeds[seed.Name] = facts
	if gone {
		delete(f.seeds, seed.Name)
	}
	f.windowEnd, f.awaitingSeed = time.Time{}, false
	for _, other := range f.seeds {
		if end := other.inherited.Add(restoreWindow); !other.inherited.IsZero() && end.After(f.windowEnd) {
			f.windowEnd = end
		}
		f.awaitingSeed = f.awaitingSeed || other.awaited
	}
	f.epoch++
	f.Changed.Publish(struct{}{})
}

// Epoch returns a counter that increases whenever an earlier answer that a workload has no copy may have become wrong. Changed is
// published with each increase.
func (f *Finder) Epoch() uint64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.epoch
}

// NeedsRecovery reports whether the hub must look for a copy that an earlier hub made before it treats the workload as usual.
func (f *Finder) NeedsRecovery(obj client.Object) bool {
	if b, bound := binding.Of(obj); bound {
		return b.BelongsToOtherUID(obj)
	}
	if MarkedAsRestored(obj) || f.Superseded(obj) {
		return true
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.awaitingSeed || obj.GetCreationTimestamp().Time.Before(f.windowEnd)
}

// MarkedAsRestored reports whether a workload's own metadata shows a restore or a rollback. That metadata then also identifies the
// workload's copies, by their origin.
func MarkedAsRestored(obj client.Object) bool {
	b, _ := binding.Of(obj)
	return Origin(obj) != string(obj.GetUID()) || b.Holder == binding.RolledBack
}

// candidateSeeds returns the sorted names of the Seeds that may have copies.
func (f *Finder) candidateSeeds() (names []string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for name, facts := range f.seeds {
		if facts.known || facts.created.Before(f.windowEnd) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (f *Finder) facts(seed string) seedFacts {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.seeds[seed]
}

// FindCopy looks for the workload's copies on all candidate Seeds, and decides which to adopt. A Seed that returns an error is
// assumed to possibly have a copy.
func (f *Finder) FindCopy(ctx context.Context, kind workload.Kind, obj client.Object) (Decision, error) {
	return f.findCopyOn(ctx, kind, obj, f.candidateSeeds())
}

func (f *Finder) findCopyOn(ctx context.Context, kind workload.Kind, obj client.Object, seeds []string) (Decision, error) {
	var own *binding.Binding
	var found []binding.Binding
	var unlisted, released, stopping []string
	copies := map[[2]string]workload.Workload{} // The key is the Seed's name and the binding's id.
	sameOrigin := MarkedAsRestored(obj) || f.Superseded(obj)
	if b, bound := binding.Of(obj); bound {
		own = &b
		if !slices.Contains(seeds, b.Seed) {
			seeds = append(seeds, b.Seed)
		}
	}
	for _, seed := range seeds {
		c, err := f.Transport.GetByName(ctx, transport.Ref{Kind: kind, Key: client.ObjectKeyFromObject(obj), Binding: binding.Binding{Seed: seed}})
		switch facts := f.facts(seed); {
		case err == nil:
		case slices.Contains(strings.Fields(facts.unsupportedKinds), kind.Name()) && (own == nil || own.Seed != seed):
		case facts.released:
			released = append(released, seed)
		default:
			unlisted = append(unlisted, seed)
		}
		if err != nil || c == nil {
			continue
		}
		b, valid := binding.OfCopy(c.Object(), seed)
		if !valid || (sameOrigin && b.Origin != Origin(obj)) {
			continue
		}
		if c.Object().GetDeletionTimestamp() != nil {
			stopping = append(stopping, seed)
			continue
		}
		if err := f.Hub.Get(ctx, client.ObjectKey{Name: b.ID}, &seedbed.Tombstone{}); apierrors.IsNotFound(err) {
			found, copies[[2]string{seed, b.ID}] = append(found, b), c
		} else if err != nil {
			return Decision{}, err
		}
	}
	decision := Decide(own, found, unlisted)
	decision.ReleasedSeeds = released
	// The workload was placed and then deleted in the time that the hub has lost. A new Pod must not overlap with that copy's.
	if sameOrigin && own == nil && decision.Adopt == nil && decision.Wait == nil && len(stopping) > 0 {
		decision.AwaitsDeletion = true
		decision.Wait = conditions.Errorf(seedbed.ReasonRestoring, "The hub was restored, and waits until the workload's earlier copy on Seed %s has stopped", stopping[0])
	}
	if decision.Adopt != nil {
		decision.Copy = copies[[2]string{decision.Adopt.Seed, decision.Adopt.ID}]
	}
	return decision, nil
}
