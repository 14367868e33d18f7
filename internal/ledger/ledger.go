// Package ledger counts what is placed where. A placement counts from the moment it
// is decided, so that concurrent decisions do not all see the same free room.
//
// It is not part of Seedbed's public Go API.
package ledger

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/scheduler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

type entry struct {
	slot     scheduler.Slot
	finished bool
	// reserved marks a decision that the hub's cache does not show yet.
	reserved bool
}

// Ledger is rebuilt from the bindings on every start. It is safe for concurrent use.
type Ledger struct {
	// Freed tells of each slot that a workload stops using.
	Freed notify.Topic[scheduler.Slot]

	mu      sync.Mutex
	entries map[types.UID]entry
	load    scheduler.Load
	bound   map[string]int
}

// New returns an empty Ledger.
func New() *Ledger {
	return &Ledger{entries: map[types.UID]entry{}, load: scheduler.NewLoad(), bound: map[string]int{}}
}

// Observe takes in a workload as the hub's cache shows it.
func (l *Ledger) Observe(w workload.Workload, gone bool) {
	uid := w.Object().GetUID()
	b, bound := binding.Of(w.Object())
	l.update(uid, func(old entry) (entry, bool) {
		switch {
		case gone, b.Left:
			return entry{}, false
		case !bound:
			return old, old.reserved
		}
		return entry{slot: scheduler.Slot{Seed: b.Seed, Datacenter: b.Datacenter}, finished: w.Finished()}, true
	})
}

// Reserve runs decide on the present load, with no other decision under way, and
// counts the slot that it picks. The workload's own earlier reservation is dropped first.
func (l *Ledger) Reserve(uid types.UID, decide func(scheduler.Load) scheduler.Decision) scheduler.Decision {
	l.mu.Lock()
	defer l.mu.Unlock()
	old, known := l.entries[uid]
	if known && !old.reserved {
		return scheduler.Decision{Deferred: true} // bound since the caller looked
	}
	l.remove(uid)
	decision := decide(l.load)
	if decision.Fits() {
		l.add(uid, entry{slot: decision.Slot, reserved: true})
	}
	return decision
}

// Cancel drops a reservation whose binding was not written.
func (l *Ledger) Cancel(uid types.UID) {
	l.update(uid, func(old entry) (entry, bool) { return old, !old.reserved })
}

// Bound returns how many workloads, finished or not, are bound or about to be bound to a Seed.
func (l *Ledger) Bound(seed string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bound[seed]
}

func (l *Ledger) update(uid types.UID, change func(old entry) (next entry, keep bool)) {
	l.mu.Lock()
	old, known := l.entries[uid]
	next, keep := change(old)
	keep = keep && next.slot != scheduler.Slot{}
	l.remove(uid)
	if keep {
		l.add(uid, next)
	}
	l.mu.Unlock()

	if known && (!keep || next.slot != old.slot || (next.finished && !old.finished)) {
		l.Freed.Publish(old.slot)
	}
}

func (l *Ledger) add(uid types.UID, e entry) {
	l.entries[uid] = e
	l.count(e, 1)
}

func (l *Ledger) remove(uid types.UID) {
	if e, ok := l.entries[uid]; ok {
		delete(l.entries, uid)
		l.count(e, -1)
	}
}

func (l *Ledger) count(e entry, delta int) {
	if l.bound[e.slot.Seed] += delta; l.bound[e.slot.Seed] == 0 {
		delete(l.bound, e.slot.Seed)
	}
	if !e.finished {
		l.load.Add(e.slot, delta)
	}
}
