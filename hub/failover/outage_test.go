package failover

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	testingclock "k8s.io/utils/clock/testing"
)

func TestTheGracePeriodRestartsWhenTheFailoverHoldEnds(t *testing.T) {
	g, clock := NewWithT(t), testingclock.NewFakeClock(time.Unix(1e9, 0))
	tracker := NewOutageTracker(clock)
	tracker.Observe("never-joined", SeedState{Joined: false, Down: true})
	tracker.Observe("a", SeedState{Joined: true, Down: true})
	tracker.Observe("b", SeedState{Joined: true, Down: false})
	g.Expect(tracker.Status("a").FailoverHeld).To(BeFalse(), "half is not more than half")
	tracker.Observe("c", SeedState{Joined: true, Down: true})
	clock.Step(time.Hour)
	g.Expect(tracker.Status("a").FailoverHeld).To(BeTrue())

	tracker.Observe("c", SeedState{Joined: true, Down: false})
	clock.Step(time.Second)
	g.Expect(tracker.Status("a")).To(Equal(OutageStatus{Down: true, DownFor: time.Hour + time.Second, GraceElapsed: time.Second, SinceRenewal: time.Hour + time.Second}))
	tracker.Observe("a", SeedState{Joined: true, Down: false})
	tracker.Observe("a", SeedState{Joined: true, Down: true})
	g.Expect(tracker.Status("a")).To(Equal(OutageStatus{Down: true}))
}

func TestRenewalAndDenialExcludeEachOther(t *testing.T) {
	g, clock := NewWithT(t), testingclock.NewFakeClock(time.Unix(1e9, 0))
	tracker := NewOutageTracker(clock)
	tracker.Observe("a", SeedState{Joined: true, Down: true})
	clock.Step(time.Minute)
	g.Expect(tracker.DenyLease("a", "first", time.Minute)).To(BeTrue())
	g.Expect(tracker.Renew("a")).To(ConsistOf("first"))
	g.Expect(tracker.DenyLease("a", "second", time.Minute)).To(BeFalse())
	clock.Step(denialTTL + 1)
	g.Expect(tracker.Renew("a")).To(BeEmpty())
}

func TestFailoverFromATunnelIsHeldIfTheFaultMayBeTheRelays(t *testing.T) {
	up, down := SeedState{Joined: true, Tunnelled: true}, SeedState{Joined: true, Tunnelled: true, Down: true}
	neverLinked := down
	neverLinked.AwaitsFirstLink = true
	for name, tc := range map[string]struct {
		tunnels          []SeedState
		problem          string
		held             bool
		reasonOfTheFleet string
	}{
		"the only tunnel":      {[]SeedState{down}, "", false, "MostSeedsUp"},
		"half of the tunnels":  {[]SeedState{down, down, up, up}, "", false, "MostSeedsUp"},
		"most of the tunnels":  {[]SeedState{down, down, up}, "", true, "MostTunnelsDown"},
		"no way to the relays": {[]SeedState{down, up, up}, "closed", true, "RelaysDown"},
		"a first link":         {[]SeedState{neverLinked, up, up}, "", true, "AwaitingFirstLink"},
	} {
		g, clock := NewWithT(t), testingclock.NewFakeClock(time.Unix(1e9, 0))
		tracker := NewOutageTracker(clock)
		for i := range 5 {
			tracker.Observe(fmt.Sprint("direct-", i), SeedState{Joined: true, Down: i == 0})
		}
		for i, state := range tc.tunnels {
			tracker.Observe(fmt.Sprint("tunnel-", i), state)
		}
		tracker.ObserveRelays(tc.problem)
		clock.Step(time.Minute)
		g.Expect(tracker.Status("tunnel-0").FailoverHeld).To(Equal(tc.held), name)
		g.Expect(tracker.Status("direct-0")).To(And(HaveField("FailoverHeld", false), HaveField("GraceElapsed", time.Minute)), name)
		g.Expect(tracker.SeedCounts().Hold().Reason).To(Equal(tc.reasonOfTheFleet), name)
		if tracker.ObserveRelays(""); tc.problem != "" {
			g.Expect(tracker.Status("tunnel-0")).To(And(HaveField("FailoverHeld", false), HaveField("GraceElapsed", BeZero())), name)
		}
	}
}
