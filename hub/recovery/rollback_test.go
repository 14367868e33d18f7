package recovery

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestTwoSeedsProveARollbackForASeedThatShowsNone(t *testing.T) {
	started := time.Unix(1e9, 0)
	g, finder, confirmations := NewWithT(t), &Finder{Clock: clocktesting.NewFakePassiveClock(started)}, 0
	g.Expect(finder.Start(t.Context())).To(Succeed())
	finder.RollbackConfirmed.Subscribe(func(struct{}) { confirmations++ })
	old, recent := sandboxtest.New("old"), sandboxtest.New("recent")
	old.CreationTimestamp, recent.CreationTimestamp = metav1.NewTime(started.Add(-time.Hour)), metav1.NewTime(started)

	finder.recordInspection("quiet", nil, comparison{})
	finder.recordInspection("east", map[string]int64{"east": 1, "west": 1}, comparison{})
	g.Expect(finder.MayBeRolledBack(old, "east")).To(BeTrue())
	g.Expect(finder.MayBeRolledBack(old, "quiet")).To(BeFalse(), "one spoke may lie, however many Seeds it names")
	g.Expect(confirmations).To(BeZero())

	finder.recordInspection("west", map[string]int64{"west": 1}, comparison{})
	finder.recordInspection("north", map[string]int64{"north": 1}, comparison{})
	g.Expect(finder.MayBeRolledBack(old, "quiet")).To(BeTrue())
	g.Expect(finder.MayBeRolledBack(recent, "quiet")).To(BeFalse())
	g.Expect(confirmations).To(Equal(1))
}

func TestTheWaitForAQuorumEndsWithTheLastReachableSeedOrATimeout(t *testing.T) {
	started := time.Unix(1e9, 0)
	old, recent := sandboxtest.New("old"), sandboxtest.New("recent")
	old.CreationTimestamp, recent.CreationTimestamp = metav1.NewTime(started.Add(-time.Hour)), metav1.NewTime(started)
	for name, end := range map[string]func(*Finder, *clocktesting.FakePassiveClock){
		"the last Seed is inspected": func(f *Finder, _ *clocktesting.FakePassiveClock) { f.recordInspection("west", nil, comparison{}) },
		"the last Seed hangs":        func(_ *Finder, c *clocktesting.FakePassiveClock) { c.SetTime(c.Now().Add(quorumTimeout)) },
	} {
		t.Run(name, func(t *testing.T) {
			g, clock := NewWithT(t), clocktesting.NewFakePassiveClock(started)
			finder := &Finder{Clock: clock, seeds: map[string]seedFacts{"east": {reachable: true}, "west": {reachable: true}, "down": {}}}
			g.Expect(finder.Start(t.Context())).To(Succeed())
			clock.SetTime(started.Add(2 * quorumTimeout))
			g.Expect(finder.AwaitsQuorum(old)).To(BeTrue(), "the timeout starts with the first inspection")

			finder.recordInspection("east", nil, comparison{})
			g.Expect(finder.AwaitsQuorum(old)).To(BeTrue())
			g.Expect(finder.AwaitsQuorum(recent)).To(BeFalse())

			end(finder, clock)
			g.Expect(finder.AwaitsQuorum(old)).To(BeFalse())
		})
	}
}

func TestAWorkloadThatARollbackBringsBackWaitsForItsStoppingCopy(t *testing.T) {
	pending := box()
	pending.UID = "same"
	g, h := NewWithT(t), newRestoredHub(pending)
	seed := h.addSeed("east", pending)
	original, b := workload.Sandboxes.Wrap(pending), binding.New("east", "default")
	b.Origin = string(pending.UID)
	stopping := workload.NewCopy(workload.Sandboxes, original, workload.Admit(original, b), "fleet")
	stopping.Object().SetDeletionTimestamp(new(metav1.NewTime(h.clock.Now())))
	h.spokes.held["east"] = stopping
	h.connect(t, seed)

	g.Expect(h.NeedsRecovery(pending)).To(BeTrue())
	g.Expect(h.FindCopy(t.Context(), workload.Sandboxes, pending)).
		To(And(HaveField("Wait.Message", ContainSubstring("east has stopped")), HaveField("AwaitsDeletion", true), HaveField("Adopt", BeNil())))
	delete(h.spokes.held, "east")
	g.Expect(h.FindCopy(t.Context(), workload.Sandboxes, pending)).To(BeZero())
}
