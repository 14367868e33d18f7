// Package inplace works out how a running Pod follows a change to its Sandbox's template. It is pure.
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

// Check says why the Pod cannot follow the template. Nothing of such a change is applied.
func Check(template *sandboxpod.Template, pod *corev1.Pod) error {
	if err := checkPod(template, pod); err != nil {
		return fmt.Errorf("%w: undo that, or pause with no spec.persistentContents, and resume in a new Pod", err)
	}
	return nil
}

func checkPod(template *sandboxpod.Template, pod *corev1.Pod) error {
	has, wants := sandboxpod.RecordOf(pod), template.Record()
	switch {
	case template.Freezes() && wardenpod.Port(pod) == 0:
		return errors.New("spec.persistentContents was set after the Pod was made")
	case !slices.Equal(has.Runtimes, wants.Runtimes):
		return errors.New("spec.runtimes has changed")
	case !behind(template, pod):
		return nil
	case has.Guard != wants.Guard:
		return errors.New("spec.template has changed in more than its images, resources, labels and annotations")
	}
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		from, to := has.Containers[container.Name], wants.Containers[container.Name]
		switch {
		case from.Image != to.Image && !restarts(pod, container) && podstatus.Container(pod, container.Name).State.Running != nil:
			return fmt.Errorf("container %s has a new image, but only one whose restartPolicy is Always can be given it while it runs", container.Name)
		case dropped(from.Resources.Requests, to.Resources.Requests, container.Resources.Requests),
			dropped(from.Resources.Limits, to.Resources.Limits, container.Resources.Limits):
			return fmt.Errorf("container %s has lost a request or limit, which a Pod cannot", container.Name)
		}
	}
	return nil
}

func behind(template *sandboxpod.Template, pod *corev1.Pod) bool {
	return pod.Labels[agents.PodTemplateHashLabel] != template.Metadata().Labels[agents.PodTemplateHashLabel]
}

// restarts reports whether the Pod outlives a stop of that container, and a new image that fails.
func restarts(pod *corev1.Pod, container *corev1.Container) bool {
	if container.RestartPolicy != nil {
		return *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
	}
	return pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
}

func dropped(from, to, actual corev1.ResourceList) bool {
	for name := range from {
		_, wanted := to[name]
		if _, present := actual[name]; present && !wanted {
			return true
		}
	}
	return false
}

// Patched returns the Pod with the template's images and metadata, or nil if it has them.
// It also records what is to be resized, so that a resize is never made unrecorded.
func Patched(template *sandboxpod.Template, pod *corev1.Pod) *corev1.Pod {
	if !behind(template, pod) {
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
			// If the last change has replaced nothing yet, what runs is still what ran before it.
			if id := podstatus.Container(pod, container.Name).ContainerID; from.Replaced == nil || from.Replaced.ID != id {
				to.Replaced = &sandboxpod.Instance{ID: id, Image: from.Image}
			}
		}
		next.Containers[container.Name] = to
	}
	next.Updated = true
	next.Put(patched)
	return patched
}

// Resized returns the Pod with the resources that its record asks for, or nil if it has them.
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
