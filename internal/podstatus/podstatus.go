// Package podstatus reads the status that a kubelet reports for a Pod.
package podstatus

import (
	"cmp"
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
	return "Container " + container.Name + " is in CrashLoopBackOff, and " + describeExit(container.Name, last)
}

// LastExit returns how the container last ended, or nil if it never has.
func LastExit(container corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	return cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
}

// DescribeCrash describes a container that has failed or was restarted, and has not become ready since. It returns "" if there is none.
// The text stays the same while a container in a crash loop waits, runs and exits in turn.
func DescribeCrash(pod *corev1.Pod) string {
	for _, container := range Containers(pod) {
		if end := LastExit(container); end != nil && !container.Ready && (end.ExitCode != 0 || container.RestartCount > 0) {
			return "Container " + container.Name + " " + describeExit(container.Name, end)
		}
	}
	return ""
}

func describeExit(container string, end *corev1.ContainerStateTerminated) string {
	exit := text.Join(fmt.Sprintf("last exited with code %d", end.ExitCode), end.Reason)
	switch {
	case end.Reason == "StartError":
		return text.Join(exit, text.StartFailure(end.Message))
	case container == wardenpod.Name: // Any other container's message is the tenant's output, which may contain secrets.
		return text.Join(exit, end.Message)
	}
	return exit
}
