package resources

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// WithDefaults returns a Pod with this spec, and with the requests that an API server would fill in. A container's missing request
// is its limit. A missing Pod-level request is what the containers request together, or else the Pod's limit.
func WithDefaults(spec *corev1.PodSpec) *corev1.Pod {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			resources := &containers[i].Resources
			resources.Requests = Overlay(resources.Limits, resources.Requests)
		}
	}
	if podLevel := pod.Spec.Resources; podLevel != nil {
		ofContainers := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})
		maps.DeleteFunc(ofContainers, func(name corev1.ResourceName, _ resource.Quantity) bool {
			return !resourcehelper.IsSupportedPodLevelResource(name)
		})
		podLevel.Requests = Overlay(podLevel.Limits, ofContainers, podLevel.Requests)
	}
	return pod
}

// AddContainers calls add, which adds containers to the Pod, and raises the Pod-level resources by what those containers need.
// The Pod's own requests are filled in first. Otherwise the API server would derive them from the added containers.
func AddContainers(spec *corev1.PodSpec, add func() error) error {
	if !resourcehelper.IsPodLevelResourcesSet(&corev1.Pod{Spec: *spec}) {
		return add()
	}
	before := WithDefaults(spec).Spec
	if err := add(); err != nil {
		return err
	}
	spec.Resources = before.Resources
	own := slices.Concat(before.InitContainers, before.Containers)
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		if !slices.ContainsFunc(own, func(c corev1.Container) bool { return c.Name == container.Name }) {
			needs := container.Resources
			raise(spec.Resources.Requests, Overlay(needs.Limits, needs.Requests))
			raise(spec.Resources.Limits, Overlay(needs.Requests, needs.Limits))
		}
	}
	return nil
}

// raise adds to the resources that the list already has.
func raise(list, by corev1.ResourceList) {
	for name, quantity := range list {
		quantity.Add(by[name])
		list[name] = quantity
	}
}
