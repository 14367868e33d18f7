package scheduler

// Slot is one datacenter of one Seed.
type Slot struct {
	Seed       string
	Datacenter string
}

// Load counts unfinished workloads.
type Load struct {
	seeds map[string]int
	slots map[Slot]int
}

// NewLoad returns the load of an empty fleet.
func NewLoad() Load {
	return Load{seeds: map[string]int{}, slots: map[Slot]int{}}
}

// Add changes the count of a slot and of its Seed.
func (l Load) Add(slot Slot, delta int) {
	if l.seeds[slot.Seed] += delta; l.seeds[slot.Seed] == 0 {
		delete(l.seeds, slot.Seed)
	}
	if l.slots[slot] += delta; l.slots[slot] == 0 {
		delete(l.slots, slot)
	}
}

// Seed returns the count of a Seed.
func (l Load) Seed(name string) int { return l.seeds[name] }

// Slot returns the count of one datacenter.
func (l Load) Slot(slot Slot) int { return l.slots[slot] }
