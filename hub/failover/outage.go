package failover

import (
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/seedbed-dev/seedbed/internal/notify"
)

// denialTTL is how long DenyLease stays in effect. It is long enough for the caller to store the failover, and for the hub's
// cache to show that write.
const denialTTL = 2 * time.Minute

// OutageTracker records the outages of Seeds that this hub process has seen, and the fencing leases that it has renewed. It
// persists nothing, so a new leader starts every wait from the beginning. It is safe for concurrent use.
type OutageTracker struct {
	// Changed publishes the name of each Seed whose OutageStatus has changed, other than through the passing of time.
	Changed notify.Topic[string]
	// CountsChanged publishes the SeedCounts each time they are recounted.
	CountsChanged notify.Topic[SeedCounts]

	clock clock.PassiveClock

	mu      sync.Mutex
	seeds   map[string]*seedRecord
	counts  SeedCounts
	denials map[string]leaseDenial // The key is the binding's id.
}

type seedRecord struct {
	SeedState
	downSince, renewedAt time.Time
	// hold says why failover from the Seed is held, or is empty. holdStarted and holdEnded are when that last started and last ended.
	hold                   string
	holdStarted, holdEnded time.Time
}

// SeedState is the result of probing a Seed.
type SeedState struct {
	// Joined means that the Seed has been reached at least once, and has not been taken over by another hub.
	Joined bool
	Down   bool
	// Tunnelled means that the Seed is also down if only its link is.
	Tunnelled bool
	// AwaitsFirstLink means that a tunnelled Seed's seedlet may not know this hub yet, as after an upgrade or a restore.
	AwaitsFirstLink bool
}

type leaseDenial struct {
	seed     string
	deniedAt time.Time
}

// OutageStatus says how long a Seed has been unreachable. The zero value means that the Seed is not known to be unreachable.
type OutageStatus struct {
	// Down means that this process has seen the Seed become unreachable.
	Down bool
	// FailoverHeld means that the failover hold applies to the Seed, and HoldCause says why.
	FailoverHeld bool
	HoldCause    string
	// DownFor is how long the outage has lasted.
	DownFor time.Duration
	// GraceElapsed is the part of the outage since the failover hold last ended. It counts toward the grace period.
	GraceElapsed time.Duration
	// GraceBeforeHold is the value that GraceElapsed had when the current failover hold started. It is zero if there is no hold.
	GraceBeforeHold time.Duration
	// SinceRenewal is a lower bound on the time since a fencing lease on the Seed was last renewed.
	SinceRenewal time.Duration
}

// NewOutageTracker returns an empty OutageTracker.
func NewOutageTracker(clk clock.PassiveClock) *OutageTracker {
	return &OutageTracker{clock: clk, seeds: map[string]*seedRecord{}, denials: map[string]leaseDenial{}}
}

func (t *OutageTracker) recordFor(seed string) *seedRecord {
	if t.seeds[seed] == nil {
		t.seeds[seed] = &seedRecord{}
	}
	return t.seeds[seed]
}

// Observe records the result of probing a Seed.
func (t *OutageTracker) Observe(seed string, state SeedState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.recordFor(seed)
	if r.SeedState == state {
		return
	}
	changed := r.Down != state.Down
	r.SeedState = state
	if !state.Down {
		r.downSince = time.Time{}
	} else if changed {
		r.downSince = t.clock.Now()
	}
	t.recount(t.counts.RelayProblem)
	if changed {
		t.Changed.Publish(seed)
	}
}

// ObserveRelays records what keeps seedlets from dialling the relays, or "" if nothing does.
func (t *OutageTracker) ObserveRelays(problem string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if problem != t.counts.RelayProblem {
		t.recount(problem)
	}
}

// Forget drops the record of a deleted Seed.
func (t *OutageTracker) Forget(seed string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.seeds, seed)
	t.recount(t.counts.RelayProblem)
	t.Changed.Publish(seed)
}

func (t *OutageTracker) recount(relayProblem string) {
	t.counts = SeedCounts{RelayProblem: relayProblem}
	for _, r := range t.seeds {
		t.counts.add(r.SeedState)
	}
	t.CountsChanged.Publish(t.counts)
	for name, r := range t.seeds {
		before := r.hold
		r.hold = t.counts.holdFor(r.SeedState)
		// Seeds recover one by one. The grace period restarts when the hold ends, so that the last Seed is not failed
		// over only for being last.
		if before != "" && r.hold == "" {
			r.holdEnded = t.clock.Now()
		} else if before == "" && r.hold != "" {
			r.holdStarted = t.clock.Now()
		}
		if before != r.hold && r.Down {
			t.Changed.Publish(name)
		}
	}
}

// SeedCounts returns the current counts.
func (t *OutageTracker) SeedCounts() SeedCounts {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts
}

// Status returns how long the Seed has been unreachable.
func (t *OutageTracker) Status(seed string) OutageStatus {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.statusLocked(seed)
}

// statusLocked requires t.mu. It caps SinceRenewal at the length of the outage, because another hub process may have renewed leases
// until this process saw the Seed become unreachable.
func (t *OutageTracker) statusLocked(seed string) OutageStatus {
	r := t.seeds[seed]
	if r == nil || r.downSince.IsZero() {
		return OutageStatus{}
	}
	lasted := t.clock.Since(r.downSince)
	outage := OutageStatus{
		Down: true, FailoverHeld: r.hold != "", HoldCause: r.hold, DownFor: lasted,
		GraceElapsed: min(lasted, t.clock.Since(r.holdEnded)), SinceRenewal: min(lasted, t.clock.Since(r.renewedAt)),
	}
	if outage.FailoverHeld {
		outage.GraceBeforeHold = max(0, outage.GraceElapsed-t.clock.Since(r.holdStarted))
	}
	return outage
}

// DenyLease excludes a binding from the Seed's next renewals. It does nothing, and returns false, unless the Seed's leases have
// gone without renewal for at least the given time. The caller must store the failover within denialTTL. DenyLease and Renew
// share one lock, so no renewal can happen between the check and the denial.
func (t *OutageTracker) DenyLease(seed, bindingID string, unrenewed time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.statusLocked(seed).SinceRenewal < unrenewed {
		return false
	}
	t.dropExpiredDenials() // Renew is never called in a fleet without Fenced Pods.
	t.denials[bindingID] = leaseDenial{seed, t.clock.Now()}
	return true
}

// Renew records that a Seed's fencing leases are about to be renewed, and returns the ids of the bindings that are denied.
func (t *OutageTracker) Renew(seed string) (denied []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recordFor(seed).renewedAt = t.clock.Now()
	t.dropExpiredDenials()
	for id, d := range t.denials {
		if d.seed == seed {
			denied = append(denied, id)
		}
	}
	return denied
}

func (t *OutageTracker) dropExpiredDenials() {
	maps.DeleteFunc(t.denials, func(_ string, d leaseDenial) bool { return t.clock.Since(d.deniedAt) > denialTTL })
}
