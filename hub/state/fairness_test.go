package state

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestReservationAppliesToOtherNamespacesOnlyWithAGrantedPriority(t *testing.T) {
	for name, c := range map[string]struct {
		quota     string
		priority  int
		unclaimed bool
		reserves  bool
	}{
		"with no quota":                      {priority: 1},
		"with a quota that grants nothing":   {priority: 1, quota: `maxWorkloads: 9`},
		"at priority 0 against pool members": {unclaimed: true},
		"with a grant":                       {priority: 1, quota: `maxPriority: 1`, reserves: true},
	} {
		t.Run(name, func(t *testing.T) {
			g, h := NewWithT(t), newHub(east(4))
			if c.quota != "" {
				h.setQuota("wide", c.quota)
			}
			h.create("team", "first", 0, 1)
			h.settle()
			h.create("wide", "large", c.priority, 4)
			h.settle()
			h.create("team", "small", 0, 1)
			h.edit("small", func(s *agents.Sandbox) {
				if c.unclaimed {
					s.Labels = map[string]string{agents.PoolLabel: "warm", agents.ClaimedLabel: "false"}
				}
			})
			g.Expect(sets.New(h.placed()...).Has("small")).To(Equal(!c.reserves))
		})
	}
}

func TestNamespacesTakeTurnsOnAFullFleetWhateverPriorityTheyGiveThemselves(t *testing.T) {
	g, h := NewWithT(t), newHub(east(1))
	for i := range 20 {
		h.create("bulk", fmt.Sprintf("bulk-%02d", i), 1000, 1)
	}
	h.settle()
	h.create("single", "a", 0, 1)
	h.create("single", "b", 0, 1)
	for _, next := range []string{"bulk-00", "bulk-01", "a", "bulk-02", "b", "bulk-03", "bulk-04"} {
		g.Expect(h.placed()).To(ConsistOf(next))
		h.delete(next)
	}
}

func TestExpectedWorkloadDelaysNoOtherNamespace(t *testing.T) {
	g, h := NewWithT(t), newHub(east(4))
	h.create("slow", "unread", 9, 1)
	h.create("team", "box", 0, 1)
	h.catchUp()
	h.catchUp()
	h.reconcile("box")
	g.Expect(h.stored["box"].Labels).To(HaveKey(seedbed.SeedLabel))
}

func TestSchedulerPanicAffectsOnlyOneRequest(t *testing.T) {
	g, h := NewWithT(t), newHub(east(4))
	h.create("team", "bad", 0, 1)
	h.catchUp()
	request := requestOf(h.cached["bad"])
	request.Placement, _ = request.Placement.WithPolicy(seedbed.PlacementPolicySpec{Strategy: seedbed.Pack, Preferred: make([]seedbed.Preference, 1)})
	request.Placement.Policy.Preferred = nil // This makes scoring index out of range.
	var decision scheduler.Decision
	g.Expect(func() { decision = h.Allocate(ViewOf(h.cached["bad"], nil), request) }).NotTo(Panic())
	g.Expect(decision.Reason).To(Equal("InternalError"))

	h.enqueued.Delete("bad")
	h.create("team", "good", 0, 1)
	g.Expect(h.placed()).To(ConsistOf("good"))
}

func TestDeletingAWorkloadDoesNotRewordPendingMessages(t *testing.T) {
	g, h := NewWithT(t), newHub(east(1))
	for i := range 50 {
		h.create("team", fmt.Sprint(i), 0, 1)
	}
	h.settle()
	// The hub frees the capacity at once, and the spoke's node report follows later.
	occupied := east(1)
	occupied.Status.Nodes.Groups[0].LargestFree = []seedbed.Amounts{seedtest.Amounts("pods=99")}
	h.setSeed(occupied)
	h.delete("0")
	h.catchUp()
	h.setSeed(east(1))
	g.Expect(h.enqueued.UnsortedList()).To(ConsistOf("0", "1"))

	h.settle()
	cordoned := east(1)
	cordoned.Spec.Unschedulable = true
	h.setSeed(cordoned)
	h.settle()
	g.Expect(h.messages["49"]).To(HaveSuffix("is cordoned"), "a new cause must still be reported")
}

func TestCapacityAndQuotaAreHeldUntilThePodHasStopped(t *testing.T) {
	g, h := NewWithT(t), newHub(east(1))
	h.create("team", "first", 0, 1)
	h.create("team", "second", 0, 1)
	h.settle()
	h.edit("first", func(s *agents.Sandbox) {
		s.Status.Phase, s.Status.Conditions = agents.SandboxFailed, []metav1.Condition{{Type: "PodStopping", Status: metav1.ConditionTrue}}
	})
	g.Expect(h.placed()).To(ConsistOf("first"))
	g.Expect(h.NamespaceUsage("team")).To(Equal(seedtest.Amounts("cpu=1 pods=1 workloads=1")))
	h.edit("first", func(s *agents.Sandbox) { s.Status.Conditions = nil })
	g.Expect(h.placed()).To(ConsistOf("first", "second"))
}

func TestSandboxesWakeInTheOrderOfTheRequestsAndBeforeNewOnesStart(t *testing.T) {
	g, h := NewWithT(t), newHub(east(1))
	for _, name := range []string{"old", "middle", "young"} {
		h.create("team", name, 0, 1)
		h.settle()
		h.edit(name, func(s *agents.Sandbox) {
			b, _ := binding.Of(s)
			b.Demand = nil
			b.Attach(s)
		})
	}
	h.create("team", "running", 0, 1)
	h.settle()
	h.create("team", "new", 0, 1)
	var allocated []string
	h.onBind = func(s *agents.Sandbox, _ scheduler.Allocation) { allocated = append(allocated, s.Name) }
	for _, name := range []string{"young", "old", "middle"} {
		h.edit(name, func(s *agents.Sandbox) {
			s.Annotations[seedbed.WakeAnnotation] = "request"
			s.Generation++
		})
		h.settle()
	}
	for _, name := range []string{"running", "young", "old", "middle"} {
		h.delete(name)
		h.settle()
	}
	g.Expect(allocated).To(Equal([]string{"young", "old", "middle", "new"}))
}
