package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// The wait before a Pod that its node refused is replaced lies between these.
const minRetry, maxRetry = time.Second, time.Minute

// awaitsHub reports whether the Sandbox was paused unasked, and the hub has yet to set spec.paused for
// that. Until it has, a spec.paused of false is left over from before, and is no request to resume.
func awaitsHub(sandbox *agents.Sandbox) bool {
	if !meta.IsStatusConditionTrue(sandbox.Status.Conditions, agents.ConditionInterrupted) {
		return false
	}
	b, _ := binding.Of(sandbox)
	return sandbox.Status.Interruptions > b.Interruptions
}

// interrupt records why the Sandbox is about to be paused unasked.
func (s *state) interrupt(sandbox *agents.Sandbox, reason, message string) {
	b, _ := binding.Of(sandbox)
	s.Interruptions = max(s.Interruptions, b.Interruptions) + 1
	s.set(agents.ConditionInterrupted, true, reason, message)
}

// noteReplacedCopy explains a copy that arrives paused because the one before it was deleted.
func (s *state) noteReplacedCopy(sandbox *agents.Sandbox) {
	if s.Phase != "" {
		return
	}
	if b, _ := binding.Of(sandbox); b.Interruptions > 0 {
		s.Interruptions = b.Interruptions
		s.set(agents.ConditionInterrupted, true, agents.ReasonCopyLost, "The copy was deleted on the spoke, and its Pod with it")
	}
}

// lose deals with a Pod that may have run, and that was taken away.
func (s *state) lose(facts Observation) {
	sandbox, pod := facts.Sandbox, facts.Pod
	if !hasVolumes(facts) {
		s.fail(agents.ReasonPodLost, loss(pod)+". It will not be started again")
		return
	}
	message := loss(pod) + ". Its volumes are kept"
	if sandboxpod.Freezes(sandbox) {
		message += ", but its memory and its other files are lost"
	}
	s.interrupt(sandbox, agents.ReasonPodLost, message)
	s.deleteForPause(sandbox, pod)
}

// replaceRefused makes way for another Pod. Each wait is as long as the Sandbox had already
// waited, so the waits double. A resume is given up instead, since the Sandbox cannot change Seeds.
func (s *state) replaceRefused(facts Observation) {
	sandbox, pod := facts.Sandbox, facts.Pod
	if pod == nil {
		s.describe(nil)
		s.Message = meta.FindStatusCondition(s.Conditions, agents.ConditionReady).Message
		return
	}
	message := text.Join("The node refused the Pod", pod.Status.Reason, pod.Status.Message)
	if pod.Status.Reason == "" {
		message = loss(pod)
	}
	if s.Phase == agents.SandboxResuming || s.Phase == agents.SandboxPaused {
		s.interrupt(sandbox, agents.ReasonPodRefused, message)
		s.deleteForPause(sandbox, pod)
		return
	}
	// With no node in its status, the hub can tell that it has never run.
	s.Phase, s.PodInfo, s.NodeName, s.SandboxIP = agents.SandboxPending, agents.PodInfo{PodUID: pod.UID}, "", ""
	s.Message = text.Message(message + ". Another will be made")
	s.set(agents.ConditionReady, false, agents.ReasonPodRefused, s.Message)
	waited := pod.CreationTimestamp.Sub(meta.FindStatusCondition(s.Conditions, agents.ConditionReady).LastTransitionTime.Time)
	if wait := pod.CreationTimestamp.Add(min(max(waited, minRetry), maxRetry)).Sub(s.now); wait > 0 {
		s.wake(wait)
		return
	}
	s.step.DeletePod = Alive(pod)
}

func hasVolumes(facts Observation) bool {
	return len(facts.Claims) > 0 || len(facts.Sandbox.Spec.VolumeClaimTemplates) > 0
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// disrupted reports whether a Pod that has ended was ended by its cluster, and not by its containers or its own deadline.
func disrupted(pod *corev1.Pod) bool {
	return podstatus.Condition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue ||
		(pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" && pod.Status.Reason != "DeadlineExceeded") ||
		(pod.Status.Phase == corev1.PodSucceeded && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways)
}

// refused reports whether the cluster ended a Pod before it had made any of its containers.
func refused(pod *corev1.Pod) bool {
	return pod != nil && pod.Status.Phase == corev1.PodFailed && disrupted(pod) && !anyMade(pod)
}

// evictedPending reports whether a Pod is being evicted with no container made so far. Only its last status will prove that it never ran.
func evictedPending(pod *corev1.Pod) bool {
	return pod != nil && !Alive(pod) && pod.Status.Phase == corev1.PodPending && disrupted(pod) && !anyMade(pod)
}

func anyMade(pod *corev1.Pod) bool {
	return slices.ContainsFunc(podstatus.Containers(pod), func(c corev1.ContainerStatus) bool {
		end, last := c.State.Terminated, c.LastTerminationState.Terminated
		return c.ContainerID != "" || c.RestartCount > 0 || c.State.Running != nil || last != nil || (end != nil && !end.StartedAt.IsZero())
	})
}

// loss says what is known of why a Pod went. The Pod is nil if it was not seen to go.
func loss(pod *corev1.Pod) string {
	if pod == nil {
		return "The Pod was deleted or evicted"
	}
	switch cause := podstatus.Condition(pod, corev1.DisruptionTarget); {
	case Alive(pod) && pod.Status.Reason != "":
		return text.Join("The Pod was stopped by its node", pod.Status.Reason, pod.Status.Message)
	case cause.Status == corev1.ConditionTrue:
		return text.Join("The Pod was evicted", cause.Reason, cause.Message)
	case Alive(pod):
		return "The Pod was stopped by its node"
	}
	return loss(nil)
}
