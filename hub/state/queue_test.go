package state

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func east(cpus int) *seedbed.Seed {
	return seedtest.New("east", "", seedtest.Node("a", fmt.Sprint("cpu=", cpus), nil))
}

func TestAllocationGoesByPriorityAndThenAgeEvenAfterARestart(t *testing.T) {
	g, h := NewWithT(t), newHub(east(1))
	h.create("team", "c", 0, 1)
	h.create("team", "d", 0, 1)
	h.create("team", "a", 9, 1)
	h.create("team", "b", 9, 1)
	h.create("team", "e", -1, 1)
	for _, next := range []string{"a", "b", "c", "d", "e"} {
		g.Expect(h.placed()).To(ConsistOf(next))
		h.delete(next)
		if next == "b" {
			h.restart()
		}
	}
}

func TestAGrantedPriorityGoesBeforeOtherNamespacesEvenAfterARestart(t *testing.T) {
	g, h := NewWithT(t), newHub(east(1))
	h.setQuota("granted", `maxPriority: 9`)
	h.create("team", "c", 99, 1)
	h.create("granted", "a", 9, 1)
	h.create("granted", "b", 1, 1)
	for _, next := range []string{"a", "b", "c"} {
		g.Expect(h.placed()).To(ConsistOf(next))
		h.delete(next)
		h.restart()
	}
}

func TestSmallWorkloadsDoNotStarveALargeOne(t *testing.T) {
	for name, prepare := range map[string]func(*hub){
		"of capacity": func(h *hub) { h.setSeed(east(2)) },
		"of quota":    func(h *hub) { h.setQuota("team", `hard: {cpu: 2}`) },
	} {
		t.Run(name, func(t *testing.T) {
			g, h := NewWithT(t), newHub(east(100))
			prepare(h)
			h.create("team", "first", 0, 1)
			g.Expect(h.placed()).To(ConsistOf("first"))
			h.create("team", "large", 1, 2)
			h.create("team", "small", 0, 1)
			g.Expect(h.placed()).To(ConsistOf("first"))
			g.Expect(h.messages["small"]).To(HaveSuffix("reserved for a higher-priority workload"))
			h.delete("first")
			g.Expect(h.placed()).To(ConsistOf("large"))
		})
	}
}

func TestDeletingAPendingWorkloadFreesItsReservation(t *testing.T) {
	g, h := NewWithT(t), newHub(east(2))
	h.create("team", "first", 2, 1)
	h.create("team", "large", 1, 2)
	h.create("team", "small", 0, 1)
	g.Expect(h.placed()).To(ConsistOf("first"))
	h.delete("large")
	g.Expect(h.placed()).To(ConsistOf("first", "small"))
}

func TestWorkloadThatCannotFitBlocksNoOther(t *testing.T) {
	g, h := NewWithT(t), newHub(east(4))
	h.setQuota("capped", `{hard: {cpu: 2}, maxPriority: 9}`)
	h.setQuota("team", `maxPriority: 9`)
	h.create("capped", "first", 9, 2)
	h.create("capped", "over quota", 9, 2)
	h.create("capped", "over any quota", 9, 3)
	h.create("team", "huge", 9, 5)
	h.create("team", "small", 0, 2)
	g.Expect(h.placed()).To(ConsistOf("first", "small"))
}

func TestFreedCapacityRequeuesOnlyWorkloadsThatFit(t *testing.T) {
	g, h := NewWithT(t), newHub(east(1))
	for i := range 50 {
		h.create("team", fmt.Sprint(i), 0, 1)
	}
	g.Expect(h.placed()).To(ConsistOf("0"))
	h.ObserveSeed(east(1), false)
	g.Expect(h.enqueued).To(BeEmpty())
	h.ObserveSeed(east(2), false)
	g.Expect(h.enqueued).To(Equal(sets.New("1")))
}

func TestAssumedAllocationIsRevokedWhenItsSeedIsCordoned(t *testing.T) {
	g, h := NewWithT(t), newHub(east(0))
	h.create("team", "box", 0, 1)
	h.settle()
	h.setSeed(east(1))
	g.Expect(h.SeedUsage("east")).To(HaveKey("default"))

	cordoned := east(1)
	cordoned.Spec.Unschedulable = true
	h.setSeed(cordoned)
	g.Expect(h.placed()).To(BeEmpty())
	g.Expect(h.SeedUsage("east")).To(BeEmpty())
}

func TestMoveHoldsCapacityAtBothEndsAndQuotaOnce(t *testing.T) {
	g, h := NewWithT(t), newHub(east(4))
	h.create("team", "box", 0, 1)
	h.settle()
	h.edit("box", func(sandbox *agents.Sandbox) {
		b, _ := binding.Of(sandbox)
		b.Next = &seedbed.Move{Seed: "west", Datacenter: "default", Demand: b.Demand}
		b.Attach(sandbox)
	})
	h.settle()
	one := seedtest.Amounts("cpu=1 pods=1 workloads=1")
	g.Expect([]seedbed.Amounts{h.SeedUsage("east")["default"], h.SeedUsage("west")["default"], h.NamespaceUsage("team")}).To(HaveEach(one))
}

func TestWorkloadThatGoesOverQuotaStopsReservingCapacity(t *testing.T) {
	g, h := NewWithT(t), newHub(east(4))
	h.setQuota("capped", `{hard: {cpu: 3}, maxPriority: 1}`)
	h.create("team", "first", 9, 2)
	h.settle()
	h.create("capped", "large", 1, 3)
	h.create("team", "small", 0, 1)
	g.Expect(h.placed()).To(ConsistOf("first"))
	h.create("capped", "equal", 1, 1)
	g.Expect(h.placed()).To(ConsistOf("first", "equal", "small"))
}

func TestPoolRefillsDoNotStarveALargeWorkload(t *testing.T) {
	g, h := NewWithT(t), newHub(east(2))
	h.create("red", "a", 0, 1)
	h.create("red", "b", 0, 1)
	h.settle()
	h.create("red", "refill", 0, 1)
	h.edit("refill", func(s *agents.Sandbox) {
		s.Labels = map[string]string{agents.PoolLabel: "warm", agents.ClaimedLabel: "false"}
	})
	h.create("red", "large", 0, 2)
	h.settle()
	h.delete("a")
	g.Expect(h.placed()).To(ConsistOf("b"))
	h.delete("b")
	g.Expect(h.placed()).To(ConsistOf("large"))
	h.delete("large")
	g.Expect(h.placed()).To(ConsistOf("refill"))
}
