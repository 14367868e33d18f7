package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// readiness says whether the Pod can serve and, if not, what it waits for.
func readiness(pod *corev1.Pod, createErr error) (ready bool, reason, message string) {
	switch {
	case createErr != nil:
		return false, agents.ReasonPodCreateFailed, createErr.Error()
	case pod == nil:
		return false, agents.ReasonPodPending, "Waiting for the Pod to be created"
	case pod.Status.Phase == corev1.PodRunning && podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue:
		return true, agents.ReasonPodReady, ""
	}
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return false, agents.ReasonUnschedulable, "The Pod cannot be scheduled: " + scheduled.Message
	}
	for _, container := range containerStatuses(pod) {
		waiting := container.State.Waiting
		if waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			return false, agents.ReasonStartContainerFailed, join("Container "+container.Name+" cannot start", waiting.Reason, waiting.Message)
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		return false, agents.ReasonPodReady, join("The Pod is not ready", podCondition(pod, corev1.PodReady).Message)
	}
	return false, agents.ReasonPodPending, "Waiting for the Pod to start"
}

// ending says how a finished Pod ended.
func ending(pod *corev1.Pod) string {
	if pod.Status.Phase == corev1.PodSucceeded {
		return "Every container exited with code 0"
	}
	if pod.Status.Reason == "" {
		for _, container := range containerStatuses(pod) {
			if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
				return join(fmt.Sprintf("Container %s exited with code %d", container.Name, end.ExitCode), end.Reason)
			}
		}
	}
	return join("The Pod failed", pod.Status.Reason, cmp.Or(pod.Status.Message, "no cause was given"))
}

func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}
