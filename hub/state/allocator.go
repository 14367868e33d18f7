// Package ledger counts what is placed where, and gives out room: to namespaces in turn, and within each by priority.
// A placement counts from the moment it is decided, so no two decisions see the same free room.
package state

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Allocator is rebuilt from the hub's cache on every start. It is safe for concurrent use.
type Allocator struct {
	// Answered tells of each workload that should ask, or ask again.
	Answered notify.Topic[Name]
	// SeedChanged and NamespaceChanged tell of each whose use has changed.
	SeedChanged, NamespaceChanged notify.Topic[string]

	// StartFailures ranks the Seeds for a request before it is made. The ledger keeps it for those who place and those who report.
	StartFailures StartFailures

	connected func(seed string) bool

	mu      sync.Mutex
	entries map[types.UID]*entry
	seeds   map[string]*scheduler.Seed
	// listed holds the same Seeds, or nil if one has been replaced.
	listed []*scheduler.Seed
	quotas map[string][]*seedbed.FleetQuota
	use    use
	queue  queue
}

// Name names a workload.
type Name struct {
	Kind string
	client.ObjectKey
}

// entry is what the ledger knows of one workload.
type entry struct {
	name Name
	// version and note are those of the object last observed: its resource version, and its binding.
	version, note string
	// stays holds what its binding does: its place, and any next one.
	stays []scheduler.Allocation
	// finished means that it has ended and its Pod has stopped, so that it holds only storage.
	finished bool
	priority int32
	// pool names the SandboxSet of which it is an unclaimed member.
	pool string
	// granted is a decision that the hub's cache does not show yet.
	granted *grant
	place
}

// NewAllocator returns an empty Ledger. Its subscribers are called under its lock.
func NewAllocator(connected func(seed string) bool) *Allocator {
	l := &Allocator{
		connected: connected, entries: map[types.UID]*entry{}, seeds: map[string]*scheduler.Seed{}, quotas: map[string][]*seedbed.FleetQuota{},
		use: newUse(), queue: queue{lines: map[string]*line{}, namespaces: map[string]*namespace{}},
	}
	l.StartFailures.Changed.Subscribe(l.SeedChanged.Publish)
	return l
}

// Observe takes in a workload as the hub's cache shows it.
func (l *Allocator) Observe(kind string, w workload.Workload, gone bool) {
	obj := w.Object()
	b, bound := binding.Of(obj)
	ended := gone || b.Left || w.Finished() || obj.GetDeletionTimestamp() != nil

	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.serve()
	e := l.entry(kind, obj)
	note := obj.GetAnnotations()[seedbed.BindingAnnotation]
	l.change(e, func() {
		if ended || note != e.note { // a grant has now been written, or no longer can be
			e.granted = nil
		}
		e.version, e.note, e.finished, e.stays = obj.GetResourceVersion(), note, workload.Vacated(w), nil
		e.priority, e.pool = workload.Priority(w), workload.SpareOf(obj)
		if bound && !gone && !b.Left {
			e.stays = staysOf(b)
		}
	})
	if ended {
		l.queue.leave(e)
	}
	if gone {
		delete(l.entries, obj.GetUID())
	}
	if l.queue.expect(e, obj.GetGeneration(), !ended && (!bound || b.Generation != obj.GetGeneration() || l.draining(b.Seed))) || (e.missed && !gone) {
		e.missed = false
		l.Answered.Publish(e.name)
	}
}

func (l *Allocator) entry(kind string, obj client.Object) *entry {
	e := l.entries[obj.GetUID()]
	if e == nil {
		e = &entry{name: Name{Kind: kind, ObjectKey: client.ObjectKeyFromObject(obj)}, place: l.queue.arrive(obj)}
		l.entries[obj.GetUID()] = e
	}
	return e
}

func staysOf(b binding.Binding) []scheduler.Allocation {
	stays := []scheduler.Allocation{*scheduler.AllocationOf(b)}
	if next := b.Next; next != nil {
		stays = append(stays, *scheduler.AllocationOf(b.Moved()))
	}
	return stays
}

// ObserveSeed takes in a Seed as the hub's cache shows it.
func (l *Allocator) ObserveSeed(seed *seedbed.Seed, gone bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before, wasDraining := l.seeds[seed.Name], l.draining(seed.Name)
	if gone {
		delete(l.seeds, seed.Name)
	} else {
		l.seeds[seed.Name] = scheduler.NewSeed(seed, l.connected(seed.Name), l.use.seeds[seed.Name])
	}
	if seed.DeletionTimestamp != nil {
		l.SeedChanged.Publish(seed.Name)
	}
	if wasDraining != l.draining(seed.Name) {
		l.wakeResidents(seed.Name)
	}
	if l.listed = nil; gone || before == nil || !before.Alike(l.seeds[seed.Name]) {
		l.queue.reconsider()
		l.serve()
	}
}

func (l *Allocator) draining(seed string) bool {
	return l.seeds[seed] != nil && l.seeds[seed].Object().Spec.Drain != ""
}

// wakeResidents follows the start or end of a drain. At its start all must ask before any is served, so that they move in order of priority.
func (l *Allocator) wakeResidents(seed string) {
	for _, e := range l.entries {
		if len(e.stays) == 0 || e.stays[0].Seed != seed {
			continue
		}
		if l.draining(seed) && len(e.stays) == 1 && !e.finished {
			e.read = -1
			l.queue.expect(e, 0, true)
		}
		l.Answered.Publish(e.name)
	}
}

// Reconnected takes in that a Seed has a new connection.
func (l *Allocator) Reconnected(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if seed := l.seeds[name]; seed != nil {
		l.seeds[name], l.listed = scheduler.NewSeed(seed.Object(), true, l.use.seeds[name]), nil
		l.queue.reconsider()
		l.serve()
	}
}

// ObserveQuota takes in a FleetQuota as the hub's cache shows it.
func (l *Allocator) ObserveQuota(quota *seedbed.FleetQuota, gone bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	quotas := slices.DeleteFunc(l.quotas[quota.Namespace], func(other *seedbed.FleetQuota) bool { return other.Name == quota.Name })
	if !gone {
		quotas = append(quotas, quota)
	}
	slices.SortFunc(quotas, func(a, b *seedbed.FleetQuota) int { return cmp.Compare(a.Name, b.Name) })
	if l.quotas[quota.Namespace] = quotas; len(quotas) == 0 {
		delete(l.quotas, quota.Namespace)
	}
	l.queue.reconsider()
	l.serve()
}

// Vacated reports whether a Seed that is being deleted has no workload, finished or not, and will get none.
func (l *Allocator) Vacated(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	seed := l.seeds[name]
	return seed != nil && seed.Object().DeletionTimestamp != nil && l.use.bound[name] == 0
}

// SeedUse returns what is placed in each of a Seed's datacenters.
func (l *Allocator) SeedUse(name string) map[string]seedbed.Amounts {
	l.mu.Lock()
	defer l.mu.Unlock()
	used := map[string]seedbed.Amounts{}
	for datacenter, use := range l.use.seeds[name] {
		used[datacenter] = maps.Clone(use)
	}
	return used
}

// NamespaceUse returns what counts against a namespace's quotas.
func (l *Allocator) NamespaceUse(name string) seedbed.Amounts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.use.namespaces[name])
}
