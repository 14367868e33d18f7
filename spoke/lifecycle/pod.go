package lifecycle

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// readiness returns the Sandbox's condition Ready.
func readiness(observed Observation) (ready bool, reason, message string) {
	pod := observed.Pod
	switch {
	case observed.CreateError != nil:
		return false, agents.ReasonPodCreateFailed, observed.CreateError.Error()
	case pod == nil:
		return false, agents.ReasonPodPending, "Waiting for the Pod to be created"
	case observed.Update.Restarting:
		return false, agents.ReasonInplaceUpdating, observed.Update.Message
	case podstatus.Ready(pod):
		return true, agents.ReasonPodReady, lastRestart(pod)
	}
	if reason, message := podstatus.Obstacle(pod); reason != "" {
		return false, reason, message
	}
	if lacksLease(pod) {
		return false, seedbed.ReasonNoLease, "The Pod cannot run until its warden has a fencing lease. If this lasts, see the log of its container " + wardenpod.Name
	}
	if pod.Status.Phase == corev1.PodRunning {
		return false, agents.ReasonPodReady, podstatus.DescribeUnready(pod)
	}
	return false, agents.ReasonPodPending, text.Join("Waiting for the Pod to start", observed.Warning)
}

// lastRestart describes the last restart of a container, which lost that container's memory and files. It ignores restarts that
// an in-place update caused.
func lastRestart(pod *corev1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		end := container.LastTerminationState.Terminated
		if end == nil {
			continue
		}
		if replaced := sandboxpod.RecordOf(pod).Containers[container.Name].Replaced; replaced == nil || replaced.ID != end.ContainerID {
			return text.Join(fmt.Sprintf("Container %s was restarted after it exited with code %d at %s",
				container.Name, end.ExitCode, end.FinishedAt.UTC().Format(time.RFC3339)), end.Reason)
		}
	}
	return ""
}

// describeTerminatingPod says why a Pod that is being deleted still exists.
func describeTerminatingPod(pod *corev1.Pod) string {
	switch {
	case pod == nil:
		return ""
	case len(pod.Finalizers) > 0:
		return fmt.Sprintf("Waiting for Pod %s, which has the finalizers %s", pod.Name, strings.Join(pod.Finalizers, ", "))
	}
	return fmt.Sprintf("Waiting for Pod %s to stop", pod.Name)
}

// describeEnd describes how a finished Pod ended.
func describeEnd(pod *corev1.Pod) string {
	if pod.Status.Phase == corev1.PodSucceeded {
		return "Every container exited with code 0"
	}
	if pod.Status.Reason == "" {
		for _, container := range podstatus.Containers(pod) {
			if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
				return text.Join(fmt.Sprintf("Container %s exited with code %d", container.Name, end.ExitCode), end.Reason)
			}
		}
	}
	return text.Join("The Pod failed", pod.Status.Reason, cmp.Or(pod.Status.Message, "no cause was given"))
}

// lacksLease reports whether a fenced Pod has no fencing lease. Its warden then runs, but is not ready.
func lacksLease(pod *corev1.Pod) bool {
	_, fenced := wardenpod.LeaseOf(pod)
	return fenced && wardenRuns(pod) && !podstatus.Container(pod, wardenpod.Name).Ready
}
