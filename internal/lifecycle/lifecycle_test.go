package lifecycle

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/sandboxtest"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func pod(phase corev1.PodPhase, changes ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{Status: corev1.PodStatus{Phase: phase}}
	p.UID, p.Labels = "pod", map[string]string{agents.PodTemplateHashLabel: sandboxpod.Revision(sandboxtest.New("box"))}
	for _, change := range changes {
		change(p)
	}
	return p
}

func ready(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

func deleting(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: now} }

func container(state corev1.ContainerState) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: state}}
	}
}

func TestStateMachine(t *testing.T) {
	type conditions = map[string]string
	for _, tc := range []struct {
		name             string
		from             agents.SandboxPhase
		recorded         types.UID
		paused, deleted  bool
		pod              *corev1.Pod
		createErr        error
		needsPod, delete bool
		to               agents.SandboxPhase
		conditions       conditions
		message          string
	}{
		{name: "new", needsPod: true, to: "Pending", conditions: conditions{"Ready": "False/PodPending"}},
		{name: "refused", createErr: errors.New("quota"), needsPod: true, to: "Pending", conditions: conditions{"Ready": "False/PodCreateFailed"}, message: "quota"},
		{name: "cannot pull", from: "Pending", recorded: "pod",
			pod: pod("Pending", container(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}})),
			to:  "Pending", conditions: conditions{"Ready": "False/StartContainerFailed"}, message: "main cannot start: ErrImagePull"},
		{name: "runs, not ready", from: "Pending", recorded: "pod", pod: pod("Running"), to: "Running", conditions: conditions{"Ready": "False/PodReady"}},
		{name: "ready", from: "Pending", recorded: "pod", pod: pod("Running", ready), to: "Running", conditions: conditions{"Ready": "True/PodReady"}},
		{name: "template changed", from: "Running", recorded: "pod", pod: pod("Running", ready, func(p *corev1.Pod) { p.Labels = nil }),
			to: "Running", conditions: conditions{"Ready": "True/PodReady", "InplaceUpdate": "False/Failed"}},
		{name: "succeeds", from: "Running", recorded: "pod", pod: pod("Succeeded"), to: "Succeeded", conditions: conditions{"Ready": "False/Succeeded"}},
		{name: "runs out of memory", from: "Running", recorded: "pod",
			pod: pod("Failed", container(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}})),
			to:  "Failed", conditions: conditions{"Ready": "False/Failed"}, message: "code 137: OOMKilled"},
		{name: "ends before a pause takes it", from: "Paused", recorded: "pod", paused: true, pod: pod("Succeeded"),
			to: "Succeeded", conditions: conditions{"Ready": "False/Succeeded"}},
		{name: "loses its Pod", from: "Running", recorded: "pod", to: "Failed", conditions: conditions{"Ready": "False/PodLost"}},
		{name: "loses a Pod that may have run unseen", from: "Pending", recorded: "pod", to: "Failed", conditions: conditions{"Ready": "False/PodLost"}},
		{name: "is evicted", from: "Running", recorded: "pod", pod: pod("Running", ready, deleting), to: "Failed", conditions: conditions{"Ready": "False/PodLost"}},
		{name: "stays finished", from: "Failed", to: "Failed", conditions: conditions{}},
		{name: "created paused", paused: true, to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "True/DeletePod"}},
		{name: "starts to pause", from: "Running", recorded: "pod", paused: true, pod: pod("Running", ready), delete: true,
			to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "False/DeletePod"}},
		{name: "is not failed by its own pause", from: "Paused", recorded: "pod", paused: true, pod: pod("Failed", deleting),
			to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "False/DeletePod"}},
		{name: "completes a pause that is no longer wanted", from: "Paused", recorded: "pod",
			to: "Paused", conditions: conditions{"Ready": "False/Paused", "SandboxPaused": "True/DeletePod"}},
		{name: "starts to resume", from: "Paused", needsPod: true,
			to: "Resuming", conditions: conditions{"Ready": "False/PodPending", "SandboxResumed": "False/CreatePod"}},
		{name: "has resumed", from: "Resuming", recorded: "pod", pod: pod("Running", ready),
			to: "Running", conditions: conditions{"Ready": "True/PodReady", "SandboxResumed": "True/CreatePod"}},
		{name: "is deleted", from: "Running", recorded: "pod", deleted: true, pod: pod("Running", ready), delete: true,
			to: "Terminating", conditions: conditions{"Ready": "False/Terminating"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := NewWithT(t)
			sandbox := sandboxtest.New("box")
			sandbox.Spec.Paused, sandbox.Status.Phase, sandbox.Status.PodInfo.PodUID = tc.paused, tc.from, tc.recorded
			if tc.deleted {
				sandbox.DeletionTimestamp = &metav1.Time{Time: now}
			}
			facts := Facts{Sandbox: sandbox, Pod: tc.pod, CreateError: tc.createErr}

			step := Next(facts, now)
			g.Expect(NeedsPod(facts)).To(Equal(tc.needsPod), "needs a Pod")
			g.Expect(step.DeletePod).To(Equal(tc.delete), "deletes the Pod")
			g.Expect(step.Status).To(And(HaveField("Phase", tc.to), HaveField("Message", ContainSubstring(tc.message))))
			g.Expect(sandboxtest.Conditions(step.Status)).To(Equal(tc.conditions))

			if sandbox.Status = step.Status; NeedsPod(facts) == tc.needsPod {
				g.Expect(Next(facts, now.Add(time.Hour)).Status).To(Equal(step.Status), "a second look changes nothing")
			}
		})
	}
}
