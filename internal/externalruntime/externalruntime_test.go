package externalruntime

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var bound = binding.New("east", "a")

func adapted(g Gomega, image, datacenter string, existing *agents.Sandbox, policy *agents.UpgradePolicy) *agents.Sandbox {
	wanted := sandboxtest.WithTemplate(`{spec: {containers: [{name: main, image: ` + image + `}]}}`)
	wanted.Spec.UpgradePolicy = policy
	seed := seedtest.New("east", `datacenters: {a: {tolerations: [{key: `+datacenter+`}]}}`)
	g.Expect(Adapt(wanted, existing, seed, bound)).To(Succeed())
	return wanted
}

func TestADatacentersSettingsReachOnlyNewPods(t *testing.T) {
	g, recreate := NewWithT(t), &agents.UpgradePolicy{Type: agents.UpgradeRecreate}
	tolerating := func(key string) OmegaMatcher { return HaveField("Spec.Tolerations", ConsistOf(HaveField("Key", key))) }
	running := adapted(g, "v1", "old", nil, nil)
	paused := running.DeepCopy()
	paused.Spec.Paused, paused.Status = true, *sandboxtest.Decode[agents.SandboxStatus](`{observedGeneration: 1, conditions: [{type: SandboxPaused, status: "True"}]}`)

	g.Expect(adapted(g, "v1", "new", running, recreate).Spec.PodTemplate()).To(tolerating("old"), "an edit of something else")
	g.Expect(adapted(g, "v2", "new", running, nil).Spec.PodTemplate()).To(tolerating("old"), "an update in place")
	g.Expect(adapted(g, "v2", "new", running, recreate).Spec.PodTemplate()).To(tolerating("new"), "an upgrade")
	g.Expect(adapted(g, "v1", "new", paused, nil).Spec.PodTemplate()).To(tolerating("new"), "a resume")

	unrecorded := running.DeepCopy()
	delete(unrecorded.Annotations, seedbed.PodAdditionsAnnotation)
	const gained = "old}, {key: new"
	g.Expect(adapted(g, "v1", gained, unrecorded, recreate).Spec.Template).To(Equal(running.Spec.Template), "an edit of a copy from an earlier release")
	g.Expect(adapted(g, "v2", gained, unrecorded, recreate).Spec.PodTemplate()).To(HaveField("Spec.Tolerations", HaveLen(2)), "its upgrade")
}

func TestAnUpdatesConditionSaysWhatThePodHas(t *testing.T) {
	const (
		state   = `annotations: {agents.kruise.io/inplace-update-state: '{"updateTimestamp": "2030-01-01T00:00:10Z", "lastContainerStatuses": {"main": {"imageID": "x"}}}'}`
		updated = `spec: {containers: [{name: main, image: v2}]}`
		since   = `status: {phase: Running, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: main, state: {running: {startedAt: "2030-01-01T00:00:%sZ"}}}]}`
	)
	for name, c := range map[string]struct{ reported, pod, want, message string }{
		"refused":           {"True/Succeeded", `spec: {containers: [{name: main, image: v1}]}`, "False/Failed", "still has the image v1"},
		"another field":     {"True/Succeeded", `metadata: {labels: {pod-template-hash: old}}, ` + updated, "False/Failed", "earlier template"},
		"through a mirror":  {"True/Succeeded", `spec: {containers: [{name: main, image: "mirror.test/hub/v2@sha256:0"}]}`, "True/Succeeded", ""},
		"a bad image":       {"False/InplaceUpdating", updated + `, status: {containerStatuses: [{name: main, state: {waiting: {reason: ErrImagePull}}}]}`, "False/Failed", "ErrImagePull"},
		"not restarted yet": {"False/InplaceUpdating", `metadata: {` + state + `}, ` + updated + `, ` + fmt.Sprintf(since, "00"), "False/InplaceUpdating", ""},
		"the same digest":   {"False/InplaceUpdating", `metadata: {` + state + `}, ` + updated + `, ` + fmt.Sprintf(since, "11"), "True/Succeeded", ""},
	} {
		g := NewWithT(t)
		sandbox := adapted(g, "v2", "a", adapted(g, "v1", "a", nil, nil), nil)
		status, reason, _ := strings.Cut(c.reported, "/")
		sandbox.Status = *sandboxtest.Decode[agents.SandboxStatus](fmt.Sprintf(
			`{phase: Running, observedGeneration: 1, updateRevision: new, conditions: [{type: InplaceUpdate, status: %q, reason: %s}]}`, status, reason))
		g.Expect(NeedsPod(sandbox)).To(BeTrue(), name)

		CompleteStatus(sandbox, sandboxtest.Decode[corev1.Pod]("{"+c.pod+"}"), time.Time{})
		g.Expect(sandboxtest.Conditions(sandbox.Status)).To(HaveKeyWithValue(agents.ConditionInplaceUpdate, c.want), name)
		g.Expect(sandbox.Status.Message).To(ContainSubstring(c.message), name)
	}
}
