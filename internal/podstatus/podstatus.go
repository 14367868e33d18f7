// Package podstatus reads the status that a kubelet reports for a Pod.
package podstatus

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Condition returns the Pod's condition of that type, or an empty one.
func Condition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// Containers returns the status of each container, and then of each init container.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
}

// Container returns the status of the container of that name, or an empty one.
func Container(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, status := range Containers(pod) {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// StartProblem says why a container cannot start. It returns "" if nothing is wrong.
func StartProblem(container corev1.ContainerStatus) string {
	waiting, last := container.State.Waiting, container.LastTerminationState.Terminated
	switch {
	case waiting == nil || slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		return ""
	case waiting.Reason == "PostStartHookError": // The message has the hook's command and output, which may contain secrets.
		return text.Join("Container "+container.Name+" cannot start", waiting.Reason)
	case waiting.Reason == "RunContainerError":
		return text.Join("Container "+container.Name+" cannot start", waiting.Reason, text.StartFailure(waiting.Message))
	case waiting.Reason != "CrashLoopBackOff" || last == nil:
		return text.Join("Container "+container.Name+" cannot start", waiting.Reason, waiting.Message)
	}
	trouble := text.Join(fmt.Sprintf("Container %s is in CrashLoopBackOff, and last exited with code %d", container.Name, last.ExitCode), last.Reason)
	switch {
	case last.Reason == "StartError":
		return text.Join(trouble, text.StartFailure(last.Message))
	case container.Name == wardenpod.Name: // Any other container's message is the tenant's output, which may contain secrets.
		return text.Join(trouble, last.Message)
	}
	return trouble
}
