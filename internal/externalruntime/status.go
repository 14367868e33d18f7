package externalruntime

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
)

// minRecheck and maxRecheck bound the time between two reads of a Pod that is starting or being updated.
const minRecheck, maxRecheck = time.Second, 30 * time.Second

// NeedsPod reports whether CompleteStatus has anything to add to the copy's status.
func NeedsPod(sandbox *agents.Sandbox) bool {
	return sandbox.DeletionTimestamp == nil && sandbox.Unreadable == (agents.Unreadable{}) && (starting(sandbox) || updatedInPlace(sandbox))
}

func starting(sandbox *agents.Sandbox) bool {
	return slices.Contains([]agents.SandboxPhase{"", agents.SandboxPending, agents.SandboxResuming}, sandbox.Status.Phase)
}

func updatedInPlace(sandbox *agents.Sandbox) bool {
	added, _ := additionsOf(sandbox)
	return added.Updated && !sandboxpod.HasUpgradePolicy(sandbox) && sandbox.Status.Phase == agents.SandboxRunning && sandbox.Status.ObservedGeneration == sandbox.Generation
}

// CompleteStatus corrects the status of a copy for which NeedsPod is true. pod is nil if the copy has none. The result is when to
// read the Pod again, because a change of the Pod need not change the copy. Zero means never.
func CompleteStatus(sandbox *agents.Sandbox, pod *corev1.Pod, now time.Time) (recheck time.Duration) {
	since, waiting := sandbox.CreationTimestamp, true
	switch {
	case starting(sandbox):
		explainStart(sandbox, pod)
	case pod == nil:
		return 0 // The controller reports a lost Pod.
	default:
		waiting = checkUpdate(sandbox, pod)
		since = cmp.Or(updateStateOf(pod).UpdateTimestamp, since)
	}
	if !waiting {
		return 0
	}
	return min(max(now.Sub(since.Time)/10, minRecheck), maxRecheck)
}

// explainStart reports the node of a Pod that does not run yet, and what the Pod waits for. OpenKruise's controller reports neither,
// and its releases write no status at all until the Pod runs.
func explainStart(sandbox *agents.Sandbox, pod *corev1.Pod) {
	status := &sandbox.Status
	if status.Phase == "" {
		status.Phase, status.ObservedGeneration = agents.SandboxPending, sandbox.Generation
	}
	reason, message := agents.ReasonPodPending, "Waiting for the spoke's Sandbox controller to create the Pod"
	if ready := meta.FindStatusCondition(status.Conditions, agents.ConditionReady); pod == nil && ready != nil && ready.Reason == agents.ReasonPodCreateFailed {
		reason, message = ready.Reason, ready.Message
	}
	if pod != nil {
		status.NodeName, status.PodInfo.NodeName = pod.Spec.NodeName, pod.Spec.NodeName
		if reason, message = podstatus.Obstacle(pod); reason == "" {
			reason, message = agents.ReasonPodPending, "Waiting for the Pod to start"
		}
	}
	status.Message = message
	setCondition(sandbox, agents.ConditionReady, metav1.ConditionFalse, reason, message)
}

// setCondition takes its time from the copy, so that the same copy and Pod always give the same status.
func setCondition(sandbox *agents.Sandbox, conditionType string, status metav1.ConditionStatus, reason, message string) {
	since := sandbox.CreationTimestamp
	if reported := meta.FindStatusCondition(sandbox.Status.Conditions, conditionType); reported != nil {
		since = reported.LastTransitionTime
	}
	meta.SetStatusCondition(&sandbox.Status.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message, LastTransitionTime: since})
}
