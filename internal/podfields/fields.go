// Package podfields lists the optional Pod fields that an API server may not support. Such a server silently drops the field
// and accepts the rest, so the Pod would run without something that its owner asked for.
package podfields

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
)

// field is a Pod field that is behind a feature gate, or unknown, in some version of Kubernetes from 1.30 on.
type field struct {
	name string
	// since is the first minor version of Kubernetes that enables the field by default, or zero if that is not known.
	since uint
	// sample is JSON that adds the field to a minimal Pod spec.
	sample string
	used   func(*corev1.PodSpec) bool
}

// fields omits a container's resizePolicy. A server that lacks that field resizes no Pod, so dropping it changes nothing.
var fields = []field{
	{"hostUsers", 33, `{"hostUsers":false}`, func(p *corev1.PodSpec) bool { return !ptr.Deref(p.HostUsers, true) }},
	{"resources", 34, `{"resources":{"limits":{"cpu":"1"}}}`, func(p *corev1.PodSpec) bool {
		return p.Resources != nil && len(p.Resources.Requests)+len(p.Resources.Limits) > 0
	}},
	{"resourceClaims", 34, `{"resourceClaims":[{"name":"a","resourceClaimName":"a"}]}`, func(p *corev1.PodSpec) bool { return len(p.ResourceClaims) > 0 }},
	{"hostnameOverride", 35, `{"hostnameOverride":"a"}`, func(p *corev1.PodSpec) bool { return p.HostnameOverride != nil }},
	{"schedulingGroup", 0, `{"schedulingGroup":{"podGroupName":"a"}}`, func(p *corev1.PodSpec) bool { return p.SchedulingGroup != nil }},
	{"evictionResponders", 0, `{"evictionResponders":[{"name":"example.com/a","priority":10000}]}`, func(p *corev1.PodSpec) bool { return len(p.EvictionResponders) > 0 }},
	{"securityContext.supplementalGroupsPolicy", 33, `{"securityContext":{"supplementalGroupsPolicy":"Strict"}}`, func(p *corev1.PodSpec) bool {
		return ptr.Deref(orZero(p.SecurityContext).SupplementalGroupsPolicy, corev1.SupplementalGroupsPolicyMerge) != corev1.SupplementalGroupsPolicyMerge
	}},
	{"securityContext.seLinuxChangePolicy", 0, `{"securityContext":{"seLinuxChangePolicy":"MountOption"}}`, func(p *corev1.PodSpec) bool {
		return ptr.Deref(orZero(p.SecurityContext).SELinuxChangePolicy, corev1.SELinuxChangePolicyRecursive) != corev1.SELinuxChangePolicyRecursive
	}},
	{"containers.securityContext.procMount", 33, `{"hostUsers":false,"containers":[{"securityContext":{"procMount":"Unmasked"}}]}`, inContainer(func(c *corev1.Container) bool {
		return ptr.Deref(orZero(c.SecurityContext).ProcMount, corev1.DefaultProcMount) != corev1.DefaultProcMount
	})},
	{"containers.restartPolicyRules", 35, `{"containers":[{"restartPolicy":"Never","restartPolicyRules":[{"action":"Restart","exitCodes":{"operator":"In","values":[1]}}]}]}`, inContainer(func(c *corev1.Container) bool {
		return len(c.RestartPolicyRules) > 0
	})},
	{"containers.restartPolicy", 35, `{"containers":[{"restartPolicy":"Never"}]}`, func(p *corev1.PodSpec) bool {
		// The restartPolicy of an init container is an older feature, and is not checked here.
		return slices.ContainsFunc(p.Containers, func(c corev1.Container) bool { return c.RestartPolicy != nil })
	}},
	{"containers.lifecycle.stopSignal", 0, `{"os":{"name":"linux"},"containers":[{"lifecycle":{"stopSignal":"SIGINT"}}]}`, inContainer(func(c *corev1.Container) bool {
		return orZero(c.Lifecycle).StopSignal != nil
	})},
	{"containers.env.valueFrom.fileKeyRef", 35, `{"volumes":[{"emptyDir":{}}],"containers":[{"env":[{"name":"A","valueFrom":{"fileKeyRef":{"volumeName":"a","path":"a","key":"A"}}}]}]}`, inContainer(func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.Env, func(env corev1.EnvVar) bool { return orZero(env.ValueFrom).FileKeyRef != nil })
	})},
	{"containers.volumeMounts.recursiveReadOnly", 31, `{"volumes":[{"emptyDir":{}}],"containers":[{"volumeMounts":[{"name":"a","mountPath":"/a","readOnly":true,"recursiveReadOnly":"Enabled"}]}]}`, inMount(func(m corev1.VolumeMount) bool {
		// The value IfPossible allows a spoke to ignore the field.
		return ptr.Deref(m.RecursiveReadOnly, "") == corev1.RecursiveReadOnlyEnabled
	})},
	{"containers.volumeMounts.bindMountOptions", 0, `{"volumes":[{"emptyDir":{}}],"containers":[{"volumeMounts":[{"name":"a","mountPath":"/a","bindMountOptions":["noexec"]}]}]}`, inMount(func(m corev1.VolumeMount) bool {
		return len(m.BindMountOptions) > 0
	})},
	{"httpGet.protocol", 0, `{"containers":[{"readinessProbe":{"httpGet":{"port":1,"protocol":"HTTP2"}}}]}`, inContainer(func(c *corev1.Container) bool {
		hooks := orZero(c.Lifecycle)
		return orZero(orZero(hooks.PostStart).HTTPGet).Protocol != nil || orZero(orZero(hooks.PreStop).HTTPGet).Protocol != nil ||
			inProbe(c, func(probe corev1.Probe) bool { return orZero(probe.HTTPGet).Protocol != nil })
	})},
	{"grpc.mode", 0, `{"containers":[{"readinessProbe":{"grpc":{"port":1,"mode":"TLS"}}}]}`, inContainer(func(c *corev1.Container) bool {
		return inProbe(c, func(probe corev1.Probe) bool { return orZero(probe.GRPC).Mode != nil })
	})},
	{"volumes.image", 35, `{"volumes":[{"image":{"reference":"a"}}]}`, inVolume(func(v corev1.Volume) bool { return v.Image != nil })},
	{"volumes.emptyDir.mode", 0, `{"volumes":[{"emptyDir":{"mode":448}}]}`, inVolume(func(v corev1.Volume) bool { return orZero(v.EmptyDir).Mode != nil })},
	{"volumes.projected.sources.clusterTrustBundle", 0, `{"volumes":[{"projected":{"sources":[{"clusterTrustBundle":{"name":"a","path":"a"}}]}}]}`, inProjection(func(s corev1.VolumeProjection) bool {
		return s.ClusterTrustBundle != nil
	})},
	{"volumes.projected.sources.podCertificate", 0, `{"volumes":[{"projected":{"sources":[{"podCertificate":{"signerName":"example.com/a","keyType":"ED25519","credentialBundlePath":"a"}}]}}]}`, inProjection(func(s corev1.VolumeProjection) bool {
		return s.PodCertificate != nil
	})},
	{"volumes.defaultUser", 0, `{"volumes":[{"configMap":{"name":"a","defaultUser":1}}]}`, inVolume(namesFileOwner)},
}

// Used returns the names of the optional fields that a Pod uses.
func Used(pod *corev1.PodSpec) (names []string) {
	for _, f := range fields {
		if f.used(pod) {
			names = append(names, f.name)
		}
	}
	return names
}

// Known filters a list of names down to the optional fields, without duplicates.
func Known(names []string) (known []string) {
	for _, f := range fields {
		if slices.Contains(names, f.name) {
			known = append(known, f.name)
		}
	}
	return known
}

// OfVersion returns the fields that a version of Kubernetes enables by default. It serves a spoke whose seedlet reports none.
func OfVersion(kubernetes string) (names []string) {
	parsed, err := version.ParseGeneric(kubernetes)
	for _, f := range fields {
		if err == nil && f.since != 0 && parsed.AtLeast(version.MajorMinor(1, f.since)) {
			names = append(names, f.name)
		}
	}
	return names
}

// namesFileOwner reports whether a volume sets the owner of its files, in any of the fields that share one feature gate.
func namesFileOwner(v corev1.Volume) bool {
	secret, configMap, downward, projected := orZero(v.Secret), orZero(v.ConfigMap), orZero(v.DownwardAPI), orZero(v.Projected)
	users := []*int64{secret.DefaultUser, configMap.DefaultUser, downward.DefaultUser, projected.DefaultUser}
	keys, files := slices.Concat(secret.Items, configMap.Items), slices.Clone(downward.Items)
	for _, source := range projected.Sources {
		users = append(users, orZero(source.ClusterTrustBundle).User, orZero(source.PodCertificate).User, orZero(source.ServiceAccountToken).User)
		keys = append(append(keys, orZero(source.Secret).Items...), orZero(source.ConfigMap).Items...)
		files = append(files, orZero(source.DownwardAPI).Items...)
	}
	return slices.ContainsFunc(users, func(user *int64) bool { return user != nil }) ||
		slices.ContainsFunc(keys, func(key corev1.KeyToPath) bool { return key.User != nil }) ||
		slices.ContainsFunc(files, func(file corev1.DownwardAPIVolumeFile) bool { return file.User != nil })
}

func inContainer(uses func(*corev1.Container) bool) func(*corev1.PodSpec) bool {
	return func(pod *corev1.PodSpec) bool {
		for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
			for i := range containers {
				if uses(&containers[i]) {
					return true
				}
			}
		}
		return false
	}
}

func inMount(uses func(corev1.VolumeMount) bool) func(*corev1.PodSpec) bool {
	return inContainer(func(c *corev1.Container) bool { return slices.ContainsFunc(c.VolumeMounts, uses) })
}

func inProbe(c *corev1.Container, uses func(corev1.Probe) bool) bool {
	return uses(orZero(c.StartupProbe)) || uses(orZero(c.ReadinessProbe)) || uses(orZero(c.LivenessProbe))
}

func inVolume(uses func(corev1.Volume) bool) func(*corev1.PodSpec) bool {
	return func(pod *corev1.PodSpec) bool { return slices.ContainsFunc(pod.Volumes, uses) }
}

func inProjection(uses func(corev1.VolumeProjection) bool) func(*corev1.PodSpec) bool {
	return inVolume(func(v corev1.Volume) bool { return slices.ContainsFunc(orZero(v.Projected).Sources, uses) })
}

func orZero[T any](pointer *T) (value T) { return ptr.Deref(pointer, value) }
