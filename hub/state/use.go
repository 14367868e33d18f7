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

// use holds the sums over all entries.
type use struct {
	seeds      map[string]map[string]seedbed.Amounts // and by datacenter
	namespaces map[string]seedbed.Amounts
	// bound counts finished workloads too.
	bound map[string]int64
	// spares counts each pool's members by Seed.
	spares map[client.ObjectKey]map[string]int64
}

func newUse() use {
	return use{
		seeds: map[string]map[string]seedbed.Amounts{}, namespaces: map[string]seedbed.Amounts{},
		bound: map[string]int64{}, spares: map[client.ObjectKey]map[string]int64{},
	}
}

// charge is what one entry adds to those sums.
type charge struct {
	rooms map[scheduler.Slot]seedbed.Amounts
	quota seedbed.Amounts
	pool  string
}

// charge counts a move at both ends, but once against a quota, and a grant on top of a stay only by what it adds.
func (e *entry) charge() charge {
	stays := e.stays
	if e.granted != nil {
		stays = append(slices.Clip(stays), e.granted.Allocation)
	}
	c := charge{rooms: make(map[scheduler.Slot]seedbed.Amounts, len(stays))}
	if !e.finished {
		c.pool = e.pool
	}
	for _, stay := range stays {
		if e.finished {
			c.rooms[stay.Slot], c.quota = nil, resources.Max(c.quota, seedbed.Amounts{corev1.ResourceRequestsStorage: stay.Storage})
		} else {
			c.rooms[stay.Slot], c.quota = resources.Max(c.rooms[stay.Slot], stay.Room()), resources.Max(c.quota, stay.Quota())
		}
	}
	return c
}

// covers reports whether c holds all that other does.
func (c charge) covers(other charge) bool {
	for slot, room := range other.rooms {
		if own, held := c.rooms[slot]; !held || !resources.Fits(room, own) {
			return false
		}
	}
	return resources.Fits(other.quota, c.quota)
}

// change edits an entry, and keeps the sums in step.
func (l *Allocator) change(e *entry, edit func()) {
	before := e.charge()
	edit()
	after := e.charge()
	l.use.addSpare(e.name.Namespace, before, -1)
	l.use.addSpare(e.name.Namespace, after, 1)
	if after.covers(before) && before.covers(after) {
		return
	}
	l.use.add(e.name.Namespace, before, -1)
	l.use.add(e.name.Namespace, after, 1)
	if after.covers(before) {
		l.queue.overtake()
	} else {
		l.queue.reconsider()
	}
	maps.Copy(after.rooms, before.rooms)
	for slot := range after.rooms {
		if seed := l.seeds[slot.Seed]; seed != nil {
			seed.SetUse(l.use.seeds[slot.Seed])
		}
		l.SeedChanged.Publish(slot.Seed)
	}
	if len(l.quotas[e.name.Namespace]) > 0 {
		l.NamespaceChanged.Publish(e.name.Namespace)
	}
}

func (u *use) add(namespace string, c charge, times int64) {
	addTo(u.namespaces, namespace, c.quota, times)
	for slot, room := range c.rooms {
		if u.seeds[slot.Seed] == nil {
			u.seeds[slot.Seed] = map[string]seedbed.Amounts{}
		}
		addTo(u.seeds[slot.Seed], slot.Datacenter, room, times)
		u.bound[slot.Seed] += times
	}
	for slot := range c.rooms {
		if u.bound[slot.Seed] == 0 {
			delete(u.bound, slot.Seed)
			delete(u.seeds, slot.Seed)
		}
	}
}

func (u *use) addSpare(namespace string, c charge, times int64) {
	if c.pool == "" {
		return
	}
	pool := client.ObjectKey{Namespace: namespace, Name: c.pool}
	if u.spares[pool] == nil {
		u.spares[pool] = map[string]int64{}
	}
	for slot := range c.rooms {
		if u.spares[pool][slot.Seed] += times; u.spares[pool][slot.Seed] == 0 {
			delete(u.spares[pool], slot.Seed)
		}
	}
	if len(u.spares[pool]) == 0 {
		delete(u.spares, pool)
	}
}

func addTo(sums map[string]seedbed.Amounts, key string, a seedbed.Amounts, times int64) {
	if sums[key] == nil {
		sums[key] = seedbed.Amounts{}
	}
	if resources.Add(sums[key], a, times); len(sums[key]) == 0 {
		delete(sums, key)
	}
}
