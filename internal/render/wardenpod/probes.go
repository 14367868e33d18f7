package wardenpod

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// routeProbesThroughWarden makes the warden run each of the Pod's probes. A frozen container cannot answer a probe, and only
// the warden knows whether the container is frozen or has failed.
func routeProbesThroughWarden(pod *corev1.PodSpec, warden *corev1.Container) {
	var relayed []wardenapi.Probe
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			container := &containers[i]
			for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
				if probe == nil {
					continue
				}
				original := wardenapi.Probe{Timeout: int(max(probe.TimeoutSeconds, 1))}
				if probe == container.ReadinessProbe {
					original.ReadinessOf = container.Name
				}
				switch {
				case probe.Exec != nil:
					wrapExecProbe(probe.Exec, original, container)
					warden.Lifecycle.PostStart = execHook(wardenapi.InstallCommand)
				case convertNetworkProbe(probe, container, &original):
					probe.ProbeHandler = corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
						Path: wardenapi.ProbePath(len(relayed)), Port: intstr.FromInt32(warden.Ports[0].ContainerPort),
					}}
					relayed = append(relayed, original)
				default:
					continue
				}
				// The warden enforces the original timeout, so the kubelet must wait a little longer.
				probe.TimeoutSeconds = int32(original.Timeout) + 1
			}
		}
	}
	if len(relayed) > 0 {
		encoded, _ := json.Marshal(relayed) // Encoding strings and integers cannot fail.
		// Dollar signs are doubled, so that the kubelet does not expand them.
		warden.Env = append(warden.Env, corev1.EnvVar{Name: wardenapi.ProbesEnv, Value: strings.ReplaceAll(string(encoded), "$", "$$")})
	}
}

func wrapExecProbe(exec *corev1.ExecAction, original wardenapi.Probe, container *corev1.Container) {
	exec.Command = slices.Concat([]string{wardenapi.Installed, wardenapi.ProbeCommand, strconv.Itoa(original.Timeout), cmp.Or(original.ReadinessOf, "-")}, exec.Command)
	mountProgram(container)
}

// mountProgram mounts the volume that holds the warden's program into a container, unless it is already mounted.
func mountProgram(container *corev1.Container) {
	if !slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == Name }) {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: Name, MountPath: wardenapi.StateDir, ReadOnly: true})
	}
}

// convertNetworkProbe copies the target of an HTTP, TCP or gRPC probe into to. It returns false if the probe has no valid port,
// in which case a kubelet could not run it either.
func convertNetworkProbe(probe *corev1.Probe, container *corev1.Container, to *wardenapi.Probe) bool {
	switch {
	case probe.HTTPGet != nil:
		get := probe.HTTPGet
		to.Scheme, to.Host, to.Port = strings.ToLower(string(cmp.Or(get.Scheme, corev1.URISchemeHTTP))), get.Host, portNumber(get.Port, container)
		to.Path, to.Header = get.Path, http.Header{}
		for _, header := range get.HTTPHeaders {
			to.Header.Add(header.Name, header.Value)
		}
	case probe.TCPSocket != nil:
		to.Scheme, to.Host, to.Port = wardenapi.TCP, probe.TCPSocket.Host, portNumber(probe.TCPSocket.Port, container)
	case probe.GRPC != nil:
		to.Scheme, to.Port, to.Path = wardenapi.GRPC, int(probe.GRPC.Port), ptr.Deref(probe.GRPC.Service, "")
	}
	return to.Port != 0
}

func portNumber(port intstr.IntOrString, container *corev1.Container) int {
	for _, declared := range container.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			return int(declared.ContainerPort)
		}
	}
	return port.IntValue()
}
