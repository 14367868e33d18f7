package podstatus

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Ready reports whether the Pod is running and ready.
func Ready(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Obstacle says what keeps a Pod from getting a node, or one of its containers from starting, as the reason and the message of a
// condition Ready. Both are empty if the Pod's status shows no obstacle.
//
// The reason is Unschedulable only if no node can take the Pod, because the hub moves a workload for that reason.
func Obstacle(pod *corev1.Pod) (reason, message string) {
	scheduled := Condition(pod, corev1.PodScheduled)
	switch {
	case len(pod.Spec.SchedulingGates) > 0:
		var gates []string
		for _, gate := range pod.Spec.SchedulingGates {
			gates = append(gates, gate.Name)
		}
		return agents.ReasonSchedulingGated, "The Pod is held back until a queue or another controller on the spoke removes its scheduling gate " + strings.Join(gates, " and ")
	case scheduled.Status == corev1.ConditionFalse && pod.Status.NominatedNodeName != "":
		return agents.ReasonPodPending, "The Pod is waiting for the Pods that it has preempted to leave node " + pod.Status.NominatedNodeName
	case scheduled.Status == corev1.ConditionFalse && scheduled.Reason != corev1.PodReasonSchedulingGated:
		return agents.ReasonUnschedulable, "The Pod cannot be scheduled: " + scheduled.Message
	case pod.Spec.NodeName == "" && pod.Spec.SchedulerName != "" && pod.Spec.SchedulerName != corev1.DefaultSchedulerName:
		return agents.ReasonPodPending, "The Pod is waiting for the scheduler " + pod.Spec.SchedulerName + " to choose a node"
	}
	for _, container := range Containers(pod) {
		if trouble := StartProblem(container); trouble != "" {
			return agents.ReasonStartContainerFailed, trouble
		}
	}
	return "", ""
}

// DescribeUnready says why a running Pod is not ready.
func DescribeUnready(pod *corev1.Pod) string {
	// For a node that is silent, the node controller changes the condition Ready and nothing else. A kubelet always gives a reason.
	ready := Condition(pod, corev1.PodReady)
	if ready.Status == corev1.ConditionFalse && ready.Reason == "" && Condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue {
		return "The Pod's node " + pod.Spec.NodeName + " is not ready, or has stopped reporting"
	}
	return text.Join("The Pod is not ready", ready.Message)
}
