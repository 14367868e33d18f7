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

// Progress is the content of the condition InplaceUpdate. The zero value means that the Pod has never been updated.
type Progress struct {
	Reason  string
	Message string
	// Restarting means that a container is being replaced, so the Sandbox is not ready even if the Pod's status still says so.
	Restarting bool
	// Deferred means that the Pod's node is too full for the resize now.
	Deferred bool
}

// UpdateProgress reports how far the Pod has been updated to match the template. updateErr is the error, if any, from Check or from
// the write to the Pod.
func UpdateProgress(template *sandboxpod.Template, pod *corev1.Pod, updateErr error) Progress {
	record := sandboxpod.RecordOf(pod)
	images := imageProgress(pod, record)
	switch {
	case updateErr != nil:
		return Progress{Reason: agents.ReasonFailed, Message: "The change is not applied, because " + updateErr.Error(), Restarting: images.Restarting}
	case isOutdated(template, pod):
		return Progress{Reason: agents.ReasonInplaceUpdating, Message: "The change is applied once the Sandbox has resumed", Restarting: images.Restarting}
	case !record.Updated:
		return Progress{}
	}
	return cmp.Or(images, resizeProgress(pod, record), Progress{Reason: agents.ReasonSucceeded, Message: "The Pod matches the template"})
}

func imageProgress(pod *corev1.Pod, record sandboxpod.Record) (progress Progress) {
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		wants, status := record.Containers[container.Name], podstatus.Container(pod, container.Name)
		if wants.Replaced == nil {
			continue
		}
		runsIt := status.ContainerID != wants.Replaced.ID || container.Image == wants.Replaced.Image
		switch trouble := podstatus.StartProblem(status); {
		case trouble != "":
			return Progress{Reason: agents.ReasonFailed, Message: trouble}
		case status.State.Terminated != nil && (runsIt || isCompletedInit(pod, container)):
		case stoppedForImage(pod, container.Name) && isCurrentGeneration(pod.Status.ObservedGeneration, pod):
			return Progress{Reason: agents.ReasonFailed, Message: describeStopForImage(container)}
		case status.State.Running == nil || !runsIt || !isCurrentGeneration(pod.Status.ObservedGeneration, pod):
			progress = Progress{
				Reason: agents.ReasonInplaceUpdating, Message: "Container " + container.Name + " is starting with the image " + wants.Image,
				Restarting: pod.Status.Phase == corev1.PodRunning && (status.State.Running == nil || !runsIt),
			}
		}
	}
	return progress
}

// stoppedForImage reports whether the kubelet has stopped a container for a new image, and has not started it again. The kubelet
// tries that only once, unless the container's restartPolicy is Always.
func stoppedForImage(pod *corev1.Pod, name string) bool {
	status := podstatus.Container(pod, name)
	if status.State.Terminated == nil {
		return false
	}
	replaced := sandboxpod.RecordOf(pod).Containers[name].Replaced
	return replaced != nil && replaced.ID == status.ContainerID && slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return c.Name == name && c.Image != replaced.Image && !restarts(pod, &c)
	})
}

// endedByImageChange returns the container that ended a Pod because its new image did not start, or nil.
func endedByImageChange(pod *corev1.Pod) *corev1.Container {
	for i := range pod.Spec.Containers {
		if container := &pod.Spec.Containers[i]; podFinished(pod) && stoppedForImage(pod, container.Name) {
			return container
		}
	}
	return nil
}

func describeStopForImage(container *corev1.Container) string {
	return "Container " + container.Name + " was stopped for the image " + container.Image + ", which did not start, and its restartPolicy allows no second try"
}

// isCompletedInit reports whether the container is an init container that has completed, and will not run again.
func isCompletedInit(pod *corev1.Pod, container *corev1.Container) bool {
	return container.RestartPolicy == nil && pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Spec.InitContainers, func(init corev1.Container) bool { return init.Name == container.Name })
}

func resizeProgress(pod *corev1.Pod, record sandboxpod.Record) Progress {
	pending, acting := podstatus.Condition(pod, corev1.PodResizePending), podstatus.Condition(pod, corev1.PodResizeInProgress)
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		status := podstatus.Container(pod, container.Name)
		if !record.Containers[container.Name].Resized || status.Resources == nil ||
			(resourcesMatch(container.Resources.Requests, status.Resources.Requests) && resourcesMatch(container.Resources.Limits, status.Resources.Limits)) {
			continue
		}
		for _, condition := range []corev1.PodCondition{pending, acting} {
			if (condition.Reason == corev1.PodReasonInfeasible || condition.Reason == corev1.PodReasonError) && isCurrentGeneration(condition.ObservedGeneration, pod) {
				return Progress{Reason: agents.ReasonFailed, Message: text.Join("The resize of container "+container.Name+" is infeasible on its node", condition.Message)}
			}
		}
		return Progress{
			Reason: agents.ReasonInplaceUpdating, Message: text.Join("Waiting for the node to resize container "+container.Name, pending.Message),
			Deferred: pending.Reason == corev1.PodReasonDeferred && isCurrentGeneration(pending.ObservedGeneration, pod),
		}
	}
	return Progress{}
}

// resizeIsStuck reports whether a Pod has its template's revision, but not the size that goes with it. The revision is set before
// the spoke answers a resize.
func resizeIsStuck(pod *corev1.Pod, record sandboxpod.Record) bool {
	progress := resizeProgress(pod, record)
	return progress.Reason == agents.ReasonFailed || progress.Deferred || (record.Updated && Resized(pod) != nil)
}

func resourcesMatch(wanted, actual corev1.ResourceList) bool {
	return wanted.Cpu().Equal(*actual.Cpu()) && wanted.Memory().Equal(*actual.Memory())
}

// isCurrentGeneration reports whether an observedGeneration from the kubelet is that of the Pod's present spec. A kubelet before Kubernetes
// 1.34 reports none.
func isCurrentGeneration(observed int64, pod *corev1.Pod) bool {
	return observed == 0 || observed >= pod.Generation
}
