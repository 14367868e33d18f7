package state

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// usage holds the sums of the charges of all entries.
type usage struct {
	seeds      map[string]map[string]seedbed.Amounts // The keys are the Seed and then the datacenter.
	namespaces map[string]seedbed.Amounts
	// bound counts the allocations on each Seed, including those of finished workloads.
	bound map[string]int64
	// unclaimed counts each pool's unclaimed members by Seed.
	unclaimed map[client.ObjectKey]map[string]int64
}

func newUsage() usage {
	return usage{
		seeds: map[string]map[string]seedbed.Amounts{}, namespaces: map[string]seedbed.Amounts{},
		bound: map[string]int64{}, unclaimed: map[client.ObjectKey]map[string]int64{},
	}
}

// charge is what one entry adds to the usage.
type charge struct {
	capacity map[scheduler.Slot]seedbed.Amounts
	quota    seedbed.Amounts
	pool     string
}

// charge returns what the entry holds. A moving workload holds capacity at both ends, but quota only once. An assumed allocation
// in a slot that the workload already holds counts only for what it adds.
func (e *entry) charge() charge {
	allocations := e.allocations
	if e.assumed != nil {
		allocations = append(slices.Clip(allocations), e.assumed.Allocation)
	}
	c := charge{capacity: make(map[scheduler.Slot]seedbed.Amounts, len(allocations))}
	if !e.finished {
		c.pool = e.pool
	}
	for _, allocation := range allocations {
		if e.finished {
			c.capacity[allocation.Slot], c.quota = nil, resources.Max(c.quota, seedbed.Amounts{corev1.ResourceRequestsStorage: allocation.Storage})
		} else {
			c.capacity[allocation.Slot], c.quota = resources.Max(c.capacity[allocation.Slot], allocation.Capacity()), resources.Max(c.quota, allocation.Quota())
		}
	}
	return c
}

// covers reports whether c holds at least as much as other, in every slot and in quota.
func (c charge) covers(other charge) bool {
	for slot, capacity := range other.capacity {
		if own, held := c.capacity[slot]; !held || !resources.Fits(capacity, own) {
			return false
		}
	}
	return resources.Fits(other.quota, c.quota)
}

// update applies edit to an entry, and adjusts the usage to match.
func (a *Allocator) update(e *entry, edit func()) {
	before := e.charge()
	edit()
	after := e.charge()
	a.usage.addUnclaimed(e.name.Namespace, before, -1)
	a.usage.addUnclaimed(e.name.Namespace, after, 1)
	if after.covers(before) && before.covers(after) {
		return
	}
	a.usage.add(e.name.Namespace, before, -1)
	a.usage.add(e.name.Namespace, after, 1)
	if after.covers(before) {
		a.queue.markOvertaken()
	} else {
		a.queue.invalidateDecisions()
	}
	maps.Copy(after.capacity, before.capacity)
	for slot := range after.capacity {
		if seed := a.seeds[slot.Seed]; seed != nil {
			seed.SetUsage(a.usage.seeds[slot.Seed])
		}
		a.SeedChanged.Publish(slot.Seed)
	}
	if len(a.quotas[e.name.Namespace]) > 0 {
		a.NamespaceChanged.Publish(e.name.Namespace)
	}
}

func (u *usage) add(namespace string, c charge, times int64) {
	addTo(u.namespaces, namespace, c.quota, times)
	for slot, capacity := range c.capacity {
		if u.seeds[slot.Seed] == nil {
			u.seeds[slot.Seed] = map[string]seedbed.Amounts{}
		}
		addTo(u.seeds[slot.Seed], slot.Datacenter, capacity, times)
		u.bound[slot.Seed] += times
	}
	for slot := range c.capacity {
		if u.bound[slot.Seed] == 0 {
			delete(u.bound, slot.Seed)
			delete(u.seeds, slot.Seed)
		}
	}
}

func (u *usage) addUnclaimed(namespace string, c charge, times int64) {
	if c.pool == "" {
		return
	}
	pool := client.ObjectKey{Namespace: namespace, Name: c.pool}
	if u.unclaimed[pool] == nil {
		u.unclaimed[pool] = map[string]int64{}
	}
	for slot := range c.capacity {
		if u.unclaimed[pool][slot.Seed] += times; u.unclaimed[pool][slot.Seed] == 0 {
			delete(u.unclaimed[pool], slot.Seed)
		}
	}
	if len(u.unclaimed[pool]) == 0 {
		delete(u.unclaimed, pool)
	}
}

func addTo(sums map[string]seedbed.Amounts, key string, a seedbed.Amounts, times int64) {
	if sums[key] == nil {
		sums[key] = seedbed.Amounts{}
	}
	resources.Add(sums[key], a, times)
	if len(sums[key]) == 0 {
		delete(sums, key)
	}
}
