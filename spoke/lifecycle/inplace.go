package lifecycle

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/util/qos"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// CheckInPlace returns an error if the Pod cannot be updated in place to match the template. No part of such a change is applied.
func CheckInPlace(template *sandboxpod.Template, pod *corev1.Pod) error {
	if template.FreezesOnPause() && wardenpod.Port(pod) == 0 {
		// That field alone never replaces a Pod, which would lose exactly what it asks to keep.
		return errors.New("spec.persistentContents was set after the Pod was created: undo the change. " +
			"After that, you get a new Pod that can be frozen if you pause the Sandbox, set the field again, and resume")
	}
	if err := checkPod(template, pod); err != nil {
		return fmt.Errorf("%w: undo the change, or set spec.upgradePolicy.type to Recreate to get a new Pod", err)
	}
	return nil
}

func checkPod(template *sandboxpod.Template, pod *corev1.Pod) error {
	has, wants := sandboxpod.RecordOf(pod), template.Record()
	switch {
	case !slices.Equal(has.Runtimes, wants.Runtimes):
		return errors.New("spec.runtimes has changed")
	case !isOutdated(template, pod):
		return nil
	case has.ImmutableHash != wants.ImmutableHash:
		return errors.New("spec.template has changed in more than its images, resources, labels and annotations")
	}
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		from, to := has.Containers[container.Name], wants.Containers[container.Name]
		if removesResource(from.Resources.Requests, to.Resources.Requests, container.Resources.Requests) ||
			removesResource(from.Resources.Limits, to.Resources.Limits, container.Resources.Limits) {
			return fmt.Errorf("a request or limit of container %s was removed, which a running Pod does not allow", container.Name)
		}
	}
	return nil
}

func isOutdated(template *sandboxpod.Template, pod *corev1.Pod) bool {
	return pod.Labels[agents.PodTemplateHashLabel] != template.Metadata().Labels[agents.PodTemplateHashLabel]
}

// restarts reports whether the kubelet restarts the container whenever it stops.
func restarts(pod *corev1.Pod, container *corev1.Container) bool {
	if container.RestartPolicy != nil {
		return *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
	}
	return pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
}

func removesResource(from, to, actual corev1.ResourceList) bool {
	for name := range from {
		_, wanted := to[name]
		if _, present := actual[name]; present && !wanted {
			return true
		}
	}
	return false
}

// Patched returns the Pod with the template's images and metadata, or nil if the Pod already has them. It also records on the
// Pod which containers must be resized, so that a crash cannot leave a resize unrecorded.
func Patched(template *sandboxpod.Template, pod *corev1.Pod) *corev1.Pod {
	if !isOutdated(template, pod) {
		return nil
	}
	has, next, metadata := sandboxpod.RecordOf(pod), template.Record(), template.Metadata()
	patched := pod.DeepCopy()
	patched.Labels = labels.Merge(without(patched.Labels, has.Labels), metadata.Labels)
	patched.Annotations = labels.Merge(without(patched.Annotations, has.Annotations), metadata.Annotations)
	for _, container := range sandboxpod.Containers(&patched.Spec) {
		to, ours := next.Containers[container.Name]
		if !ours {
			continue
		}
		from := has.Containers[container.Name]
		sameSize := equality.Semantic.DeepEqual(from.Resources, to.Resources)
		to.Resized, to.ResizeSent, to.Replaced = from.Resized || !sameSize, from.ResizeSent && sameSize, from.Replaced
		if from.Image != to.Image {
			switch status := podstatus.Container(pod, container.Name); {
			case from.Replaced != nil && from.Replaced.ID == status.ContainerID: // The previous change has not replaced the container yet.
			case status.State.Terminated != nil && !restarts(pod, container): // The container has finished, and will not run again.
				to.Replaced = nil
			default:
				to.Replaced = &sandboxpod.Instance{ID: status.ContainerID, Image: container.Image}
			}
			container.Image = to.Image
		}
		next.Containers[container.Name] = to
	}
	next.Updated = true
	next.StoreOn(patched)
	return patched
}

// Resized returns the Pod with the resources that its record asks for, or nil if the Pod already has them.
func Resized(pod *corev1.Pod) *corev1.Pod {
	record, resized := sandboxpod.RecordOf(pod), pod.DeepCopy()
	for _, container := range sandboxpod.Containers(&resized.Spec) {
		if wants := record.Containers[container.Name]; wants.Resized && !wants.ResizeSent {
			container.Resources.Requests = resources.Overlay(container.Resources.Requests, wants.Resources.Requests)
			container.Resources.Limits = resources.Overlay(container.Resources.Limits, wants.Resources.Limits)
		}
	}
	if equality.Semantic.DeepEqual(resized.Spec, pod.Spec) {
		return nil
	}
	return resized
}

// CheckResize returns an error if a resize would change the Pod's QoS class, which Kubernetes does not allow.
func CheckResize(pod, resized *corev1.Pod) error {
	if from, to := qos.ComputePodQOS(pod), qos.ComputePodQOS(resized); from != to {
		return fmt.Errorf("the resize would change the Pod's QoS class from %s to %s", from, to)
	}
	return nil
}

// WithResizeSent returns the Pod with a record that says that its resize has been sent, or nil if the record already says so.
func WithResizeSent(pod *corev1.Pod) *corev1.Pod {
	record, changed := sandboxpod.RecordOf(pod), false
	for name, container := range record.Containers {
		changed = changed || container.Resized != container.ResizeSent
		container.ResizeSent = container.Resized
		record.Containers[name] = container
	}
	if !changed {
		return nil
	}
	marked := pod.DeepCopy()
	record.StoreOn(marked)
	return marked
}

func without(m map[string]string, keys []string) map[string]string {
	maps.DeleteFunc(m, func(key, _ string) bool { return slices.Contains(keys, key) })
	return m
}
