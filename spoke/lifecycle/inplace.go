package lifecycle

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// CheckInPlace returns an error if the Pod cannot be updated in place to match the template. No part of such a change is applied.
func CheckInPlace(template *sandboxpod.Template, pod *corev1.Pod) error {
	if err := checkPod(template, pod); err != nil {
		return fmt.Errorf("%w: undo the change, or remove spec.persistentContents and then pause and resume to get a new Pod", err)
	}
	return nil
}

func checkPod(template *sandboxpod.Template, pod *corev1.Pod) error {
	has, wants := sandboxpod.RecordOf(pod), template.Record()
	switch {
	case template.FreezesOnPause() && wardenpod.Port(pod) == 0:
		return errors.New("spec.persistentContents was set after the Pod was created")
	case !slices.Equal(has.Runtimes, wants.Runtimes):
		return errors.New("spec.runtimes has changed")
	case !isOutdated(template, pod):
		return nil
	case has.ImmutableHash != wants.ImmutableHash:
		return errors.New("spec.template has changed in more than its images, resources, labels and annotations")
	}
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		from, to := has.Containers[container.Name], wants.Containers[container.Name]
		switch {
		case from.Image != to.Image && !restarts(pod, container) && podstatus.Container(pod, container.Name).State.Running != nil:
			return fmt.Errorf("container %s has a new image, but a running container can change its image only if its restartPolicy is Always", container.Name)
		case removesResource(from.Resources.Requests, to.Resources.Requests, container.Resources.Requests),
			removesResource(from.Resources.Limits, to.Resources.Limits, container.Resources.Limits):
			return fmt.Errorf("a request or limit of container %s was removed, which a running Pod does not allow", container.Name)
		}
	}
	return nil
}

func isOutdated(template *sandboxpod.Template, pod *corev1.Pod) bool {
	return pod.Labels[agents.PodTemplateHashLabel] != template.Metadata().Labels[agents.PodTemplateHashLabel]
}

// restarts reports whether the kubelet restarts the container when it stops. Otherwise a change of image would end the Pod.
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
		to.Resized, to.Replaced = from.Resized || !equality.Semantic.DeepEqual(from.Resources, to.Resources), from.Replaced
		if from.Image != to.Image {
			container.Image = to.Image
			// If the previous change has not replaced the container yet, keep its record of the container that is still running.
			if id := podstatus.Container(pod, container.Name).ContainerID; from.Replaced == nil || from.Replaced.ID != id {
				to.Replaced = &sandboxpod.Instance{ID: id, Image: from.Image}
			}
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
		if wants := record.Containers[container.Name]; wants.Resized {
			container.Resources.Requests = resources.Overlay(container.Resources.Requests, wants.Resources.Requests)
			container.Resources.Limits = resources.Overlay(container.Resources.Limits, wants.Resources.Limits)
		}
	}
	if equality.Semantic.DeepEqual(resized.Spec, pod.Spec) {
		return nil
	}
	return resized
}

func without(m map[string]string, keys []string) map[string]string {
	maps.DeleteFunc(m, func(key, _ string) bool { return slices.Contains(keys, key) })
	return m
}
