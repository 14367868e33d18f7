package sandboxpod

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// RecordAnnotation is the annotation that holds a Pod's Record.
const RecordAnnotation = "seedbed.dev/applied"

// Record describes what was applied to a Pod from its template. In-place updates compare records instead of Pod specs, so that
// they ignore the changes that defaulting and webhooks have made to the Pod.
type Record struct {
	// ImmutableHash is a hash of the parts of the template that cannot change in place: everything except its metadata, images and
	// resources.
	ImmutableHash string               `json:"guard"`
	Runtimes      []string             `json:"runtimes,omitempty"`
	Containers    map[string]Container `json:"containers"`
	Labels        []string             `json:"labels,omitempty"`
	Annotations   []string             `json:"annotations,omitempty"`
	// Updated means that the Pod has been updated in place.
	Updated bool `json:"updated,omitempty"`
}

// Container is the part of a Record that describes one of the template's containers.
type Container struct {
	Image     string                      `json:"image"`
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// Resized means that the resources have changed since the Pod was created.
	Resized bool `json:"resized,omitempty"`
	// ResizeSent means that the API server has accepted the latest of those changes. From then on, the Pod's resources are left to
	// the spoke, where an autoscaler may change them.
	ResizeSent bool `json:"resizeSent,omitempty"`
	// Replaced is the instance of the container that was running when the image was last changed.
	Replaced *Instance `json:"replaced,omitempty"`
}

// Instance is one run of a container.
type Instance struct {
	ID string `json:"id,omitempty"`
	// Image is the image in the Pod's spec, which a webhook may have rewritten to use a mirror.
	Image string `json:"image"`
}

// Record returns the Record for a Pod that is newly created from the template.
func (t *Template) Record() Record {
	record := Record{
		Runtimes: RuntimeSet(t.sandbox), Containers: map[string]Container{},
		Labels: slices.Sorted(maps.Keys(t.pod.Labels)), Annotations: slices.Sorted(maps.Keys(t.pod.Annotations)),
	}
	immutable := t.PodSpec()
	for _, container := range Containers(&immutable) {
		record.Containers[container.Name] = Container{Image: container.Image, Resources: withDefaultRequests(container.Resources)}
		container.Image, container.Resources = "", corev1.ResourceRequirements{Claims: container.Resources.Claims}
	}
	encoded, _ := json.Marshal(immutable) // The spec was decoded from JSON, so encoding cannot fail.
	record.ImmutableHash = hash(encoded)
	return record
}

// RuntimeSet returns the sorted names of the Sandbox's runtimes, as a Record has them.
func RuntimeSet(sandbox *agents.Sandbox) []string {
	return sets.List(sets.New((&Template{sandbox: sandbox}).runtimes()...))
}

// FreezesOnPause reports whether a pause freezes the Pod, in which case the Pod needs a warden.
func (t *Template) FreezesOnPause() bool { return FreezesOnPause(t.sandbox) }

// withDefaultRequests sets each missing request to its limit. The API server does that for a new Pod, but not for a resize.
func withDefaultRequests(resources corev1.ResourceRequirements) corev1.ResourceRequirements {
	requests := corev1.ResourceList{}
	maps.Copy(requests, resources.Limits)
	maps.Copy(requests, resources.Requests)
	if len(requests) == 0 {
		return corev1.ResourceRequirements{}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: resources.Limits}
}

// RecordOf returns a Pod's Record. If the annotation is missing or malformed, the Record is empty, which allows no in-place
// update.
func RecordOf(pod *corev1.Pod) (record Record) {
	if json.Unmarshal([]byte(pod.Annotations[RecordAnnotation]), &record) != nil {
		return Record{}
	}
	return record
}

// StoreOn stores the record in a Pod's RecordAnnotation.
func (r Record) StoreOn(pod *corev1.Pod) {
	encoded, _ := json.Marshal(r) // Encoding strings and quantities cannot fail.
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, RecordAnnotation, string(encoded))
}

// Containers returns pointers to a Pod's init containers and containers.
func Containers(pod *corev1.PodSpec) (all []*corev1.Container) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}
