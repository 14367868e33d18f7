package statussync

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

// world is a Sandbox that the hub has seen Running at generation 1.
type world struct {
	hub, spoke *agents.Sandbox
	facts      Observation
}

func newWorld() *world {
	w := &world{hub: sandboxtest.New("box")}
	w.facts.Binding = workload.Admit(workload.Sandboxes.Wrap(w.hub), binding.New("east", "default"))
	w.facts.Copy = w.wanted()
	w.spoke = w.facts.Copy.Object().(*agents.Sandbox)
	w.spoke.Generation = 7
	w.spoke.Status = agents.SandboxStatus{ObservedGeneration: 7, Phase: "Running", Conditions: []metav1.Condition{reported("Ready")}}
	w.apply(now)
	return w
}

func reported(conditionType string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: "True", Reason: "Spoke", LastTransitionTime: metav1.NewTime(now)}
}

func (w *world) wanted() workload.Workload {
	return workload.NewCopy(workload.Sandboxes, workload.Sandboxes.Wrap(w.hub), w.facts.Binding, "fleet")
}

func (w *world) apply(at time.Time) { Apply(workload.Sandboxes.Wrap(w.hub), w.facts, at) }

func (w *world) edit() {
	w.hub.Generation++
	w.hub.Spec.Paused = !w.hub.Spec.Paused
	w.facts.Binding = workload.Admit(workload.Sandboxes.Wrap(w.hub), w.facts.Binding)
}

func (w *world) forward() {
	workload.Refresh(w.facts.Copy, w.wanted())
	w.spoke.Generation++
}

func (w *world) act() { w.spoke.Status.ObservedGeneration = w.spoke.Generation }

func TestApply(t *testing.T) {
	outage := conditions.False("SeedUnreachable", "away")
	for _, tc := range []struct {
		name              string
		change            func(*world)
		observed          int64
		phase             agents.SandboxPhase
		ready, dispatched string
	}{
		{"at rest", func(*world) {}, 1, "Running", "True/Spoke", "True/Delivered"},
		{"edited", (*world).edit, 1, "Running", "True/Spoke", "True/Delivered"},
		{"edited and edited back, unseen by the spoke", func(w *world) { w.edit(); w.edit() }, 1, "Running", "True/Spoke", "True/Delivered"},
		{"forwarded", func(w *world) { w.edit(); w.forward() }, 1, "Running", "True/Spoke", "True/Delivered"},
		{"acted on", func(w *world) { w.edit(); w.forward(); w.act() }, 2, "Running", "True/Spoke", "True/Delivered"},
		{"a copy from the future", func(w *world) {
			admitted := w.facts.Binding
			w.edit()
			w.forward()
			w.act()
			w.hub.Generation, w.facts.Binding = 1, admitted
		}, 1, "Running", "True/Spoke", "True/Delivered"},
		{"out of reach", func(w *world) { w.facts.Copy, w.facts.Doubt = nil, outage }, 1, "Running", "Unknown/SeedUnreachable", "True/Delivered"},
		{"in sight but in doubt", func(w *world) { w.facts.Doubt = outage }, 1, "Running", "Unknown/SeedUnreachable", "True/Delivered"},
		{"unreadable", func(w *world) { w.spoke.Unreadable.Status = "junk" }, 1, "Running", "Unknown/CopyUnreadable", "True/Delivered"},
		{"a refused change", func(w *world) {
			w.facts.Obstacle = &conditions.Cause{Reason: "SpokeRefused", Message: "no"}
		}, 1, "Running", "True/Spoke", "False/UpdatePending"},
		{"lost", func(w *world) { w.facts.Copy, w.facts.Lost = nil, true }, 1, "Failed", "False/CopyLost", "False/CopyLost"},
		{"finished, whatever the spoke says next", func(w *world) { w.hub.Status.Phase = "Succeeded" }, 1, "Succeeded", "False/Succeeded", "True/Delivered"},
		{"deleted", func(w *world) { w.hub.DeletionTimestamp = &metav1.Time{Time: now} }, 1, "Terminating", "True/Spoke", "True/Delivered"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			tc.change(w)
			w.apply(now)
			g.Expect(w.hub.Status).To(And(HaveField("ObservedGeneration", tc.observed), HaveField("Phase", tc.phase)))
			conditions := map[string]string{"Placed": "True/Bound", "Dispatched": tc.dispatched, "Ready": tc.ready}
			if tc.phase.Final() {
				conditions["Finished"] = "True/" + string(tc.phase)
			}
			g.Expect(sandboxtest.Conditions(w.hub.Status)).To(Equal(conditions))

			before := w.hub.DeepCopy()
			w.apply(now.Add(time.Hour))
			g.Expect(w.hub).To(Equal(before), "a second look changes nothing")
		})
	}
}

func TestThePolicyIsBlamedOnlyWhileItHoldsTheWorkload(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.facts.Doubt = conditions.False("SeedUnreachable", "away")
	w.apply(now)
	g.Expect(w.hub.Status.Message).To(ContainSubstring("PlacementPolicy"))

	w.facts.SeedDead = true
	w.apply(now)
	g.Expect(w.hub.Status.Message).To(Equal("away"))

	w.facts.SeedDead, w.hub.Labels = false, map[string]string{agents.PoolLabel: "warm", agents.ClaimedLabel: "false"}
	w.apply(now)
	g.Expect(w.hub.Status.Message).To(Equal("away"), "a pool replaces its member")
}

func TestASpokeCannotFloodTheHub(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	huge := strings.Repeat("x", 1<<20)
	status := &w.spoke.Status
	status.Phase, status.Message, status.NodeName = agents.SandboxPhase(huge), huge, huge
	status.Conditions = []metav1.Condition{reported("Placed"), reported("not a type"), reported("Twice"), reported("Twice")}
	for i := range 1000 {
		status.Conditions = append(status.Conditions, reported(fmt.Sprint("Type", i)))
	}
	w.apply(now)

	g.Expect(len(fmt.Sprint(w.hub.Status))).To(BeNumerically("<", 8<<10))
	g.Expect(w.hub.Status.Conditions).To(HaveLen(maxConditions + 2))
	g.Expect(sandboxtest.Conditions(w.hub.Status)).To(And(HaveLen(maxConditions+2), HaveKeyWithValue("Placed", "True/Bound"), Not(HaveKey("not a type"))))
}
