// Package agentpod adds the agent to a Pod's spec. It makes no API calls. The agent's program is in spoke/agent, and its protocol is in
// internal/agentapi.
package agentpod

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// Name is the name of the init container that installs the agent, and of the volume that holds it.
const Name = "seedbed-agent"

// nonRootUser is the user of Seedbed's image.
const nonRootUser = 65532

// Options is a spoke's configuration of the agent.
type Options struct {
	// Image is empty if the spoke does not offer the agent.
	Image       string
	LinkPort    uint16
	PullSecrets []string
	Key         Key
}

// Key is the spoke's secret from which the Secret of each Pod's agent is derived.
type Key []byte

// SecretFor returns the Secret of a Pod's agent.
func (k Key) SecretFor(pod *corev1.Pod) agentapi.Secret {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(pod.Namespace + "/" + pod.Labels[seedbed.BindingIDLabel]))
	return agentapi.Secret(mac.Sum(nil))
}

// Add adds the agent to a Pod's first container.
func Add(pod *corev1.Pod, options Options) error {
	spec, main := &pod.Spec, &pod.Spec.Containers[0]
	if err := check(spec, options); err != nil {
		return fmt.Errorf("spec.runtimes: runtime %s: %w", agents.RuntimeAgent, err)
	}
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, corev1.Container{
		Name: Name, Image: options.Image,
		Command:      []string{agentapi.Program, agentapi.InstallCommand, fmt.Sprint(options.LinkPort), options.Key.SecretFor(pod).Digest()},
		VolumeMounts: []corev1.VolumeMount{{Name: Name, MountPath: agentapi.Dir}},
		Resources:    HelperResources(spec), SecurityContext: HelperSecurityContext(spec), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	})
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	// The mount is read-only, because any user could otherwise replace a program that root runs.
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: Name, MountPath: agentapi.Dir, ReadOnly: true})
	for _, secret := range reference.LocalObjectReferences(options.PullSecrets) {
		if !slices.Contains(spec.ImagePullSecrets, secret) {
			spec.ImagePullSecrets = append(spec.ImagePullSecrets, secret)
		}
	}
	addStartHook(main)
	return nil
}

func check(pod *corev1.PodSpec, options Options) error {
	switch {
	case pod.HostNetwork:
		return errors.New("the agent needs ports in the Pod's own network namespace: remove hostNetwork")
	case pod.OS != nil && pod.OS.Name != corev1.Linux:
		return errors.New("the agent runs only on Linux")
	case slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == Name }):
		return errors.New("the Pod already has a volume " + Name + ": rename that volume")
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		if container.Name == Name {
			return errors.New("the Pod already has a container " + Name + ": rename that container")
		}
		if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort == int32(options.LinkPort) }) {
			return fmt.Errorf("container %s has port %d, which the agent needs", container.Name, options.LinkPort)
		}
	}
	return nil
}

// StartCommand starts the agent, unless it is running.
var StartCommand = []string{agentapi.Installed, agentapi.StartCommand}

// addStartHook starts the agent with the container. A container has only one hook. If its own is not a command that the agent can run
// afterwards, that hook stays, and the seedlet starts the agent with the first connection.
func addStartHook(main *corev1.Container) {
	if main.Lifecycle == nil {
		main.Lifecycle = &corev1.Lifecycle{}
	}
	switch own := main.Lifecycle.PostStart; {
	case own == nil:
		main.Lifecycle.PostStart = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: slices.Clone(StartCommand)}}
	case own.Exec != nil && len(own.Exec.Command) > 0:
		own.Exec.Command = slices.Concat(StartCommand, []string{"--"}, own.Exec.Command)
	}
}

// HelperResources returns the resources of a short-lived container that Seedbed adds. It sets only what the first container sets, and never more. So the Pod keeps its size and its QoS class, and meets a
// ResourceQuota that requires requests or limits.
func HelperResources(pod *corev1.PodSpec) corev1.ResourceRequirements {
	atMost := func(wanted, main corev1.ResourceList) (list corev1.ResourceList) {
		for name, quantity := range wanted {
			if own, set := main[name]; set {
				list = resources.Overlay(list, corev1.ResourceList{name: slices.MinFunc([]resource.Quantity{quantity, own}, func(a, b resource.Quantity) int { return a.Cmp(b) })})
			}
		}
		return list
	}
	wanted, main := wardenpod.Resources(pod), pod.Containers[0].Resources
	return corev1.ResourceRequirements{Requests: atMost(wanted.Requests, resources.Overlay(main.Limits, main.Requests)), Limits: atMost(wanted.Limits, main.Limits)}
}

// HelperSecurityContext returns the security context of such a container, which meets the Pod security level restricted. It has the first container's user, unless that may be root, because
// the warden can run without privileges only if all containers have one user.
func HelperSecurityContext(pod *corev1.PodSpec) *corev1.SecurityContext {
	user := cmp.Or(ptr.Deref(pod.Containers[0].SecurityContext, corev1.SecurityContext{}).RunAsUser, ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{}).RunAsUser)
	return &corev1.SecurityContext{
		RunAsUser: new(cmp.Or(ptr.Deref(user, 0), nonRootUser)), RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// Agent says where a Pod's agent runs.
type Agent struct {
	Container string
	LinkPort  int32
}

// Of returns a Pod's agent, or false if the Pod has none.
func Of(pod *corev1.Pod) (agent Agent, found bool) {
	installer := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == Name && len(c.Command) > 2 })
	main := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == Name })
	})
	if installer < 0 || main < 0 {
		return agent, false
	}
	port, err := strconv.ParseUint(pod.Spec.InitContainers[installer].Command[2], 10, 16)
	return Agent{Container: pod.Spec.Containers[main].Name, LinkPort: int32(port)}, err == nil
}
