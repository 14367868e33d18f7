package podaccess

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
)

// Selection narrows the choice of Pod and container. Every field is optional.
type Selection struct {
	Pod, Container string
	// Port is a port's number or name. A Pod that declares this port is preferred.
	Port string
}

// MaxPods limits how many of a workload's Pods are read.
const MaxPods = 500

// ErrNoPod means that a workload has no Pod that has started.
var ErrNoPod = errors.New("has no Pod that has started")

// ErrNoAgent means that a workload's Pod lacks Seedbed's agent.
var ErrNoAgent = errors.New("has no agent of Seedbed's: it must be a Sandbox that lists agent-runtime in spec.runtimes, on a Seed whose status has capabilities.agent")

// ChoosePort returns the most suitable of a workload's Pods, and the number of the selected port.
func ChoosePort(pods []corev1.Pod, selection Selection) (*corev1.Pod, int32, error) {
	if len(pods) == 0 {
		return nil, 0, ErrNoPod
	}
	pod, _, err := Choose(pods, selection)
	if err != nil {
		return nil, 0, err
	}
	if pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodPending {
		return nil, 0, ErrNoPod
	}
	port, err := Port(pod, selection.Port)
	return pod, port, err
}

// Choose returns the most suitable of a workload's Pods, and one of its containers. pods must not be empty.
func Choose(pods []corev1.Pod, selection Selection) (*corev1.Pod, *corev1.Container, error) {
	var fitting []*corev1.Pod
	podNames, containerNames := sets.New[string](), sets.New[string]()
	for i := range pods {
		pod := &pods[i]
		podNames.Insert(pod.Name)
		if selection.Pod != "" && pod.Name != selection.Pod {
			continue
		}
		for _, container := range Containers(pod) {
			containerNames.Insert(container.Name)
		}
		if containerOf(pod, selection.Container) != nil {
			fitting = append(fitting, pod)
		}
	}
	switch {
	case selection.Pod != "" && !podNames.Has(selection.Pod):
		return nil, nil, fmt.Errorf("has no Pod %q; available: %s", selection.Pod, progress.Some(sets.List(podNames)))
	case len(fitting) == 0:
		return nil, nil, fmt.Errorf("has no container %q; available: %s", selection.Container, progress.Some(sets.List(containerNames)))
	}
	best := slices.MinFunc(fitting, func(a, b *corev1.Pod) int {
		return cmp.Or(slices.Compare(sortKey(a, selection), sortKey(b, selection)), cmp.Compare(a.Name, b.Name))
	})
	return best, containerOf(best, selection.Container), nil
}

// sortKey returns a sort key, in which a 1 marks each reason to avoid the Pod. The most important reason comes first.
func sortKey(pod *corev1.Pod, selection Selection) []int {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	ranks := make([]int, 4)
	for i, flawed := range []bool{declared(pod, selection.Port) == 0, pod.Status.Phase != corev1.PodRunning, pod.DeletionTimestamp != nil, !ready} {
		if flawed {
			ranks[i] = 1
		}
	}
	return ranks
}

// Containers returns a Pod's containers, followed by its init containers.
func Containers(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
}

func containerOf(pod *corev1.Pod, name string) *corev1.Container {
	all := Containers(pod)
	i := slices.IndexFunc(all, func(c corev1.Container) bool {
		return c.Name == cmp.Or(name, pod.Annotations[sandboxpod.DefaultContainerAnnotation])
	})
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

// Port resolves a port's number or name to its number.
func Port(pod *corev1.Pod, port string) (int32, error) {
	if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
		return int32(number), nil
	}
	if number := declared(pod, port); number > 0 {
		return number, nil
	}
	return 0, fmt.Errorf("has no TCP port %q: give a number from 1 to 65535, or the name of a container's port", port)
}
