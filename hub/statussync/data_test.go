package statussync

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestAReplacedPVCIsReportedPermanently(t *testing.T) {
	g, w := NewWithT(t), newFixture()
	lost := func() string {
		w.apply(now)
		settled := w.hub.DeepCopy()
		w.apply(now.Add(time.Hour))
		g.Expect(w.hub).To(Equal(settled))
		if c := meta.FindStatusCondition(w.hub.Status.Conditions, seedbed.WorkloadDataLost); c != nil {
			return c.Message
		}
		return ""
	}
	w.spoke.Status.VolumeClaims = map[string]types.UID{"a": "first", "b": "second"}
	g.Expect(lost()).To(BeEmpty())

	reported := w.spoke.Status
	w.spoke.Status = agents.SandboxStatus{}
	g.Expect(lost()).To(BeEmpty(), "a recreated copy has not reported its PVCs yet")

	w.spoke.Status, w.spoke.Status.VolumeClaims = reported, map[string]types.UID{"a": "third", "b": "second"}
	g.Expect(lost()).To(And(ContainSubstring("a (UID first)"), Not(ContainSubstring("second"))))
	w.spoke.Status.VolumeClaims = map[string]types.UID{"a": "third"}
	g.Expect(lost()).To(MatchRegexp(`b \(UID second\).*Earlier.*a \(UID first\)`))

	w.observation.Binding.Next = &seedbed.Move{Seed: "west", Loses: "volumes (a)"}
	for range 2 {
		ResetAfterMove(workload.Sandboxes, workload.Sandboxes.Wrap(w.hub), w.observation.Binding, now)
	}
	g.Expect(lost()).To(MatchRegexp(`^An admin drained Seed east[^:]*volumes \(a\)[^:]*Earlier: The PVC b`))
}

func TestAnApplicationStaysStartedWhenItsCopyIsRecreated(t *testing.T) {
	w := workload.Erdas.Wrap(sandboxtest.Decode[erda.Erda](`{metadata: {generation: 1}, status: {observedGeneration: 1, conditions: [{type: Started, status: "True"}]}}`))
	b := workload.Admit(w, binding.New("east", "default"))
	c := workload.NewCopy(workload.Erdas, w, b, "fleet")
	c.Object().SetGeneration(1)
	Apply(w, Observation{Binding: b, Copy: c}, now)
	NewWithT(t).Expect(workload.HasRun(w, b)).To(BeTrue())
}

func TestASandboxWithRestartPolicyAlwaysCannotBeReportedAsSucceeded(t *testing.T) {
	w := newFixture()
	w.spoke.Status.Phase = agents.SandboxSucceeded
	for range 2 {
		w.apply(now)
		NewWithT(t).Expect(w.hub.Status).To(And(HaveField("Phase", agents.SandboxFailed), HaveField("Message", ContainSubstring("restartPolicy Always"))))
	}
}

func TestIgnoredLabelsAndAnnotationsAreReported(t *testing.T) {
	for runtime, named := range map[seedbed.SandboxRuntime]string{
		seedbed.SandboxRuntimeBuiltin:  "agents.kruise.io/cleanup-enabled, e2b.agents.kruise.io/csi-volume-config",
		seedbed.SandboxRuntimeExternal: "agents.kruise.io/cleanup-enabled",
	} {
		g, w := NewWithT(t), newFixture()
		w.observation.Runtime, w.hub.Annotations = runtime, map[string]string{
			"agents.kruise.io/cleanup-enabled": "true", "e2b.agents.kruise.io/csi-volume-config": "[]", agents.PriorityAnnotation: "1", "kruise.example/x": "",
		}
		w.apply(now)
		settled := w.hub.DeepCopy()
		w.apply(now.Add(time.Hour))
		g.Expect(w.hub).To(Equal(settled))
		g.Expect(meta.FindStatusCondition(w.hub.Status.Conditions, agents.ConditionSpecApplied)).To(HaveField("Message", HaveSuffix("annotations "+named)))
	}
}
