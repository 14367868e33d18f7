package sandboxpod

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// RecordAnnotation on a Pod holds its Record.
const RecordAnnotation = "seedbed.dev/applied"

// Record is what a Pod was given from its template. Comparing records, and not the Pod
// itself, leaves alone what defaults and webhooks have made of it.
type Record struct {
	// Guard is a hash of the template without its metadata, images and resources.
	Guard       string               `json:"guard"`
	Runtimes    []string             `json:"runtimes,omitempty"`
	Containers  map[string]Container `json:"containers"`
	Labels      []string             `json:"labels,omitempty"`
	Annotations []string             `json:"annotations,omitempty"`
	// Updated means that the Pod has been updated in place.
	Updated bool `json:"updated,omitempty"`
}

// Container is the part of a Record for one of the template's containers.
type Container struct {
	Image     string                      `json:"image"`
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// Resized means that the resources have changed since the Pod was made.
	Resized bool `json:"resized,omitempty"`
	// Replaced is what ran when the image last changed.
	Replaced *Instance `json:"replaced,omitempty"`
}

// Instance is one run of a container.
type Instance struct {
	ID    string `json:"id,omitempty"`
	Image string `json:"image"`
}

// Record returns that of a new Pod.
func (t *Template) Record() Record {
	record := Record{
		Runtimes: sets.List(sets.New(t.runtimes()...)), Containers: map[string]Container{},
		Labels: slices.Sorted(maps.Keys(t.pod.Labels)), Annotations: slices.Sorted(maps.Keys(t.pod.Annotations)),
	}
	fixed := t.PodSpec()
	for _, container := range Containers(&fixed) {
		record.Containers[container.Name] = Container{Image: container.Image, Resources: withDefaultRequests(container.Resources)}
		container.Image, container.Resources = "", corev1.ResourceRequirements{Claims: container.Resources.Claims}
	}
	encoded, _ := json.Marshal(fixed) // it was decoded from JSON
	record.Guard = hash(encoded)
	return record
}

// Freezes reports whether the Pod needs a warden.
func (t *Template) Freezes() bool { return Freezes(t.sandbox) }

// withDefaultRequests does as the API server does for a new Pod, and not for a resize.
func withDefaultRequests(resources corev1.ResourceRequirements) corev1.ResourceRequirements {
	requests := corev1.ResourceList{}
	maps.Copy(requests, resources.Limits)
	maps.Copy(requests, resources.Requests)
	if len(requests) == 0 {
		return corev1.ResourceRequirements{}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: resources.Limits}
}

// RecordOf returns a Pod's record. A damaged one is empty, and so allows no update.
func RecordOf(pod *corev1.Pod) (record Record) {
	if json.Unmarshal([]byte(pod.Annotations[RecordAnnotation]), &record) != nil {
		return Record{}
	}
	return record
}

// Put stores the record on a Pod.
func (r Record) Put(pod *corev1.Pod) {
	encoded, _ := json.Marshal(r) // strings and quantities always encode
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, RecordAnnotation, string(encoded))
}

// Containers points at each of a Pod's init containers and containers.
func Containers(pod *corev1.PodSpec) (all []*corev1.Container) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}
