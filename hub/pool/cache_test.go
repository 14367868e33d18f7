package pool

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var set = &agents.SandboxSet{ObjectMeta: metav1.ObjectMeta{Name: "warm"}}

func member(version string) *agents.Sandbox {
	sandbox := &agents.Sandbox{
		ObjectMeta: metav1.ObjectMeta{Name: "warm-a", UID: "a", ResourceVersion: version, Labels: Selector(set.Name)},
		Status: agents.SandboxStatus{
			Phase: agents.SandboxRunning, SandboxIP: "192.0.2.1", Conditions: []metav1.Condition{{Type: agents.ConditionReady, Status: metav1.ConditionTrue}},
		},
	}
	binding.New("east", "default").Attach(sandbox)
	return sandbox
}

func claimed(version string) *agents.Sandbox {
	sandbox := member(version)
	sandbox.Labels[agents.ClaimedLabel], sandbox.Labels[agents.ClaimNameLabel] = "true", "mine"
	return sandbox
}

func TestALaggingCacheUndoesNoWrite(t *testing.T) {
	g, clk := NewWithT(t), clocktesting.NewFakePassiveClock(time.Now())
	s := NewCache(clk)
	spares := func() []*Member { return s.Spares(client.ObjectKeyFromObject(set)) }

	s.Wrote(member("5"))
	g.Expect(spares()).To(HaveLen(1))
	s.Wrote(claimed("7"))
	s.Observe(member("6"), false)
	g.Expect(spares()).To(BeEmpty())

	s.Observe(claimed("8"), true)
	s.Wrote(member("5"))
	g.Expect(spares()).To(BeEmpty(), "a late answer brought back what is gone")

	s.Wrote(member("9"))
	clk.SetTime(clk.Now().Add(patience + time.Second))
	g.Expect(spares()).To(BeEmpty(), "what the cache never showed counts for ever")
}

func TestAPromiseHoldsUntilTheMemberChanges(t *testing.T) {
	g, s := NewWithT(t), NewCache(clock.RealClock{})
	promise := func(claim string) []*Member {
		return s.Promise(claim, set, 1, func(*Member) bool { return true })
	}

	s.Observe(member("5"), false)
	g.Expect(promise("mine")).To(HaveLen(1))
	s.Observe(member("5"), false)
	g.Expect(promise("theirs")).To(BeEmpty())
	s.Observe(member("6"), false)
	g.Expect(promise("theirs")).To(HaveLen(1))
	s.Release(client.ObjectKey{Name: "theirs"})
	g.Expect(promise("mine")).To(HaveLen(1))
}
