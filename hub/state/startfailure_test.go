package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestStartFailureCountsUntilItExpiresOrTheWorkloadStarts(t *testing.T) {
	g, now, subject := NewWithT(t), time.Now(), StartFailureKey{Namespace: "team", Images: "a"}
	var tracker StartFailures
	failure := StartFailure{StartFailureKey: subject, Seed: "east", Reason: "ImagePullFailed", Time: now}
	tracker.Record("first", failure)
	tracker.Record("first", failure)
	tracker.Record("second", failure)
	g.Expect(tracker.BySeed(subject, now)).To(Equal(map[string]int{"east": 2}))
	g.Expect(tracker.BySeed(StartFailureKey{Namespace: "other", Images: "a"}, now)).To(BeEmpty())
	g.Expect(tracker.ForSeed("east", now)).To(ConsistOf(HaveField("Count", int64(2))))

	tracker.Started("second", "east")
	g.Expect(tracker.BySeed(subject, now)).To(Equal(map[string]int{"east": 1}))
	g.Expect(tracker.BySeed(subject, now.Add(startFailureTTL))).To(BeEmpty())
	g.Expect(tracker.ForSeed("east", now.Add(startFailureTTL))).To(BeEmpty())
}
