package pool

import (
	"cmp"
	"slices"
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

// unobservedTimeout is how long a Sandbox that this process created is counted while the hub's cache does not show it. The limit
// is needed because a Sandbox that was created and deleted while the watch was down produces no event.
const unobservedTimeout = 2 * time.Minute

// Cache holds the Sandboxes of pools and claims as the hub's cache shows them, overlaid with this process's own writes. So a
// reconciler does not repeat a decision because the hub's cache lags. client-go's MutationCache would not do, because it can
// neither hide an object that this process has deleted, nor assign a member to one claim.
//
// Cache is safe for concurrent use. Subscribers to its topics are called while it holds its lock.
type Cache struct {
	// PoolChanged and ClaimChanged publish each SandboxSet and each claim whose Sandboxes have changed.
	PoolChanged, ClaimChanged notify.Topic[client.ObjectKey]
	// MemberAvailable publishes a SandboxSet whenever one of its members may have become available to a claim.
	MemberAvailable notify.Topic[client.ObjectKey]

	clock clock.PassiveClock

	mu      sync.Mutex
	entries map[types.UID]*entry
	index   map[indexKey]map[types.UID]*entry
	// lastVersion is the latest resource version that the hub's cache has shown.
	lastVersion string
}

// indexKey selects the unclaimed members of a SandboxSet or, if claimed is true, the Sandboxes labelled with a claim's name.
type indexKey struct {
	client.ObjectKey
	claimed bool
}

type entry struct {
	*Member
	key indexKey
	// unobservedSince is set for a Sandbox that this process has written, until the hub's cache shows it.
	unobservedSince time.Time
	// assignedTo names the claim that may be writing to this version, or whose write may have succeeded without a response.
	assignedTo string
}

// NewCache returns an empty Cache.
func NewCache(clk clock.PassiveClock) *Cache {
	return &Cache{clock: clk, entries: map[types.UID]*entry{}, index: map[indexKey]map[types.UID]*entry{}}
}

// Observe records a Sandbox as the hub's cache shows it.
func (c *Cache) Observe(sandbox *agents.Sandbox, gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if newer(sandbox.ResourceVersion, c.lastVersion) {
		c.lastVersion = sandbox.ResourceVersion
	}
	switch e := c.entries[sandbox.UID]; {
	case gone:
		c.remove(e)
	case e == nil || newer(sandbox.ResourceVersion, e.ResourceVersion):
		c.put(sandbox, time.Time{})
	default:
		e.unobservedSince = time.Time{}
	}
}

// ObserveWrite records a Sandbox as the API server returned it.
func (c *Cache) ObserveWrite(sandbox *agents.Sandbox) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := c.entries[sandbox.UID]; {
	case e == nil && newer(sandbox.ResourceVersion, c.lastVersion):
		c.put(sandbox, c.clock.Now())
	case e != nil && newer(sandbox.ResourceVersion, e.ResourceVersion):
		c.put(sandbox, e.unobservedSince)
	}
}

// observeDeletion records that this process has deleted this exact version of a Sandbox.
func (c *Cache) observeDeletion(m *Member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[m.UID]; e != nil && e.ResourceVersion == m.ResourceVersion {
		deleting := *m.Sandbox
		deleting.DeletionTimestamp = new(metav1.NewTime(c.clock.Now()))
		c.put(&deleting, e.unobservedSince)
	}
}

func (c *Cache) put(sandbox *agents.Sandbox, unobservedSince time.Time) {
	var previous *Member
	if e := c.entries[sandbox.UID]; e != nil {
		previous = e.Member
		c.remove(e)
	}
	pool := workload.UnclaimedMemberOf(sandbox)
	key := indexKey{client.ObjectKey{Namespace: sandbox.Namespace, Name: cmp.Or(pool, sandbox.Labels[agents.ClaimNameLabel])}, pool == ""}
	if key.Name == "" {
		return
	}
	e := &entry{Member: MemberOf(sandbox), key: key, unobservedSince: unobservedSince}
	e.trackReadiness(previous, c.clock.Now())
	if c.index[key] == nil {
		c.index[key] = map[types.UID]*entry{}
	}
	c.entries[e.UID], c.index[key][e.UID] = e, e
	c.publish(key)
	if e.Ready && !key.claimed {
		c.MemberAvailable.Publish(key.ObjectKey)
	}
}

func (c *Cache) remove(e *entry) {
	if e == nil {
		return
	}
	delete(c.entries, e.UID)
	delete(c.index[e.key], e.UID)
	if len(c.index[e.key]) == 0 {
		delete(c.index, e.key)
	}
	c.publish(e.key)
	if e.assignedTo != "" {
		c.ClaimChanged.Publish(client.ObjectKey{Namespace: e.Namespace, Name: e.assignedTo})
	}
}

func (c *Cache) publish(key indexKey) {
	if key.claimed {
		c.ClaimChanged.Publish(key.ObjectKey)
	} else {
		c.PoolChanged.Publish(key.ObjectKey)
	}
}

// Unclaimed returns the unclaimed Sandboxes that are labelled with a SandboxSet's name.
func (c *Cache) Unclaimed(set client.ObjectKey) []*Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.list(indexKey{ObjectKey: set})
}

func (c *Cache) list(key indexKey) (members []*Member) {
	for _, e := range c.index[key] {
		if !e.unobservedSince.IsZero() && c.clock.Since(e.unobservedSince) > unobservedTimeout {
			c.remove(e)
		} else {
			members = append(members, e.Member)
		}
	}
	return members
}

func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0 // The comparison fails only for an empty version.
}

// Assign assigns up to n of a SandboxSet's members to a claim, choosing among those for which suitable is true. Assignments only
// keep competing claims from wasting writes. The conditional patch is what guarantees that no two claims get the same member.
//
// An assignment lasts until the member is seen to change, because only then is it known whether the claim's write succeeded. So a
// claim never takes a second Sandbox in place of one that it may already have.
func (c *Cache) Assign(claim string, set *agents.SandboxSet, n int, suitable func(*Member) bool) (members []*Member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.index[indexKey{ObjectKey: client.ObjectKeyFromObject(set)}] {
		if len(members) >= n {
			break
		}
		if e.assignedTo == "" && suitable(e.Member) {
			e.assignedTo, members = claim, append(members, e.Member)
		}
	}
	return members
}

// SandboxesOf returns the Sandboxes that are marked as the claim's, and the members that are assigned to it. Both are read under one
// lock, so that a member which changes from assigned to marked is counted exactly once.
func (c *Cache) SandboxesOf(claim *agents.SandboxClaim) (owned, assigned []*Member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	owned = slices.DeleteFunc(c.list(indexKey{client.ObjectKeyFromObject(claim), true}), func(m *Member) bool {
		return m.Annotations[agents.OwnerAnnotation] != string(claim.UID) && !Restored(claim)
	})
	for _, e := range c.index[indexKey{ObjectKey: client.ObjectKey{Namespace: claim.Namespace, Name: claim.Spec.TemplateName}}] {
		if e.assignedTo == claim.Name {
			assigned = append(assigned, e.Member)
		}
	}
	return owned, assigned
}

// Unassign ends the assignments of members. The caller must not have written to them.
func (c *Cache) Unassign(members []*Member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range members {
		if e := c.entries[m.UID]; e != nil && e.Member == m {
			e.assignedTo = ""
			c.MemberAvailable.Publish(e.key.ObjectKey)
		}
	}
}

// UnassignAll ends all assignments to a claim.
func (c *Cache) UnassignAll(claim client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, entries := range c.index {
		if key.claimed || key.Namespace != claim.Namespace {
			continue
		}
		for _, e := range entries {
			if e.assignedTo == claim.Name {
				e.assignedTo = ""
				c.MemberAvailable.Publish(key.ObjectKey)
			}
		}
	}
}
