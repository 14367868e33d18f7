package podspecplan

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/render/podspec"
)

// environment sorts variables by their name, and whole ConfigMaps and Secrets by theirs.
func environment(config map[string]podspec.Value) (env []corev1.EnvVar, from []corev1.EnvFromSource) {
	for _, name := range slices.Sorted(maps.Keys(config)) {
		switch source := config[name].Source; {
		case source == nil:
			env = append(env, corev1.EnvVar{Name: name, Value: config[name].Text()})
		case source.Secret != nil && source.Secret.Key == "":
			from = append(from, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: local(source.Secret), Optional: source.Secret.Optional}})
		case source.ConfigMap != nil && source.ConfigMap.Key == "":
			from = append(from, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: local(source.ConfigMap), Optional: source.ConfigMap.Optional}})
		default:
			env = append(env, corev1.EnvVar{Name: name, ValueFrom: valueFrom(source)})
		}
	}
	slices.SortStableFunc(from, func(a, b corev1.EnvFromSource) int { return cmp.Compare(objectName(a), objectName(b)) })
	return env, from
}

func valueFrom(source *podspec.Source) *corev1.EnvVarSource {
	from := &corev1.EnvVarSource{}
	if ref := source.Field; ref != nil {
		from.FieldRef = &corev1.ObjectFieldSelector{FieldPath: ref.Path, APIVersion: ref.APIVersion}
	}
	if ref := source.Resource; ref != nil {
		from.ResourceFieldRef = &corev1.ResourceFieldSelector{Resource: ref.Resource, ContainerName: ref.ContainerName, Divisor: ref.Divisor}
	}
	if ref := source.Secret; ref != nil {
		from.SecretKeyRef = &corev1.SecretKeySelector{LocalObjectReference: local(ref), Key: ref.Key, Optional: ref.Optional}
	}
	if ref := source.ConfigMap; ref != nil {
		from.ConfigMapKeyRef = &corev1.ConfigMapKeySelector{LocalObjectReference: local(ref), Key: ref.Key, Optional: ref.Optional}
	}
	return from
}

func local(ref *podspec.KeyRef) corev1.LocalObjectReference {
	return corev1.LocalObjectReference{Name: ref.Name}
}

func objectName(from corev1.EnvFromSource) string {
	if from.SecretRef != nil {
		return from.SecretRef.Name
	}
	return from.ConfigMapRef.Name
}
