// Package datacenter applies a datacenter's settings to a Pod of any workload kind.
package datacenter

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Apply adds the datacenter's node selector, tolerations and proxy variables to a Pod.
func Apply(pod *corev1.PodSpec, settings seedbed.PodSettings) {
	if len(settings.NodeSelector) > 0 {
		pod.NodeSelector = labels.Merge(pod.NodeSelector, settings.NodeSelector)
	}
	pod.Tolerations = append(pod.Tolerations, settings.Tolerations...)
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			setDefaultEnv(&containers[i], "HTTP_PROXY", settings.HTTPProxy)
			setDefaultEnv(&containers[i], "HTTPS_PROXY", settings.HTTPProxy)
			setDefaultEnv(&containers[i], "NO_PROXY", settings.NoProxy)
		}
	}
}

// setDefaultEnv sets a variable in both upper and lower case, because programs differ in which spelling they read. It does
// nothing if the container already sets the variable in any spelling.
func setDefaultEnv(container *corev1.Container, name, value string) {
	isSet := slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool { return strings.EqualFold(env.Name, name) })
	if value == "" || isSet {
		return
	}
	container.Env = append(container.Env,
		corev1.EnvVar{Name: name, Value: value},
		corev1.EnvVar{Name: strings.ToLower(name), Value: value},
	)
}
