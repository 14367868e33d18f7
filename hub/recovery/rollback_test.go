package recovery

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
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
