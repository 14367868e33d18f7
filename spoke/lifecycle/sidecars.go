package lifecycle

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
)

// outlivedBySidecars reports whether the template's containers have all finished, while a container that the spoke has added keeps
// the Pod running. A service mesh's proxy does that, unless it is an init container.
func outlivedBySidecars(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && withoutLingeringSidecars(pod).Status.Phase != corev1.PodRunning
}

// withoutLingeringSidecars returns the Pod with the phase that it would have without the containers that the spoke has added.
func withoutLingeringSidecars(pod *corev1.Pod) *corev1.Pod {
	if pod.Status.Phase != corev1.PodRunning || pod.Spec.RestartPolicy == corev1.RestartPolicyAlways || disrupted(pod) {
		return pod
	}
	own, phase, added := sandboxpod.RecordOf(pod).Containers, corev1.PodSucceeded, 0
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		end := podstatus.Container(pod, container.Name).State.Terminated
		switch _, ours := own[container.Name]; {
		case !ours:
			added++
		case end == nil, container.RestartPolicy != nil, stoppedForImage(pod, container.Name), end.ExitCode != 0 && pod.Spec.RestartPolicy != corev1.RestartPolicyNever:
			return pod
		case end.ExitCode != 0:
			phase = corev1.PodFailed
		}
	}
	if added == 0 || added == len(pod.Spec.Containers) {
		return pod
	}
	ended := *pod
	ended.Status.Phase = phase
	return &ended
}
