package pool

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func testSet(replicas int32) *agents.SandboxSet {
	return &agents.SandboxSet{ObjectMeta: metav1.ObjectMeta{Name: "warm", UID: "set"}, Spec: agents.SandboxSetSpec{Replicas: replicas}}
}

// testMember builds a member whose state is described by the words of its name, such as "ready old lost".
func testMember(name string) *Member {
	is := func(word string) bool { return slices.Contains(strings.Fields(name), word) }
	m := &Member{Ready: is("ready"), Sandbox: &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{agents.TemplateHashLabel: "new"}, CreationTimestamp: metav1.NewTime(now),
	}}}
	if !is("stray") {
		m.OwnerReferences = []metav1.OwnerReference{OwnerRef(testSet(0))}
	}
	if is("old") {
		m.Labels[agents.TemplateHashLabel] = "old"
	}
	if is("ended") {
		m.Status.Phase = agents.SandboxFailed
	}
	if is("earlier") {
		m.CreationTimestamp.Time = now.Add(-time.Minute)
	}
	for seed := range availabilities {
		if is(seed) {
			m.Binding.Seed = seed
		}
	}
	return m
}

var availabilities = map[string]Availability{"held": SeedUncertain, "lost": SeedLost, "closed": SeedClosed}

var testRequirements = Requirements{Set: "set", Revision: "new"}

func inventoryOf(set *agents.SandboxSet, members []*Member) *Inventory {
	return NewInventory(set, testRequirements, members, func(seed string) SeedAvailability { return SeedAvailability{Availability: availabilities[seed]} }, now)
}

func testMembers(names ...string) (members []*Member) {
	for _, name := range names {
		members = append(members, testMember(name))
	}
	return members
}

func namesOf(members []*Member) (names []string) {
	for _, m := range members {
		names = append(names, m.Name)
	}
	return names
}

func TestPlan(t *testing.T) {
	for name, c := range map[string]struct {
		replicas       int32
		members        []string
		adopts, delete []string
		creates        []int
	}{
		"fills the pool":                                  {replicas: 3, members: []string{"ready"}, creates: []int{0, 0}},
		"scales down starting members first":              {replicas: 1, members: []string{"ready", "starting"}, delete: []string{"starting"}},
		"replaces one of two at a time":                   {replicas: 2, members: []string{"ready old a", "ready old b"}, delete: []string{"ready old a"}, creates: []int{0}},
		"waits for a replacement to be ready":             {replicas: 2, members: []string{"ready old", "starting"}},
		"replaces members on a lost Seed, and keeps them": {replicas: 1, members: []string{"ready lost"}, creates: []int{0}},
		"does not replace an unverified member":           {replicas: 1, members: []string{"ready held"}},
		"does not count an unverified member as surplus":  {replicas: 1, members: []string{"ready held", "ready"}},
		"evacuates a closed Seed":                         {replicas: 1, members: []string{"ready closed"}, delete: []string{"ready closed"}, creates: []int{0}},
		"backs off before replacing a broken member":      {replicas: 1, members: []string{"ended"}},
		"counts the failure after the backoff":            {replicas: 1, members: []string{"ended earlier"}, delete: []string{"ended earlier"}, creates: []int{1}},
		"does not count an outdated member's failure":     {replicas: 1, members: []string{"ended old"}, delete: []string{"ended old"}, creates: []int{0}},
		"adopts before anything else":                     {replicas: 2, members: []string{"ready stray"}, adopts: []string{"ready stray"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, plan := NewWithT(t), inventoryOf(testSet(c.replicas), testMembers(c.members...)).Plan()
			g.Expect(namesOf(plan.Adopt)).To(ConsistOf(c.adopts))
			g.Expect(namesOf(plan.Delete)).To(ConsistOf(c.delete))
			g.Expect(plan.Create).To(ConsistOf(c.creates))
		})
	}
}

func TestASetThatCannotBeReadKeepsItsMembers(t *testing.T) {
	set := testSet(0)
	set.Unreadable.Spec = "malformed"
	NewWithT(t).Expect(inventoryOf(set, testMembers("ready", "starting")).Plan()).To(BeZero())
}

func TestPlansConvergeWithinTheirBudgets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, want := NewWithT(t), rapid.IntRange(0, 80).Draw(t, "replicas")
		unavailable, atOnce := rapid.IntRange(1, 9).Draw(t, "unavailable"), rapid.IntRange(1, 90).Draw(t, "at once")
		set := testSet(int32(want))
		set.Spec.UpdateStrategy.MaxUnavailable, set.Spec.ScaleStrategy.MaxUnavailable = new(intstr.FromInt(unavailable)), new(intstr.FromInt(atOnce))
		members := testMembers(rapid.SliceOfN(rapid.SampledFrom([]string{"ready", "ready old", "starting", "starting old", "ended earlier", "ready closed"}), 0, 150).Draw(t, "members")...)
		for range 400 {
			before := inventoryOf(set, members)
			plan := before.Plan()
			members = slices.DeleteFunc(members, func(m *Member) bool { return slices.Contains(plan.Delete, m) })
			members = append(members, testMembers(slices.Repeat([]string{"starting"}, len(plan.Create))...)...)
			after := inventoryOf(set, members)
			g.Expect(len(after.ready)).To(BeNumerically(">=", min(len(before.ready), want-unavailable)))
			if len(plan.Create) > 0 {
				starting, _ := after.splitOutdated(after.starting)
				g.Expect(len(starting)).To(BeNumerically("<=", atOnce))
				g.Expect(len(after.ready) + len(starting)).To(BeNumerically("<=", want))
			}
			if len(after.starting) > 0 {
				after.starting[0].Ready = true
			} else if len(plan.Delete) == 0 {
				break
			}
		}
		g.Expect(members).To(HaveLen(want))
		g.Expect(inventoryOf(set, members).Status(conditions.Cause{}, now).UpdatedAvailableReplicas).To(BeEquivalentTo(want))
	})
}
