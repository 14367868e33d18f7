package lifecycle

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Progress is the condition InplaceUpdate. The zero value means that there has been no update.
type Progress struct {
	Reason  string
	Message string
	// Restarting means that a container is being replaced, whatever the Pod still says of its readiness.
	Restarting bool
}

// Observe says how far the Pod has followed the template. obstacle is what Check, or a write, has said against it.
func Observe(template *sandboxpod.Template, pod *corev1.Pod, obstacle error) Progress {
	record := sandboxpod.RecordOf(pod)
	images := imageProgress(pod, record)
	switch {
	case obstacle != nil:
		return Progress{Reason: agents.ReasonFailed, Message: "Not applied, since " + obstacle.Error(), Restarting: images.Restarting}
	case behind(template, pod):
		return Progress{Reason: agents.ReasonInplaceUpdating, Message: "The change is applied once the Sandbox has resumed", Restarting: images.Restarting}
	case !record.Updated:
		return Progress{}
	}
	return cmp.Or(images, resizeProgress(pod, record), Progress{Reason: agents.ReasonSucceeded, Message: "The Pod is as the template says"})
}

func imageProgress(pod *corev1.Pod, record sandboxpod.Record) (progress Progress) {
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		wants, status := record.Containers[container.Name], podstatus.Container(pod, container.Name)
		if wants.Replaced == nil {
			continue
		}
		runsIt := status.ContainerID != wants.Replaced.ID || wants.Image == wants.Replaced.Image
		switch trouble := podstatus.Trouble(status); {
		case trouble != "":
			return Progress{Reason: agents.ReasonFailed, Message: trouble}
		case status.State.Terminated != nil && (runsIt || hasHadItsTurn(pod, container)):
		case status.State.Running == nil || !runsIt || !current(pod.Status.ObservedGeneration, pod):
			progress = Progress{
				Reason: agents.ReasonInplaceUpdating, Message: "Container " + container.Name + " is starting with the image " + wants.Image,
				Restarting: pod.Status.Phase == corev1.PodRunning && (status.State.Running == nil || !runsIt),
			}
		}
	}
	return progress
}

// hasHadItsTurn reports whether that is an init container which will not run again.
func hasHadItsTurn(pod *corev1.Pod, container *corev1.Container) bool {
	return container.RestartPolicy == nil && pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Spec.InitContainers, func(init corev1.Container) bool { return init.Name == container.Name })
}

func resizeProgress(pod *corev1.Pod, record sandboxpod.Record) Progress {
	pending, acting := podstatus.Condition(pod, corev1.PodResizePending), podstatus.Condition(pod, corev1.PodResizeInProgress)
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		status := podstatus.Container(pod, container.Name)
		if !record.Containers[container.Name].Resized || status.Resources == nil ||
			(granted(container.Resources.Requests, status.Resources.Requests) && granted(container.Resources.Limits, status.Resources.Limits)) {
			continue
		}
		for _, condition := range []corev1.PodCondition{pending, acting} {
			if (condition.Reason == corev1.PodReasonInfeasible || condition.Reason == corev1.PodReasonError) && current(condition.ObservedGeneration, pod) {
				return Progress{Reason: agents.ReasonFailed, Message: text.Join("The node cannot resize container "+container.Name, condition.Message)}
			}
		}
		return Progress{Reason: agents.ReasonInplaceUpdating, Message: text.Join("Waiting for the node to resize container "+container.Name, pending.Message)}
	}
	return Progress{}
}

func granted(wanted, actual corev1.ResourceList) bool {
	return wanted.Cpu().Equal(*actual.Cpu()) && wanted.Memory().Equal(*actual.Memory())
}

// current reports whether a kubelet spoke of the present spec. Before 1.34, it does not say.
func current(observed int64, pod *corev1.Pod) bool {
	return observed == 0 || observed >= pod.Generation
}
