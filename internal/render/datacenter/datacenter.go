// Package datacenter applies a datacenter's settings to a Pod of any workload kind.
package datacenter

import (
	"maps"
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

// Applied returns the part of the settings that a Pod has.
func Applied(pod *corev1.PodSpec, settings seedbed.PodSettings) seedbed.PodSettings {
	applied := *settings.DeepCopy()
	maps.DeleteFunc(applied.NodeSelector, func(key, value string) bool { return pod.NodeSelector[key] != value })
	applied.Tolerations = slices.DeleteFunc(applied.Tolerations, func(toleration corev1.Toleration) bool {
		return !slices.ContainsFunc(pod.Tolerations, func(has corev1.Toleration) bool { return has.MatchToleration(&toleration) })
	})
	for name, value := range map[string]*string{"HTTP_PROXY": &applied.HTTPProxy, "NO_PROXY": &applied.NoProxy} {
		if !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return slices.Contains(c.Env, corev1.EnvVar{Name: name, Value: *value}) }) {
			*value = ""
		}
	}
	return applied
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
