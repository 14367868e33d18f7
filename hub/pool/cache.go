// Package stock keeps the Sandboxes of pools and claims as the hub's cache shows them, with this
// process's own writes laid over that. So no decision is made twice for a cache that lags.
package pool

import (
	"cmp"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// patience is how long a new Sandbox counts unseen. One that came and went while the watch was down gives no event.
const patience = 2 * time.Minute

// Cache is safe for concurrent use. Its subscribers are called under its lock.
type Cache struct {
	// PoolChanged and ClaimChanged tell of each set and claim whose Sandboxes have.
	PoolChanged, ClaimChanged notify.Topic[client.ObjectKey]
	// Restocked tells of each set that has a member to give.
	Restocked notify.Topic[client.ObjectKey]

	clock clock.PassiveClock

	mu      sync.Mutex
	entries map[types.UID]*entry
	shelves map[shelf]map[types.UID]*entry
	// seen is the latest resource version that the cache has shown.
	seen string
}

// shelf holds a set's spare Sandboxes, or those that bear a claim's name.
type shelf struct {
	client.ObjectKey
	claimed bool
}

type entry struct {
	*Member
	shelf shelf
	// unseenSince is set until the cache has shown a Sandbox that this process made.
	unseenSince time.Time
	// promised names the claim whose write to this version may be under way, or may have landed unanswered.
	promised string
}

// NewCache returns an empty Stock.
func NewCache(clk clock.PassiveClock) *Cache {
	return &Cache{clock: clk, entries: map[types.UID]*entry{}, shelves: map[shelf]map[types.UID]*entry{}}
}

// Observe takes in a Sandbox as the hub's cache shows it.
func (s *Cache) Observe(sandbox *agents.Sandbox, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if newer(sandbox.ResourceVersion, s.seen) {
		s.seen = sandbox.ResourceVersion
	}
	switch e := s.entries[sandbox.UID]; {
	case gone:
		s.remove(e)
	case e == nil || newer(sandbox.ResourceVersion, e.ResourceVersion):
		s.put(sandbox, time.Time{})
	default:
		e.unseenSince = time.Time{}
	}
}

// Wrote takes in a Sandbox as the API server returned it.
func (s *Cache) Wrote(sandbox *agents.Sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e := s.entries[sandbox.UID]; {
	case e == nil && newer(sandbox.ResourceVersion, s.seen):
		s.put(sandbox, s.clock.Now())
	case e != nil && newer(sandbox.ResourceVersion, e.ResourceVersion):
		s.put(sandbox, e.unseenSince)
	}
}

// Deleted takes in that this very version of a Sandbox has been deleted.
func (s *Cache) Deleted(m *Member) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[m.UID]; e != nil && e.ResourceVersion == m.ResourceVersion {
		going := *m.Sandbox
		going.DeletionTimestamp = new(metav1.NewTime(s.clock.Now()))
		s.put(&going, e.unseenSince)
	}
}

func (s *Cache) put(sandbox *agents.Sandbox, unseenSince time.Time) {
	var previous *Member
	if e := s.entries[sandbox.UID]; e != nil {
		previous = e.Member
		s.remove(e)
	}
	pool := workload.SpareOf(sandbox)
	at := shelf{client.ObjectKey{Namespace: sandbox.Namespace, Name: cmp.Or(pool, sandbox.Labels[agents.ClaimNameLabel])}, pool == ""}
	if at.Name == "" {
		return
	}
	e := &entry{Member: MemberOf(sandbox), shelf: at, unseenSince: unseenSince}
	if e.Follow(previous, s.clock.Now()); s.shelves[at] == nil {
		s.shelves[at] = map[types.UID]*entry{}
	}
	s.entries[e.UID], s.shelves[at][e.UID] = e, e
	if s.announce(at); e.Ready && !at.claimed {
		s.Restocked.Publish(at.ObjectKey)
	}
}

func (s *Cache) remove(e *entry) {
	if e == nil {
		return
	}
	delete(s.entries, e.UID)
	if delete(s.shelves[e.shelf], e.UID); len(s.shelves[e.shelf]) == 0 {
		delete(s.shelves, e.shelf)
	}
	if s.announce(e.shelf); e.promised != "" {
		s.ClaimChanged.Publish(client.ObjectKey{Namespace: e.Namespace, Name: e.promised})
	}
}

func (s *Cache) announce(at shelf) {
	if at.claimed {
		s.ClaimChanged.Publish(at.ObjectKey)
	} else {
		s.PoolChanged.Publish(at.ObjectKey)
	}
}

// Spares returns the unclaimed Sandboxes that bear a set's name.
func (s *Cache) Spares(set client.ObjectKey) []*Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list(shelf{ObjectKey: set})
}

func (s *Cache) list(at shelf) (members []*Member) {
	for _, e := range s.shelves[at] {
		if !e.unseenSince.IsZero() && s.clock.Since(e.unseenSince) > patience {
			s.remove(e)
		} else {
			members = append(members, e.Member)
		}
	}
	return members
}

func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0 // the error is for an empty one
}
