package resources

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	resourcehelper "k8s.io/component-helpers/resource"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// maxRequest is over 70 TB. It keeps the sum of all workloads from overflowing.
const maxRequest = 1 << 46

// OfPod returns what a Pod takes of its node, a Pod slot included, as the spoke's scheduler counts it.
func OfPod(pod *corev1.Pod) seedbed.Amounts {
	requests := Of(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
	return Sum(requests, seedbed.Amounts{corev1.ResourcePods: 1})
}

// OfTemplate returns what a Pod made from a checked spec will take, less what its spoke adds.
func OfTemplate(spec *corev1.PodSpec) seedbed.Amounts {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	pod.Spec.Overhead = nil // that is its RuntimeClass's to say
	// An API server fills in a missing request from the limit.
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			resources := &containers[i].Resources
			resources.Requests = Overlay(resources.Limits, resources.Requests)
		}
	}
	if whole := pod.Spec.Resources; whole != nil {
		whole.Requests = Overlay(whole.Limits, resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{}), whole.Requests)
	}
	return OfPod(pod)
}

// Overlay merges resource lists. For a name that several have, the last list wins.
func Overlay(lists ...corev1.ResourceList) corev1.ResourceList {
	result := corev1.ResourceList{}
	for _, list := range lists {
		maps.Copy(result, list)
	}
	return result
}

// Unrequested names those of cpu and memory that a Pod could use without requesting them. As for a ResourceQuota, a limit stands
// in for a request, and the Pod's own resources for those of its containers. With each false, one container's request is enough.
func Unrequested(spec *corev1.PodSpec, each bool) (names []corev1.ResourceName) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		requests := func(resources corev1.ResourceRequirements) bool {
			request := Overlay(resources.Limits, resources.Requests)[name]
			return request.Sign() > 0
		}
		met := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return requests(c.Resources) })
		if each {
			met = !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return !requests(c.Resources) })
		}
		if !met && (spec.Resources == nil || !requests(*spec.Resources)) {
			names = append(names, name)
		}
	}
	return names
}

// Check names each request or limit of a Pod that cannot be counted.
func Check(spec *corev1.PodSpec, path *field.Path) (errs field.ErrorList) {
	check := func(resources *corev1.ResourceRequirements, path *field.Path) {
		errs = append(errs, CheckResources(resources, path)...)
	}
	for i := range spec.InitContainers {
		check(&spec.InitContainers[i].Resources, path.Child("initContainers").Index(i).Child("resources"))
	}
	for i := range spec.Containers {
		check(&spec.Containers[i].Resources, path.Child("containers").Index(i).Child("resources"))
	}
	if spec.Resources != nil {
		check(spec.Resources, path.Child("resources"))
	}
	return errs
}

// CheckResources does that for one container.
func CheckResources(resources *corev1.ResourceRequirements, path *field.Path) field.ErrorList {
	return slices.Concat(checkList(resources.Requests, path.Child("requests")), checkList(resources.Limits, path.Child("limits")))
}

func checkList(list corev1.ResourceList, path *field.Path) (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		path := path.Key(string(name))
		switch rough := approximate(name, list[name]); {
		case !Native(name) && !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix), name == corev1.ResourcePods:
			errs = append(errs, field.Invalid(path, name, "must be cpu, memory, ephemeral-storage, hugepages-SIZE, or an extended resource such as nvidia.com/gpu"))
		case rough < 0:
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, "must not be negative"))
		case rough > maxRequest || math.IsNaN(rough):
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, "is more than any node has"))
		}
	}
	return errs
}

// Native reports whether every node has the resource.
func Native(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || name == corev1.ResourcePods
}
