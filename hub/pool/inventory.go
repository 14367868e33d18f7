package pool

import (
	"cmp"
	"slices"
	"time"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

// Inventory sorts a set's members by what is to become of them. Each group is oldest first.
type Inventory struct {
	set      *agents.SandboxSet
	standard Requirements

	ready, starting []*Member
	// held and ended ones cannot be claimed, but keep their places. Both the ended and the spent are broken, and the spent have waited out their backoff.
	held, ended, spent []*Member
	// closed are on Seeds that take no work, and strays have yet to be given the set as their owner.
	closed, strays []*Member

	whyHeld conditions.Cause
	// Wake is when the census changes by time alone. Zero means never.
	Wake time.Duration
}

// NewInventory takes the spare Sandboxes that bear the set's name.
func NewInventory(set *agents.SandboxSet, standard Requirements, spares []*Member, footing func(seed string) SeedAvailability, now time.Time) *Inventory {
	c := &Inventory{set: set, standard: standard}
	slices.SortFunc(spares, func(a, b *Member) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	footings := map[string]SeedAvailability{"": {}}
	for _, m := range spares {
		if _, known := footings[m.Binding.Seed]; !known {
			footings[m.Binding.Seed] = footing(m.Binding.Seed)
		}
		c.add(m, footings[m.Binding.Seed], now)
	}
	return c
}

func (c *Inventory) add(m *Member, on SeedAvailability, now time.Time) {
	verdict := c.standard.Judge(m, on, now)
	c.Wake, c.whyHeld = reconciler.Soonest(c.Wake, verdict.Wake), cmp.Or(c.whyHeld, verdict.Why)
	switch verdict.State {
	case Starting:
		c.starting = append(c.starting, m)
	case Available:
		c.ready = append(c.ready, m)
	case Broken:
		if wait := m.retryTime().Sub(now); wait > 0 && c.current(m) {
			c.ended, c.Wake = append(c.ended, m), reconciler.Soonest(c.Wake, wait)
		} else {
			c.spent = append(c.spent, m)
		}
	case Stray:
		c.strays, c.held = append(c.strays, m), append(c.held, m)
	case Unseen:
		c.held = append(c.held, m)
	case Evacuated:
		c.closed = append(c.closed, m)
	}
}

// current is true of all while there is nothing to replace them with.
func (c *Inventory) current(m *Member) bool {
	return c.standard.Revision == "" || !c.standard.outdates(m)
}
