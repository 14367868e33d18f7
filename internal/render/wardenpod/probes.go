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

// shieldProbes has the warden make each probe, since it knows when silence means frozen.
func shieldProbes(pod *corev1.PodSpec, sidecar *corev1.Container) {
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
					wrap(probe.Exec, original, container)
					sidecar.Lifecycle.PostStart = hook(wardenapi.InstallCommand)
				case describe(probe, container, &original):
					probe.ProbeHandler = corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
						Path: wardenapi.ProbePath(len(relayed)), Port: intstr.FromInt32(sidecar.Ports[0].ContainerPort),
					}}
					relayed = append(relayed, original)
				default:
					continue
				}
				probe.TimeoutSeconds = int32(original.Timeout) + 1 // the warden keeps the real one
			}
		}
	}
	if len(relayed) > 0 {
		encoded, _ := json.Marshal(relayed) // strings and integers always encode
		// Doubled, a dollar sign is not expanded by the kubelet.
		sidecar.Env = append(sidecar.Env, corev1.EnvVar{Name: wardenapi.ProbesEnv, Value: strings.ReplaceAll(string(encoded), "$", "$$")})
	}
}

func wrap(exec *corev1.ExecAction, original wardenapi.Probe, container *corev1.Container) {
	exec.Command = slices.Concat([]string{wardenapi.Installed, wardenapi.ProbeCommand, strconv.Itoa(original.Timeout), cmp.Or(original.ReadinessOf, "-")}, exec.Command)
	mountProgram(container)
}

func mountProgram(container *corev1.Container) {
	if mount := (corev1.VolumeMount{Name: Name, MountPath: wardenapi.StateDir, ReadOnly: true}); !slices.ContainsFunc(container.VolumeMounts,
		func(own corev1.VolumeMount) bool { return own.Name == Name }) {
		container.VolumeMounts = append(container.VolumeMounts, mount)
	}
}

// describe returns false for a probe that no kubelet could make either.
func describe(probe *corev1.Probe, container *corev1.Container, to *wardenapi.Probe) bool {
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
