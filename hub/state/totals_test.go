package state

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func sandbox(name, seed string, phase agents.SandboxPhase, conditions ...metav1.Condition) workload.Workload {
	s := sandboxtest.New(name)
	if seed != workload.NoSeed {
		binding.New(seed, "default").Attach(s)
	}
	s.Status.Phase, s.Status.Conditions = phase, conditions
	return workload.Sandboxes.Wrap(s)
}

func TestTotalsFollowWorkloads(t *testing.T) {
	g, tracker := NewWithT(t), NewTotals()
	unplaced := metav1.Condition{Type: "Placed", Status: "False", Reason: "NoSeedFits"}
	tracker.Observe("Sandbox", sandbox("a", workload.NoSeed, "", unplaced), false)
	tracker.Observe("Sandbox", sandbox("b", workload.NoSeed, "", unplaced), false)
	tracker.Observe("Sandbox", sandbox("b", "east", "Running", metav1.Condition{Type: "Ready", Status: "Unknown"}), false)
	tracker.Observe("Sandbox", sandbox("c", "east", "Failed"), false)
	tracker.Observe("Sandbox", sandbox("c", "east", "Failed"), true)

	totals, datacenters := tracker.Seed("east")
	g.Expect(totals).To(Equal(seedbed.Totals{Workloads: 1, Summary: map[string]seedbed.KindSummary{"Sandbox": {
		Total: 1, Phases: map[string]int64{"Unknown": 1}, Conditions: map[string]seedbed.ConditionCounts{"Ready": {Unknown: 1}},
	}}}))
	g.Expect(datacenters).To(Equal(map[string]int64{"default": 1}))

	totals, waiting := tracker.Fleet()
	g.Expect(totals.Summary["Sandbox"].Phases).To(Equal(map[string]int64{"Pending": 1, "Unknown": 1}))
	g.Expect(waiting).To(Equal(map[string]int64{"NoSeedFits": 1}))
}

func TestNumberOfPhasesIsBounded(t *testing.T) {
	tracker := NewTotals()
	for i := range 100 {
		tracker.Observe("Sandbox", sandbox(fmt.Sprint(i), "east", agents.SandboxPhase(fmt.Sprint("Phase", i))), false)
	}
	totals, _ := tracker.Seed("east")
	NewWithT(t).Expect(totals.Summary["Sandbox"].Phases).To(And(HaveLen(maxKeys+1), HaveKeyWithValue("Other", int64(100-maxKeys))))
}
