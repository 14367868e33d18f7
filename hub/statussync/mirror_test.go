package statussync

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

// fixture is a Sandbox that the hub has seen Running at generation 1.
type fixture struct {
	hub, spoke  *agents.Sandbox
	observation Observation
}

func newFixture() *fixture {
	w := &fixture{hub: sandboxtest.New("box")}
	w.observation.Binding = workload.Admit(workload.Sandboxes.Wrap(w.hub), binding.New("east", "default"))
	w.observation.Copy = w.wanted()
	w.spoke = w.observation.Copy.Object().(*agents.Sandbox)
	w.spoke.Generation = 7
	w.spoke.Status = agents.SandboxStatus{ObservedGeneration: 7, Phase: "Running", Conditions: []metav1.Condition{reported("Ready")}}
	w.apply(now)
	return w
}

func reported(conditionType string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: "True", Reason: "Spoke", LastTransitionTime: metav1.NewTime(now)}
}

func (w *fixture) wanted() workload.Workload {
	return workload.NewCopy(workload.Sandboxes, workload.Sandboxes.Wrap(w.hub), w.observation.Binding, "fleet")
}

func (w *fixture) apply(at time.Time) { Apply(workload.Sandboxes.Wrap(w.hub), w.observation, at) }

func (w *fixture) edit() {
	w.hub.Generation++
	w.hub.Spec.Paused = !w.hub.Spec.Paused
	w.observation.Binding = workload.Admit(workload.Sandboxes.Wrap(w.hub), w.observation.Binding)
}

func (w *fixture) forward() {
	workload.UpdateCopy(w.observation.Copy, w.wanted())
	w.spoke.Generation++
}

func (w *fixture) act() { w.spoke.Status.ObservedGeneration = w.spoke.Generation }

func TestApply(t *testing.T) {
	outage := conditions.False("SeedUnreachable", "away")
	for _, tc := range []struct {
		name              string
		change            func(*fixture)
		observed          int64
		phase             agents.SandboxPhase
		ready, dispatched string
	}{
		{"unchanged", func(*fixture) {}, 1, "Running", "True/Spoke", "True/Delivered"},
		{"edited", (*fixture).edit, 1, "Running", "True/Spoke", "True/Delivered"},
		{"edited and edited back, unseen by the spoke", func(w *fixture) { w.edit(); w.edit() }, 1, "Running", "True/Spoke", "True/Delivered"},
		{"forwarded", func(w *fixture) { w.edit(); w.forward() }, 1, "Running", "True/Spoke", "True/Delivered"},
		{"acted on", func(w *fixture) { w.edit(); w.forward(); w.act() }, 2, "Running", "True/Spoke", "True/Delivered"},
		{"a copy newer than the workload", func(w *fixture) {
			admitted := w.observation.Binding
			w.edit()
			w.forward()
			w.act()
			w.hub.Generation, w.observation.Binding = 1, admitted
		}, 1, "Running", "True/Spoke", "True/Delivered"},
		{"unreachable", func(w *fixture) { w.observation.Copy, w.observation.StaleCause = nil, outage }, 1, "Running", "Unknown/SeedUnreachable", "True/Delivered"},
		{"observed, but possibly stale", func(w *fixture) { w.observation.StaleCause = outage }, 1, "Running", "Unknown/SeedUnreachable", "True/Delivered"},
		{"unreadable", func(w *fixture) { w.spoke.Unreadable.Status = "junk" }, 1, "Running", "Unknown/CopyUnreadable", "True/Delivered"},
		{"a refused change", func(w *fixture) {
			w.observation.DispatchError = &conditions.Cause{Reason: "SpokeRefused", Message: "no"}
		}, 1, "Running", "True/Spoke", "False/UpdatePending"},
		{"lost", func(w *fixture) { w.observation.Copy, w.observation.Lost = nil, true }, 1, "Failed", "False/CopyLost", "False/CopyLost"},
		{"finished, whatever the spoke says next", func(w *fixture) { w.hub.Status.Phase = "Succeeded" }, 1, "Succeeded", "False/Succeeded", "True/Delivered"},
		{"deleted", func(w *fixture) { w.hub.DeletionTimestamp = &metav1.Time{Time: now} }, 1, "Terminating", "True/Spoke", "True/Delivered"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, w := NewWithT(t), newFixture()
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
			g.Expect(w.hub).To(Equal(before), "applying the same observation again changes nothing")
		})
	}
}

func TestTheMessageNamesThePlacementPolicyOnlyIfItPreventsFailover(t *testing.T) {
	g, w := NewWithT(t), newFixture()
	w.observation.StaleCause = conditions.False("SeedUnreachable", "away")
	w.apply(now)
	g.Expect(w.hub.Status.Message).To(ContainSubstring("PlacementPolicy"))

	w.observation.SeedDead = true
	w.apply(now)
	g.Expect(w.hub.Status.Message).To(Equal("away"))

	w.observation.SeedDead, w.hub.Labels = false, map[string]string{agents.PoolLabel: "warm", agents.ClaimedLabel: "false"}
	w.apply(now)
	g.Expect(w.hub.Status.Message).To(Equal("away"), "a pool replaces its member")
}

func TestASpokeCannotFloodTheHub(t *testing.T) {
	g, w := NewWithT(t), newFixture()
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

func TestLostMessageMentionsABindingFromAnExportedManifest(t *testing.T) {
	g, w := NewWithT(t), workload.Sandboxes.Wrap(&agents.Sandbox{ObjectMeta: metav1.ObjectMeta{UID: "own"}})
	from := func(origin string) string {
		return lostMessage(w, binding.Binding{Binding: seedbed.Binding{Origin: origin}})
	}
	g.Expect(from("own")).NotTo(ContainSubstring(seedbed.BindingAnnotation))
	g.Expect(from("exported")).To(ContainSubstring(seedbed.BindingAnnotation))
}
