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

// maxRequest is the largest valid request or limit, a little over 70 TB. It keeps the sum over all workloads from overflowing.
const maxRequest = 1 << 46

// OfPod returns what a Pod takes from its node, as kube-scheduler counts it, including one of the node's Pod slots.
func OfPod(pod *corev1.Pod) seedbed.Amounts {
	requests := Of(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
	return Sum(requests, seedbed.Amounts{corev1.ResourcePods: 1})
}

// OfTemplate returns what a Pod with this spec will take, without the overhead that its spoke adds. The spec must have passed
// Check.
func OfTemplate(spec *corev1.PodSpec) seedbed.Amounts {
	pod := WithDefaults(spec)
	pod.Spec.Overhead = nil // The overhead comes from the RuntimeClass on the spoke.
	return OfPod(pod)
}

// Overlay merges resource lists. If several lists have the same resource, the last list wins.
func Overlay(lists ...corev1.ResourceList) corev1.ResourceList {
	result := corev1.ResourceList{}
	for _, list := range lists {
		maps.Copy(result, list)
	}
	return result
}

// Unrequested returns which of cpu and memory a Pod could use without requesting it. As with a ResourceQuota, a limit counts as a
// request, and Pod-level resources count for all containers. If everyContainer is false, a request by one container is enough.
func Unrequested(spec *corev1.PodSpec, everyContainer bool) (names []corev1.ResourceName) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		requests := func(resources corev1.ResourceRequirements) bool {
			request := Overlay(resources.Limits, resources.Requests)[name]
			return request.Sign() > 0
		}
		met := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return requests(c.Resources) })
		if everyContainer {
			met = !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return !requests(c.Resources) })
		}
		if !met && (spec.Resources == nil || !requests(*spec.Resources)) {
			names = append(names, name)
		}
	}
	return names
}

// Check returns an error for each request or limit in a Pod spec that the hub cannot count.
func Check(spec *corev1.PodSpec, path *field.Path) (errs field.ErrorList) {
	for i := range spec.InitContainers {
		errs = append(errs, CheckResources(&spec.InitContainers[i].Resources, path.Child("initContainers").Index(i).Child("resources"))...)
	}
	for i := range spec.Containers {
		errs = append(errs, CheckResources(&spec.Containers[i].Resources, path.Child("containers").Index(i).Child("resources"))...)
	}
	if spec.Resources != nil {
		errs = append(errs, CheckResources(spec.Resources, path.Child("resources"))...)
	}
	return errs
}

// CheckResources returns an error for each request or limit of one container that the hub cannot count.
func CheckResources(resources *corev1.ResourceRequirements, path *field.Path) field.ErrorList {
	return slices.Concat(checkList(resources.Requests, path.Child("requests")), checkList(resources.Limits, path.Child("limits")))
}

func checkList(list corev1.ResourceList, path *field.Path) (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		path := path.Key(string(name))
		switch estimate := approximate(name, list[name]); {
		case !Native(name) && !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix), name == corev1.ResourcePods:
			errs = append(errs, field.Invalid(path, name, "must be cpu, memory, ephemeral-storage, hugepages-SIZE, or an extended resource such as nvidia.com/gpu"))
		case estimate < 0:
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, "must not be negative"))
		case estimate > maxRequest || math.IsNaN(estimate):
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, "is more than any node has"))
		}
	}
	return errs
}

// Native reports whether the resource is one that every node has.
func Native(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || name == corev1.ResourcePods
}
