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

// minRetry and maxRetry bound the delay before the seedlet replaces a Pod that its node refused.
const minRetry, maxRetry = time.Second, time.Minute

// awaitsHub reports whether the Sandbox was interrupted, and the hub has not yet set spec.paused in response. Until then,
// spec.paused is still false from before the interruption, and is not a request to resume.
func awaitsHub(sandbox *agents.Sandbox) bool {
	if !meta.IsStatusConditionTrue(sandbox.Status.Conditions, agents.ConditionInterrupted) {
		return false
	}
	b, _ := binding.Of(sandbox)
	return sandbox.Status.Interruptions > b.Interruptions
}

// interrupt records that the Sandbox is being paused although nobody asked, and why.
func (s *state) interrupt(sandbox *agents.Sandbox, reason, message string) {
	b, _ := binding.Of(sandbox)
	s.Interruptions = max(s.Interruptions, b.Interruptions) + 1
	s.set(agents.ConditionInterrupted, true, reason, message)
}

// noteReplacedCopy sets the condition Interrupted on a new copy that the hub created paused because the previous copy was
// deleted.
func (s *state) noteReplacedCopy(sandbox *agents.Sandbox) {
	if s.Phase != "" {
		return
	}
	if b, _ := binding.Of(sandbox); b.Interruptions > 0 {
		s.Interruptions = b.Interruptions
		s.set(agents.ConditionInterrupted, true, agents.ReasonCopyLost, "The Sandbox's copy and its Pod were deleted on the spoke")
	}
}

// handleLostPod handles a Pod that may have run and was then evicted or deleted. A Sandbox with PVCs is paused, and any other fails.
func (s *state) handleLostPod(observed Observation) {
	sandbox, pod := observed.Sandbox, observed.Pod
	if !hasVolumes(observed) {
		s.fail(agents.ReasonPodLost, describeLoss(pod)+". The Sandbox will not be started again")
		return
	}
	message := describeLoss(pod) + ". The Sandbox's PVCs are kept"
	if sandboxpod.FreezesOnPause(sandbox) {
		message += ", but its memory and its other files are lost"
	}
	s.interrupt(sandbox, agents.ReasonPodLost, message)
	s.deleteForPause(sandbox, pod)
}

// replaceRefused deletes a Pod that its node refused, so that another is created. If the Pod was created for a resume, the Sandbox
// is paused again instead, because it cannot move to another Seed.
func (s *state) replaceRefused(observed Observation) {
	sandbox, pod := observed.Sandbox, observed.Pod
	if pod == nil {
		s.recordPod(nil)
		s.Message = meta.FindStatusCondition(s.Conditions, agents.ConditionReady).Message
		return
	}
	message := describeRefusal(pod)
	if s.Phase == agents.SandboxResuming || s.Phase == agents.SandboxPaused {
		s.interrupt(sandbox, agents.ReasonPodRefused, message)
		s.deleteForPause(sandbox, pod)
		return
	}
	// The status names no node, so that the hub can tell that the Sandbox has never run.
	s.Phase, s.PodInfo, s.NodeName, s.SandboxIP = agents.SandboxPending, agents.PodInfo{PodUID: pod.UID}, "", ""
	s.Message = text.Message(message + ". Another Pod will be created")
	s.set(agents.ConditionReady, false, agents.ReasonPodRefused, s.Message)
	s.step.DeletePod = s.retryIsDue(pod) && Alive(pod)
}

// retryIsDue reports whether it is time to replace a refused Pod, and otherwise asks for a reconcile at that time. Each delay is as
// long as the Sandbox had been unready before, so the delays double.
func (s *state) retryIsDue(pod *corev1.Pod) bool {
	waited := pod.CreationTimestamp.Sub(meta.FindStatusCondition(s.Conditions, agents.ConditionReady).LastTransitionTime.Time)
	wait := pod.CreationTimestamp.Add(min(max(waited, minRetry), maxRetry)).Sub(s.now)
	if wait > 0 {
		s.requeueAfter(wait)
	}
	return wait <= 0
}

func describeRefusal(pod *corev1.Pod) string {
	if pod.Status.Reason == "" {
		return describeLoss(pod)
	}
	return text.Join("The node refused the Pod", pod.Status.Reason, pod.Status.Message)
}

func hasVolumes(observed Observation) bool {
	return len(observed.PVCs) > 0 || len(observed.Sandbox.Spec.VolumeClaimTemplates) > 0
}

func podFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// disrupted reports whether a finished Pod was stopped by its cluster, and not by its containers or its own deadline.
func disrupted(pod *corev1.Pod) bool {
	return podstatus.Condition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue || endedByImageChange(pod) != nil ||
		(pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" && pod.Status.Reason != "DeadlineExceeded") ||
		(pod.Status.Phase == corev1.PodSucceeded && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways)
}

// refused reports whether the cluster failed a Pod before it had created any of the Pod's containers.
func refused(pod *corev1.Pod) bool {
	return pod != nil && pod.Status.Phase == corev1.PodFailed && disrupted(pod) && !anyContainerCreated(pod)
}

// evictedPending reports whether a Pod is being evicted before any container was created. Only the Pod's final status will
// prove that it never ran.
func evictedPending(pod *corev1.Pod) bool {
	return pod != nil && !Alive(pod) && pod.Status.Phase == corev1.PodPending && disrupted(pod) && !anyContainerCreated(pod)
}

func anyContainerCreated(pod *corev1.Pod) bool {
	return slices.ContainsFunc(podstatus.Containers(pod), func(c corev1.ContainerStatus) bool {
		end, last := c.State.Terminated, c.LastTerminationState.Terminated
		return c.ContainerID != "" || c.RestartCount > 0 || c.State.Running != nil || last != nil || (end != nil && !end.StartedAt.IsZero())
	})
}

// describeLoss describes why a Pod was lost. The Pod is nil if the seedlet did not see it being deleted.
func describeLoss(pod *corev1.Pod) string {
	if pod == nil {
		return "The Pod was deleted or evicted"
	}
	switch cause := podstatus.Condition(pod, corev1.DisruptionTarget); {
	case Alive(pod) && pod.Status.Reason != "":
		return text.Join("The Pod was stopped by its node", pod.Status.Reason, pod.Status.Message)
	case cause.Status == corev1.ConditionTrue:
		return text.Join("The Pod was evicted", cause.Reason, cause.Message)
	case endedByImageChange(pod) != nil:
		return describeStopForImage(endedByImageChange(pod))
	case Alive(pod):
		return "The Pod was stopped by its node"
	}
	return describeLoss(nil)
}
