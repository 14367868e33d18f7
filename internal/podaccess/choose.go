package podaccess

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seedbed-dev/seedbed/internal/progress"
)

const defaultContainer = "kubectl.kubernetes.io/default-container"

// Selection narrows the choice of Pod and container. All of it is optional.
type Selection struct {
	Pod, Container string
	// Port, a number or a name, prefers a Pod that declares it.
	Port string
}

// Choose returns the best of one or more Pods, and a container of it.
func Choose(pods []corev1.Pod, wish Selection) (*corev1.Pod, *corev1.Container, error) {
	var fitting []*corev1.Pod
	podNames, containerNames := sets.New[string](), sets.New[string]()
	for i := range pods {
		pod := &pods[i]
		if podNames.Insert(pod.Name); pod.Name != cmp.Or(wish.Pod, pod.Name) {
			continue
		}
		for _, container := range Containers(pod) {
			containerNames.Insert(container.Name)
		}
		if containerOf(pod, wish.Container) != nil {
			fitting = append(fitting, pod)
		}
	}
	switch {
	case wish.Pod != "" && !podNames.Has(wish.Pod):
		return nil, nil, fmt.Errorf("has no Pod %s, but %s", wish.Pod, progress.Some(sets.List(podNames)))
	case len(fitting) == 0:
		return nil, nil, fmt.Errorf("has no container %s, but %s", wish.Container, progress.Some(sets.List(containerNames)))
	}
	best := slices.MinFunc(fitting, func(a, b *corev1.Pod) int {
		return cmp.Or(slices.Compare(flaws(a, wish), flaws(b, wish)), cmp.Compare(a.Name, b.Name))
	})
	return best, containerOf(best, wish.Container), nil
}

// flaws has a 1 for each, the worst first.
func flaws(pod *corev1.Pod, wish Selection) []int {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	ranks := make([]int, 4)
	for i, flawed := range []bool{declared(pod, wish.Port) == 0, pod.Status.Phase != corev1.PodRunning, pod.DeletionTimestamp != nil, !ready} {
		if flawed {
			ranks[i] = 1
		}
	}
	return ranks
}

// Containers returns a Pod's own, and then its init containers.
func Containers(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
}

func containerOf(pod *corev1.Pod, name string) *corev1.Container {
	all := Containers(pod)
	i := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == cmp.Or(name, pod.Annotations[defaultContainer]) })
	switch {
	case i >= 0:
		return &all[i]
	case name == "" && len(all) > 0:
		return &all[0]
	}
	return nil
}

func declared(pod *corev1.Pod, port string) int32 {
	for _, container := range Containers(pod) {
		for _, p := range container.Ports {
			if port != "" && (port == p.Name || port == fmt.Sprint(p.ContainerPort)) && cmp.Or(p.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
				return p.ContainerPort
			}
		}
	}
	return 0
}

// Port returns the number that a number or a name stands for.
func Port(pod *corev1.Pod, port string) (int32, error) {
	if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
		return int32(number), nil
	}
	if number := declared(pod, port); number > 0 {
		return number, nil
	}
	return 0, fmt.Errorf("has no TCP port %q: give a number from 1 to 65535, or the name of a container's port", port)
}
