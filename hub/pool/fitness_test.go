package pool

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// running returns a member's Sandbox that is on a node, with the given status and reason in its Ready condition.
func running(ready metav1.ConditionStatus, reason string) *agents.Sandbox {
	sandbox := testMember("member").Sandbox
	sandbox.Labels[agents.PoolLabel], sandbox.Labels[agents.ClaimedLabel] = "warm", "false"
	binding.Binding{Seed: "east", Datacenter: "default", Binding: seedbed.Binding{ID: "id"}}.Attach(sandbox)
	sandbox.Status = agents.SandboxStatus{
		Phase: agents.SandboxRunning, NodeName: "a", SandboxIP: "192.0.2.1", Conditions: []metav1.Condition{{Type: agents.ConditionReady, Status: ready, Reason: reason}},
	}
	return sandbox
}

// seenAs returns a member for which each of the versions was observed in turn, at the time now minus ago.
func seenAs(ago time.Duration, versions ...*agents.Sandbox) (m *Member) {
	for _, version := range versions {
		next := MemberOf(version)
		next.trackReadiness(m, now.Add(-ago))
		m = next
	}
	return m
}

func TestAMemberThatDoesNotStayReadyBreaks(t *testing.T) {
	ready, crashing, slow := running("True", ""), running("False", agents.ReasonStartContainerFailed), running("False", agents.ReasonPodReady)
	unscheduled, paused, unknown := running("False", agents.ReasonUnschedulable), running("False", ""), running("Unknown", "")
	unscheduled.Status.NodeName, paused.Status.NodeName, paused.Status.Phase = "", "", agents.SandboxPaused
	for name, c := range map[string]struct {
		m    *Member
		want State
	}{
		"ready":                            {seenAs(time.Hour, ready), Available},
		"unready for a minute":             {seenAs(time.Minute, ready, slow), Starting},
		"unready for two minutes":          {seenAs(2*time.Minute, ready, slow), Broken},
		"crashing from the start":          {seenAs(2*time.Minute, crashing, slow), Broken},
		"slow to start":                    {seenAs(9*time.Minute, slow), Starting},
		"too slow":                         {seenAs(10*time.Minute, slow), Broken},
		"ready again":                      {seenAs(time.Hour, ready, crashing, ready), Available},
		"ready between its crashes":        {seenAs(0, ready, crashing, ready, crashing, ready, crashing, ready), Broken},
		"waiting for a node":               {seenAs(time.Hour, unscheduled), Starting},
		"of unknown readiness for a while": {seenAs(time.Hour, ready, unknown), Starting},
		"paused by an eviction":            {seenAs(0, ready, paused), Broken},
	} {
		NewWithT(t).Expect(testRequirements.Evaluate(c.m, SeedAvailability{}, now).State).To(Equal(c.want), name)
	}
}

func TestACrashingMemberDoesNotStopTheRefillAndIsReplaced(t *testing.T) {
	g, set := NewWithT(t), testSet(3)
	set.Spec.ScaleStrategy.MaxUnavailable = new(intstr.FromInt(1))
	versions := []*agents.Sandbox{running("True", ""), running("False", agents.ReasonStartContainerFailed)}
	inventory := inventoryOf(set, []*Member{seenAs(time.Second, versions...)})
	g.Expect(inventory.Plan()).To(And(HaveField("Create", HaveLen(1)), HaveField("Delete", BeEmpty())))
	g.Expect(inventory.RequeueAfter).To(Equal(unreadyTimeout - time.Second))
	g.Expect(inventoryOf(set, []*Member{seenAs(3*time.Minute, versions...)}).Plan().Delete).To(HaveLen(1))
}

func TestMemberIsFitOnlyIfItsCopyIsReadyAndWasNeverClaimed(t *testing.T) {
	m := MemberOf(running("True", ""))
	for name, c := range map[string]struct {
		change func(*agents.Sandbox)
		fit    bool
	}{
		"as on the hub": {func(*agents.Sandbox) {}, true},
		"failed":        {func(s *agents.Sandbox) { s.Status.Phase = agents.SandboxFailed }, false},
		"unready":       {func(s *agents.Sandbox) { s.Status.Conditions[0].Status = metav1.ConditionFalse }, false},
		"being deleted": {func(s *agents.Sandbox) { s.DeletionTimestamp = new(metav1.NewTime(now)) }, false},
		"once claimed":  {func(s *agents.Sandbox) { delete(s.Annotations, seedbed.SpareAnnotation) }, false},
	} {
		spokeCopy := m.DeepCopy()
		spokeCopy.Annotations[seedbed.SpareAnnotation] = "true"
		c.change(spokeCopy)
		NewWithT(t).Expect(testRequirements.Evaluate(m.AsOnSpoke(spokeCopy), SeedAvailability{}, now).Fit()).To(Equal(c.fit), name)
	}
	NewWithT(t).Expect(testRequirements.Evaluate(m.AsOnSpoke(nil), SeedAvailability{}, now).Fit()).To(BeFalse())
}

func TestMemberWithoutEnvironmentAnnotationIsKeptAndAnnotated(t *testing.T) {
	g, requirements, m := NewWithT(t), testRequirements, testMember("ready")
	requirements.Environment = `{"Secret key":"a"}`
	plan := NewInventory(testSet(1), requirements, []*Member{m}, func(string) SeedAvailability { return SeedAvailability{} }, now).Plan()
	g.Expect(plan).To(Equal(Plan{Annotate: []*Member{m}}))
}

func TestSetLimitsItsUnplacedMembers(t *testing.T) {
	unschedulable := func(n int) []*Member {
		members := testMembers(slices.Repeat([]string{"starting"}, n)...)
		for _, m := range members {
			m.Status.Conditions = []metav1.Condition{{Type: seedbed.WorkloadPlaced, Status: metav1.ConditionFalse}}
		}
		return members
	}
	g, set := NewWithT(t), testSet(10000)
	g.Expect(inventoryOf(set, nil).Plan().Create).To(HaveLen(initialUnplaced))
	g.Expect(inventoryOf(set, unschedulable(initialUnplaced)).Plan()).To(And(HaveField("Create", BeEmpty()), HaveField("Delete", BeEmpty())))
	g.Expect(inventoryOf(set, unschedulable(maxUnplaced+7)).Plan().Delete).To(HaveLen(7))
	g.Expect(inventoryOf(set, testMembers(slices.Repeat([]string{"ready"}, 100)...)).Plan().Create).To(HaveLen(BatchSize))
}
