// Package wardenpod adds the warden to a Pod's spec, so that the Pod can be frozen. It makes no API calls. The warden's program
// is in spoke/warden, and its protocol is in internal/wardenapi.
package wardenpod

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubectl/pkg/util/qos"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

const (
	// Name is the name of the warden's container, and the prefix of the names of its volumes.
	Name = "seedbed-warden"
	// DefaultPort is the warden's default port. It is below the range of ephemeral ports.
	DefaultPort = 28470

	orderVolume = Name + "-order"
)

// Options is a spoke's configuration of the warden.
type Options struct {
	Image       string
	Port        uint16
	PullSecrets []string
	// LeaseURL is the URL at which wardens ask the seedlet for fencing leases. If it is empty, no Pod can be Fenced.
	LeaseURL string
	// Key is the spoke's secret from which the secret of each Pod's warden is derived.
	Key []byte
}

// Address returns how to reach the warden of a Pod that has one.
func (o Options) Address(pod *corev1.Pod) wardenapi.Address {
	mac := hmac.New(sha256.New, o.Key)
	mac.Write([]byte("warden:" + pod.Namespace + "/" + pod.Labels[seedbed.BindingIDLabel]))
	return wardenapi.Address{PodIP: pod.Status.PodIP, PodUID: string(pod.UID), Port: Port(pod), Secret: hex.EncodeToString(mac.Sum(nil))}
}

// AcceptOrders lets the Pod's warden, if it has one, accept the seedlet's orders on its port.
func AcceptOrders(pod *corev1.Pod, options Options) {
	if i := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == Name }); i >= 0 && len(options.Key) > 0 {
		warden := &pod.Spec.InitContainers[i]
		warden.Env = append(warden.Env, corev1.EnvVar{Name: wardenapi.SecretDigestEnv, Value: wardenapi.Digest(options.Address(pod).Secret)})
	}
}

// ValidateForFreeze returns the settings of a Pod that keep the warden from freezing it.
func ValidateForFreeze(pod *corev1.PodSpec, path *field.Path) field.ErrorList {
	return validatePod(pod, path, "spec.persistentContents")
}

func forbidden(path *field.Path, feature, why string) *field.Error {
	return field.Forbidden(path, "not allowed with "+feature+", because "+why)
}

func validatePod(pod *corev1.PodSpec, path *field.Path, feature string) (errs field.ErrorList) {
	forbid := func(violated bool, name, why string) {
		if violated {
			errs = append(errs, forbidden(path.Child(name), feature, why))
		}
	}
	forbid(pod.HostPID, "hostPID", "a freeze would stop the node's processes")
	forbid(pod.HostNetwork, "hostNetwork", "the warden needs a port in the Pod's own network namespace")
	forbid(!ptr.Deref(pod.ShareProcessNamespace, true), "shareProcessNamespace", "the warden must see the processes that it freezes")
	forbid(pod.OS != nil && pod.OS.Name != corev1.Linux, "os", "the warden runs only on Linux")
	forbid(slices.ContainsFunc(containers(pod), func(c corev1.Container) bool { return IsWardenContainer(c.Name) }), "containers", "the names "+Name+" and "+DeputyName+" are reserved for Seedbed")
	return errs
}

// Add adds the warden to a Pod as its first sidecar, and rewrites the Pod's probes so that they do not fail during a freeze.
func Add(pod *corev1.Pod, options Options) error {
	return resources.AddContainers(&pod.Spec, func() error { return add(pod, options) })
}

func add(pod *corev1.Pod, options Options) error {
	spec := &pod.Spec
	if options.Image == "" {
		return errors.New("spec.persistentContents: the spoke has no warden to freeze Pods with: its admin must enable the warden")
	}
	for _, container := range containers(spec) {
		if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort == int32(options.Port) }) {
			return fmt.Errorf("container %s has port %d, which the warden needs", container.Name, options.Port)
		}
	}
	warden := newContainer(spec, options)
	routeProbesThroughWarden(spec, &warden)

	spec.ShareProcessNamespace = new(true)
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, warden)
	spec.Volumes = append(spec.Volumes,
		corev1.Volume{Name: Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		corev1.Volume{Name: orderVolume, VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
			Items: []corev1.DownwardAPIVolumeFile{{Path: wardenapi.OrderFile, FieldRef: fieldRef("metadata.annotations['" + wardenapi.OrderAnnotation + "']")}},
		}}},
	)
	spec.ImagePullSecrets = append(spec.ImagePullSecrets, reference.LocalObjectReferences(options.PullSecrets)...)
	return nil
}

func newContainer(pod *corev1.PodSpec, options Options) corev1.Container {
	return corev1.Container{
		Name: Name, Image: options.Image, Command: []string{wardenapi.Program, wardenapi.WatchCommand},
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Env: []corev1.EnvVar{
			{Name: wardenapi.PortEnv, Value: strconv.Itoa(int(options.Port))},
			podUIDEnv(),
			{Name: wardenapi.PodIPEnv, ValueFrom: &corev1.EnvVarSource{FieldRef: fieldRef("status.podIP")}},
		},
		Ports:        []corev1.ContainerPort{{ContainerPort: int32(options.Port)}},
		VolumeMounts: []corev1.VolumeMount{{Name: Name, MountPath: wardenapi.StateDir}, {Name: orderVolume, MountPath: wardenapi.OrderDir, ReadOnly: true}},
		// This hook thaws the Pod when it is deleted, so that frozen processes can exit before their grace period ends. The
		// kubelet stops a sidecar last, but runs its preStop hook at once.
		Lifecycle:                &corev1.Lifecycle{PreStop: execHook(wardenapi.ReleaseCommand)},
		Resources:                Resources(pod),
		SecurityContext:          securityContext(pod),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// securityContext returns the warden's security context. By default, the warden runs as root with only the capability KILL,
// which the Pod Security level "baseline" allows. If all processes in the Pod must run as the same non-root user, the warden
// runs as that user, as the level "restricted" requires.
func securityContext(pod *corev1.PodSpec) *corev1.SecurityContext {
	context := &corev1.SecurityContext{
		RunAsUser: new(int64(0)), RunAsNonRoot: new(false),
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"KILL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if user := commonUser(pod); user != 0 {
		context.RunAsUser, context.RunAsNonRoot, context.Capabilities.Add = &user, new(true), nil
	}
	return context
}

// commonUser returns the user as which all containers run. It returns 0 if their users differ or are not set, or if a container
// may escalate its privileges.
func commonUser(pod *corev1.PodSpec) (common int64) {
	for _, container := range containers(pod) {
		security := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
		user := ptr.Deref(cmp.Or(security.RunAsUser, ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{}).RunAsUser), 0)
		if user == 0 || user != cmp.Or(common, user) || ptr.Deref(security.AllowPrivilegeEscalation, true) {
			return 0
		}
		common = user
	}
	return common
}

// Resources returns the warden's resource requirements. They include limits, because a ResourceQuota may require them. In a
// Guaranteed Pod, the requests equal the limits, so that the Pod keeps its QoS class.
func Resources(pod *corev1.PodSpec) corev1.ResourceRequirements {
	list := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	if qos.ComputePodQOS(resources.WithDefaults(pod)) == corev1.PodQOSGuaranteed {
		return corev1.ResourceRequirements{Requests: list("100m", "64Mi"), Limits: list("100m", "64Mi")}
	}
	return corev1.ResourceRequirements{Requests: list("10m", "16Mi"), Limits: list("500m", "64Mi")}
}

// Port returns the port of the Pod's warden, or zero if the Pod has no warden.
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

func podUIDEnv() corev1.EnvVar {
	return corev1.EnvVar{Name: wardenapi.PodUIDEnv, ValueFrom: &corev1.EnvVarSource{FieldRef: fieldRef("metadata.uid")}}
}

func fieldRef(path string) *corev1.ObjectFieldSelector {
	return &corev1.ObjectFieldSelector{FieldPath: path}
}

func execHook(command string) *corev1.LifecycleHandler {
	return &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{wardenapi.Program, command}}}
}
