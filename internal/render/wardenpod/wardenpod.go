// Package wardenpod adds the warden to a Pod, so that the Pod can be frozen. It is pure.
package wardenpod

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

const (
	// Name is that of the warden's container, and the start of its volumes'.
	Name = "seedbed-warden"
	// DefaultPort lies below the range of ephemeral ports.
	DefaultPort = 28470

	orderVolume = Name + "-order"
)

// Options is a spoke's choice of warden.
type Options struct {
	Image       string
	Port        uint16
	PullSecrets []string
	// LeaseURL is where Pods reach the seedlet. With none, no Pod can be Fenced.
	LeaseURL string
}

// Check says what keeps the warden out of a Pod.
func Check(pod *corev1.PodSpec, path *field.Path) field.ErrorList {
	return check(pod, path, "spec.persistentContents")
}

func forbidden(path *field.Path, cause, why string) *field.Error {
	return field.Forbidden(path, "not with "+cause+", since "+why)
}

func check(pod *corev1.PodSpec, path *field.Path, cause string) (errs field.ErrorList) {
	forbid := func(is bool, name, why string) {
		if is {
			errs = append(errs, forbidden(path.Child(name), cause, why))
		}
	}
	forbid(pod.HostPID, "hostPID", "a freeze would stop the node's processes")
	forbid(pod.HostNetwork, "hostNetwork", "the warden needs a port of the Pod's own")
	forbid(!ptr.Deref(pod.ShareProcessNamespace, true), "shareProcessNamespace", "the warden must see the processes that it freezes")
	forbid(pod.OS != nil && pod.OS.Name != corev1.Linux, "os", "the warden runs on Linux alone")
	forbid(slices.ContainsFunc(containers(pod), func(c corev1.Container) bool { return Own(c.Name) }), "containers", "the names "+Name+" and "+DeputyName+" are Seedbed's")
	return errs
}

// Add puts the warden into a Pod as its first sidecar, and shields the Pod's probes from a freeze.
func Add(pod *corev1.Pod, options Options) error {
	spec := &pod.Spec
	if options.Image == "" {
		return errors.New("spec.persistentContents: the spoke has no warden to freeze Pods with: its admin must enable it")
	}
	for _, container := range containers(spec) {
		if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort == int32(options.Port) }) {
			return fmt.Errorf("container %s has port %d, which the warden needs", container.Name, options.Port)
		}
	}
	sidecar := newContainer(spec, options)
	shieldProbes(spec, &sidecar)

	spec.ShareProcessNamespace = new(true)
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, sidecar)
	spec.Volumes = append(spec.Volumes,
		corev1.Volume{Name: Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		corev1.Volume{Name: orderVolume, VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
			Items: []corev1.DownwardAPIVolumeFile{{Path: wardenapi.OrderFile, FieldRef: fieldRef("metadata.annotations['" + wardenapi.OrderAnnotation + "']")}},
		}}},
	)
	for _, name := range options.PullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return nil
}

func newContainer(pod *corev1.PodSpec, options Options) corev1.Container {
	return corev1.Container{
		Name: Name, Image: options.Image, Command: []string{wardenapi.Program, wardenapi.WatchCommand},
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Env: []corev1.EnvVar{
			{Name: wardenapi.PortEnv, Value: strconv.Itoa(int(options.Port))},
			podUID(),
			{Name: wardenapi.PodIPEnv, ValueFrom: &corev1.EnvVarSource{FieldRef: fieldRef("status.podIP")}},
		},
		Ports:        []corev1.ContainerPort{{ContainerPort: int32(options.Port)}},
		VolumeMounts: []corev1.VolumeMount{{Name: Name, MountPath: wardenapi.StateDir}, {Name: orderVolume, MountPath: wardenapi.OrderDir, ReadOnly: true}},
		// A sidecar is stopped last, but this hook runs at once. Frozen processes would sit out their grace period.
		Lifecycle:                &corev1.Lifecycle{PreStop: hook(wardenapi.ReleaseCommand)},
		Resources:                Resources(pod),
		SecurityContext:          securityContext(pod),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// securityContext is root with KILL alone, which Pod security "baseline" allows. If no
// process can have another user than one, the warden is that user, as "restricted" demands.
func securityContext(pod *corev1.PodSpec) *corev1.SecurityContext {
	context := &corev1.SecurityContext{
		RunAsUser: new(int64(0)), RunAsNonRoot: new(false),
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"KILL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if user := onlyUser(pod); user != 0 {
		context.RunAsUser, context.RunAsNonRoot, context.Capabilities.Add = &user, new(true), nil
	}
	return context
}

func onlyUser(pod *corev1.PodSpec) (only int64) {
	for _, container := range containers(pod) {
		own := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
		user := ptr.Deref(cmp.Or(own.RunAsUser, ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{}).RunAsUser), 0)
		if user == 0 || user != cmp.Or(only, user) || ptr.Deref(own.AllowPrivilegeEscalation, true) {
			return 0
		}
		only = user
	}
	return only
}

// Resources returns the warden's. They have limits, as quotas demand, and leave a Guaranteed Pod in its class.
func Resources(pod *corev1.PodSpec) corev1.ResourceRequirements {
	list := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	for _, container := range containers(pod) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			limit, limited := container.Resources.Limits[name]
			if request, requested := container.Resources.Requests[name]; !limited || (requested && !request.Equal(limit)) {
				return corev1.ResourceRequirements{Requests: list("10m", "16Mi"), Limits: list("500m", "64Mi")}
			}
		}
	}
	return corev1.ResourceRequirements{Requests: list("100m", "64Mi"), Limits: list("100m", "64Mi")}
}

// Port returns that of the Pod's warden, or zero if it has none.
func Port(pod *corev1.Pod) int32 {
	for _, container := range pod.Spec.InitContainers {
		if container.Name == Name && len(container.Ports) == 1 {
			return container.Ports[0].ContainerPort
		}
	}
	return 0
}

// Order returns the last order that the Pod's warden was given.
func Order(pod *corev1.Pod) wardenapi.Order {
	return wardenapi.ParseOrder([]byte(pod.Annotations[wardenapi.OrderAnnotation]))
}

func containers(pod *corev1.PodSpec) []corev1.Container {
	return slices.Concat(pod.InitContainers, pod.Containers)
}

func podUID() corev1.EnvVar {
	return corev1.EnvVar{Name: wardenapi.PodUIDEnv, ValueFrom: &corev1.EnvVarSource{FieldRef: fieldRef("metadata.uid")}}
}

func fieldRef(path string) *corev1.ObjectFieldSelector {
	return &corev1.ObjectFieldSelector{FieldPath: path}
}

func hook(command string) *corev1.LifecycleHandler {
	return &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{wardenapi.Program, command}}}
}
