package failover

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	testingclock "k8s.io/utils/clock/testing"
)

func TestTheGracePeriodRestartsWhenTheFailoverHoldEnds(t *testing.T) {
	g, clock := NewWithT(t), testingclock.NewFakeClock(time.Unix(1e9, 0))
	tracker := NewOutageTracker(clock)
	tracker.Observe("never-joined", false, true)
	tracker.Observe("a", true, true)
	tracker.Observe("b", true, false)
	g.Expect(tracker.SeedCounts().FailoverHeld()).To(BeFalse(), "half is not more than half")
	tracker.Observe("c", true, true)
	clock.Step(time.Hour)
	g.Expect(tracker.Status("a").FailoverHeld).To(BeTrue())

	tracker.Observe("c", true, false)
	clock.Step(time.Second)
	g.Expect(tracker.Status("a")).To(Equal(OutageStatus{Down: true, DownFor: time.Hour + time.Second, GraceElapsed: time.Second, SinceRenewal: time.Hour + time.Second}))
	tracker.Observe("a", true, false)
	tracker.Observe("a", true, true)
	g.Expect(tracker.Status("a")).To(Equal(OutageStatus{Down: true}))
}

func TestRenewalAndDenialExcludeEachOther(t *testing.T) {
	g, clock := NewWithT(t), testingclock.NewFakeClock(time.Unix(1e9, 0))
	tracker := NewOutageTracker(clock)
	tracker.Observe("a", true, true)
	clock.Step(time.Minute)
	g.Expect(tracker.DenyLease("a", "first", time.Minute)).To(BeTrue())
	g.Expect(tracker.Renew("a")).To(ConsistOf("first"))
	g.Expect(tracker.DenyLease("a", "second", time.Minute)).To(BeFalse())
	clock.Step(denialTTL + 1)
	g.Expect(tracker.Renew("a")).To(BeEmpty())
}
