package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

// conditionsButStopping leaves out the condition that the test below is about.
func conditionsButStopping(step Step) map[string]string {
	conditions := sandboxtest.Conditions(step.Status)
	delete(conditions, seedbed.WorkloadPodStopping)
	return conditions
}

func TestASandboxThatHasEndedSaysSoWhileItsPodRuns(t *testing.T) {
	g, at, sandbox := NewWithT(t), time.Now(), sandboxtest.New("box")
	sandbox.Spec.ShutdownTime = new(metav1.NewTime(at))
	pod := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	sandbox.Status = Next(Observation{Sandbox: sandbox, Pod: pod}, at).Status
	g.Expect(sandbox.Status.Phase).To(Equal(agents.SandboxFailed))
	g.Expect(sandboxtest.Conditions(sandbox.Status)).To(HaveKey(seedbed.WorkloadPodStopping))

	g.Expect(sandboxtest.Conditions(Next(Observation{Sandbox: sandbox}, at).Status)).NotTo(HaveKey(seedbed.WorkloadPodStopping))
	pod.Status.Phase = corev1.PodFailed
	g.Expect(sandboxtest.Conditions(Next(Observation{Sandbox: sandbox, Pod: pod}, at).Status)).NotTo(HaveKey(seedbed.WorkloadPodStopping))
}
