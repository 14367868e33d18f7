// Package outage keeps what this hub process has itself seen of Seeds being down, and of the
// leases that it has renewed. It stores nothing, so a new leader starts every wait anew.
package failover

import (
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/seedbed-dev/seedbed/internal/notify"
)

// claimLife outlasts the write that follows a claim, and the way of that into the hub's cache.
const claimLife = 2 * time.Minute

// OutageTracker is safe for concurrent use.
type OutageTracker struct {
	// Changed tells of each Seed whose Standing has changed, other than by time.
	Changed notify.Topic[string]
	// Recounted tells of each new count for the brake.
	Recounted notify.Topic[SeedCounts]

	clock clock.PassiveClock

	mu    sync.Mutex
	seeds map[string]*record
	brake SeedCounts
	// braked is when the brake last came on, and unbraked when it came off.
	braked, unbraked time.Time
	claims           map[string]claim // by binding id
}

type record struct {
	member        bool
	down, renewed time.Time
}

type claim struct {
	seed string
	made time.Time
}

// SeedCounts counts the Seeds that have ever been reached, and those of them that are down.
type SeedCounts struct{ Down, Members int }

// On is for when the fault is more likely the hub's own, or the network's.
func (b SeedCounts) On() bool { return 2*b.Down > b.Members }

// OutageStatus is that of a Seed. Its zero value is for one that is not known to be down.
type OutageStatus struct {
	Down, Braked bool
	// Lasted is how long it has been down, and Counted how much of that since the brake came off.
	Lasted, Counted time.Duration
	// BeforeBrake is what had been Counted when the brake came on, while it is on.
	BeforeBrake time.Duration
	// Unrenewed is for how long at least no lease there has been renewed.
	Unrenewed time.Duration
}

// NewOutageTracker returns a Tracker that has seen nothing.
func NewOutageTracker(clk clock.PassiveClock) *OutageTracker {
	return &OutageTracker{clock: clk, seeds: map[string]*record{}, claims: map[string]claim{}}
}

func (t *OutageTracker) record(seed string) *record {
	if t.seeds[seed] == nil {
		t.seeds[seed] = &record{}
	}
	return t.seeds[seed]
}

// Observe takes in a connection's verdict. A member is a Seed that has ever been reached.
func (t *OutageTracker) Observe(seed string, member, down bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.record(seed)
	turned := r.down.IsZero() == down
	if r.member == member && !turned {
		return
	}
	if r.member = member; !down {
		r.down = time.Time{}
	} else if r.down.IsZero() {
		r.down = t.clock.Now()
	}
	if t.recount(); turned {
		t.Changed.Publish(seed)
	}
}

// Forget drops a Seed that is gone.
func (t *OutageTracker) Forget(seed string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.seeds, seed)
	t.recount()
	t.Changed.Publish(seed)
}

func (t *OutageTracker) recount() {
	was := t.brake.On()
	t.brake = SeedCounts{}
	for _, r := range t.seeds {
		if r.member {
			t.brake.Members++
		}
		if r.member && !r.down.IsZero() {
			t.brake.Down++
		}
	}
	// Seeds come back one by one, and the last must not be given up for being last.
	if was && !t.brake.On() {
		t.unbraked = t.clock.Now()
	} else if !was && t.brake.On() {
		t.braked = t.clock.Now()
	}
	t.Recounted.Publish(t.brake)
	for name, r := range t.seeds {
		if was != t.brake.On() && !r.down.IsZero() {
			t.Changed.Publish(name)
		}
	}
}

// SeedCounts returns the present count.
func (t *OutageTracker) SeedCounts() SeedCounts {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.brake
}

// Status returns a Seed's.
func (t *OutageTracker) Status(seed string) OutageStatus {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.standing(seed)
}

// standing allows for another hub process, which may have renewed leases until this one saw the Seed down.
func (t *OutageTracker) standing(seed string) OutageStatus {
	r := t.seeds[seed]
	if r == nil || r.down.IsZero() {
		return OutageStatus{}
	}
	lasted := t.clock.Since(r.down)
	standing := OutageStatus{
		Down: true, Braked: t.brake.On(), Lasted: lasted,
		Counted: min(lasted, t.clock.Since(t.unbraked)), Unrenewed: min(lasted, t.clock.Since(r.renewed)),
	}
	if standing.Braked {
		standing.BeforeBrake = max(0, standing.Counted-t.clock.Since(t.braked))
	}
	return standing
}

// DenyLease keeps a binding out of the Seed's next renewals, if there has been none for that long. Its
// caller has claimLife to put that on record. One lock covers this and Renew, so no renewal slips between.
func (t *OutageTracker) DenyLease(seed, bindingID string, unrenewed time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.standing(seed).Unrenewed < unrenewed {
		return false
	}
	t.dropExpiredClaims() // A fleet with no Fenced Pods never renews.
	t.claims[bindingID] = claim{seed, t.clock.Now()}
	return true
}

// Renew notes that a Seed's leases are about to be renewed, and returns the bindings that are claimed.
func (t *OutageTracker) Renew(seed string) (claimed []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.record(seed).renewed = t.clock.Now()
	t.dropExpiredClaims()
	for id, c := range t.claims {
		if c.seed == seed {
			claimed = append(claimed, id)
		}
	}
	return claimed
}

func (t *OutageTracker) dropExpiredClaims() {
	maps.DeleteFunc(t.claims, func(_ string, c claim) bool { return t.clock.Since(c.made) > claimLife })
}
