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

func TestLaggingCacheDoesNotUndoAWrite(t *testing.T) {
	g, clk := NewWithT(t), clocktesting.NewFakePassiveClock(time.Now())
	cache := NewCache(clk)
	unclaimed := func() []*Member { return cache.Unclaimed(client.ObjectKeyFromObject(set)) }

	cache.ObserveWrite(member("5"))
	g.Expect(unclaimed()).To(HaveLen(1))
	cache.ObserveWrite(claimed("7"))
	cache.Observe(member("6"), false)
	g.Expect(unclaimed()).To(BeEmpty())

	cache.Observe(claimed("8"), true)
	cache.ObserveWrite(member("5"))
	g.Expect(unclaimed()).To(BeEmpty(), "a late response brought back a deleted Sandbox")

	cache.ObserveWrite(member("9"))
	clk.SetTime(clk.Now().Add(unobservedTimeout + time.Second))
	g.Expect(unclaimed()).To(BeEmpty(), "a Sandbox that the hub's cache never showed is still counted")
}

func TestAssignmentLastsUntilTheMemberChanges(t *testing.T) {
	g, cache := NewWithT(t), NewCache(clock.RealClock{})
	assign := func(claim string) []*Member {
		return cache.Assign(claim, set, 1, func(*Member) bool { return true })
	}

	cache.Observe(member("5"), false)
	g.Expect(assign("mine")).To(HaveLen(1))
	cache.Observe(member("5"), false)
	g.Expect(assign("theirs")).To(BeEmpty())
	cache.Observe(member("6"), false)
	g.Expect(assign("theirs")).To(HaveLen(1))
	cache.UnassignAll(client.ObjectKey{Name: "theirs"})
	g.Expect(assign("mine")).To(HaveLen(1))
}
