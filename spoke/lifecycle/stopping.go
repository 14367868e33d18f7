package lifecycle

import (
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// noteStopping tells the hub that the Pod of a finished Sandbox is still in its grace period, so that the hub does not free its
// allocation yet.
func (s *state) noteStopping(pod *corev1.Pod) {
	if s.Phase.Final() && pod != nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
		s.set(seedbed.WorkloadPodStopping, true, agents.ReasonTerminating, "The Pod is still stopping, and counts against quotas until it is gone")
	} else {
		s.remove(seedbed.WorkloadPodStopping)
	}
}
