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
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// window is how long after a hub has inherited a spoke another tool may still be restoring its objects.
// Those that Git holds have no binding and no mark, so only their age tells them from new ones.
const window = 10 * time.Minute

// Finder knows whether a workload may have been restored, and where its copies may be.
type Finder struct {
	// Changed tells that a workload that waits may no longer have to.
	Changed notify.Topic[struct{}]
	// Hub reads from the hub's cache.
	Hub       client.Client
	Transport transport.Transport
	Clock     clock.PassiveClock

	rollback rollback
	orphans  orphans

	mu    sync.RWMutex
	seeds map[string]seedFacts
	epoch uint64
	// windowEnd is zero unless another tool has restored this hub. blind means that one of the Seeds that it restored has yet to be reached.
	windowEnd time.Time
	blind     bool
	// restoreEnd is when new workloads stop waiting for the Seeds that "seedbed restore" has made. It is zero if this process has seen none.
	restoreEnd time.Time
}

type seedFacts struct {
	created, inherited     time.Time
	known, blind, released bool
	// reachable is what its status says, which may be from before this process.
	reachable bool
	// lacks names the kinds that its living seedlet says that it does not run.
	lacks string
}

// ObserveSeed takes in a Seed as the hub's cache shows it.
func (s *Finder) ObserveSeed(seed *seedbed.Seed, gone bool) {
	facts := seedFacts{created: seed.CreationTimestamp.Time, inherited: seed.Status.InheritedTime.Time, known: seedstatus.ClusterID(seed) != ""}
	facts.reachable = seedstatus.Connected(seed)
	for _, kind := range workload.Kinds() {
		if seedstatus.Healthy(seed) && !slices.Contains(seed.Status.Capabilities.Kinds, kind.Name()) {
			facts.lacks += kind.Name() + " "
		}
	}
	facts.released = seedstatus.AccessTo(seed.Name, seed).Release != ""
	_, restored := seedbed.RestoreMark(seed)
	facts.blind = facts.known && !facts.released && seed.Status.ClusterID == "" && !restored
	s.mu.Lock()
	defer s.mu.Unlock()
	if end := facts.created.Add(settleLimit); restored && end.After(s.restoreEnd) {
		s.restoreEnd = end
	}
	if before, seen := s.seeds[seed.Name]; seen && before == facts && !gone {
		return
	}
	if s.seeds == nil {
		s.seeds = map[string]seedFacts{}
	}
	if s.seeds[seed.Name] = facts; gone {
		delete(s.seeds, seed.Name)
	}
	s.windowEnd, s.blind = time.Time{}, false
	for _, other := range s.seeds {
		if end := other.inherited.Add(window); !other.inherited.IsZero() && end.After(s.windowEnd) {
			s.windowEnd = end
		}
		s.blind = s.blind || other.blind
	}
	s.epoch++
	s.Changed.Publish(struct{}{})
}

// Epoch moves on whenever an earlier word that a workload has no copy may have ceased to hold. Changed then tells.
func (s *Finder) Epoch() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.epoch
}

// Due reports whether a workload has yet to be matched with any copy that an earlier hub made of it.
func (s *Finder) Due(obj client.Object) bool {
	if b, bound := binding.Of(obj); bound {
		return b.MadeForAnother(obj)
	}
	if Marked(obj) || s.Superseded(obj) {
		return true
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.blind || obj.GetCreationTimestamp().Time.Before(s.windowEnd)
}

// Marked reports whether a workload says itself which copies are its own.
func Marked(obj client.Object) bool {
	b, _ := binding.Of(obj)
	return Origin(obj) != string(obj.GetUID()) || b.Holder == binding.RolledBack
}

// hosts lists the Seeds that may have copies.
func (s *Finder) hosts() (names []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for name, facts := range s.seeds {
		if facts.known || facts.created.Before(s.windowEnd) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *Finder) facts(seed string) seedFacts {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.seeds[seed]
}

// Decide looks at every Seed that is connected. A Seed that gives an error may have a copy.
func (s *Finder) Decide(ctx context.Context, kind workload.Kind, obj client.Object) (Decision, error) {
	return s.decideAmong(ctx, kind, obj, s.hosts())
}

func (s *Finder) decideAmong(ctx context.Context, kind workload.Kind, obj client.Object, hosts []string) (Decision, error) {
	var own *binding.Binding
	var found []binding.Binding
	var unlisted, unseen []string
	copies, sameOrigin := map[[2]string]workload.Workload{}, Marked(obj) || s.Superseded(obj)
	if b, bound := binding.Of(obj); bound {
		if own = &b; !slices.Contains(hosts, b.Seed) {
			hosts = append(hosts, b.Seed)
		}
	}
	for _, seed := range hosts {
		c, err := s.Transport.GetByName(ctx, transport.Ref{Kind: kind, Key: client.ObjectKeyFromObject(obj), Binding: binding.Binding{Seed: seed}})
		switch facts := s.facts(seed); {
		case err == nil:
		case slices.Contains(strings.Fields(facts.lacks), kind.Name()) && (own == nil || own.Seed != seed):
		case facts.released:
			unseen = append(unseen, seed)
		default:
			unlisted = append(unlisted, seed)
		}
		if err != nil || c == nil || c.Object().GetDeletionTimestamp() != nil {
			continue
		}
		b, valid := binding.OfCopy(c.Object(), seed)
		if !valid || (sameOrigin && b.Origin != Origin(obj)) {
			continue
		}
		if err := s.Hub.Get(ctx, client.ObjectKey{Name: b.ID}, &seedbed.Tombstone{}); apierrors.IsNotFound(err) {
			found, copies[[2]string{seed, b.ID}] = append(found, b), c
		} else if err != nil {
			return Decision{}, err
		}
	}
	verdict := Decide(own, found, unlisted)
	if verdict.Unseen = unseen; verdict.Take != nil {
		verdict.Copy = copies[[2]string{verdict.Take.Seed, verdict.Take.ID}]
	}
	return verdict, nil
}
