package sidecar

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
)

func (r *runtime) inject(pod *corev1.Pod) error {
	spec := &pod.Spec
	taken := func(added corev1.Container) bool {
		return slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return c.Name == added.Name })
	}
	if slices.ContainsFunc(r.Sidecars, taken) {
		return nil // the template brings this runtime itself
	}
	added := slices.Concat(r.InitContainers, r.Containers)
	if i := slices.IndexFunc(added, taken); i >= 0 {
		return fmt.Errorf("the Pod already has a container %s: rename it", added[i].Name)
	}
	for _, volume := range r.Volumes {
		switch i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }); {
		case i < 0 && volume.EmptyDir == nil && mounts(spec, volume.Name): // nothing has checked the tenant's right to it
			return fmt.Errorf("the Pod mounts the runtime's own volume %s: remove that mount", volume.Name)
		case i < 0:
			spec.Volumes = append(spec.Volumes, volume)
		case !equality.Semantic.DeepEqual(spec.Volumes[i], volume): // the sidecar would get what the tenant chose
			return fmt.Errorf("the Pod already has another volume %s: rename it", volume.Name)
		}
	}
	r.extend(&spec.Containers[0])
	spec.InitContainers = slices.Concat(spec.InitContainers, r.Sidecars, r.InitContainers)
	spec.Containers = append(spec.Containers, r.Containers...)
	pod.Labels, pod.Annotations = labels.Merge(r.Labels, pod.Labels), labels.Merge(r.Annotations, pod.Annotations)
	return nil
}

func mounts(pod *corev1.PodSpec, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume }) ||
			slices.ContainsFunc(c.VolumeDevices, func(device corev1.VolumeDevice) bool { return device.Name == volume })
	})
}

func (r *runtime) extend(main *corev1.Container) {
	for _, env := range r.MainContainer.Env {
		if !slices.ContainsFunc(main.Env, func(own corev1.EnvVar) bool { return own.Name == env.Name }) {
			main.Env = append(main.Env, env)
		}
	}
	for _, mount := range r.MainContainer.VolumeMounts {
		if !slices.ContainsFunc(main.VolumeMounts, func(own corev1.VolumeMount) bool { return own.MountPath == mount.MountPath }) {
			main.VolumeMounts = append(main.VolumeMounts, mount)
		}
	}
	if r.MainContainer.Lifecycle == nil || r.MainContainer.Lifecycle.PostStart == nil {
		return
	}
	if main.Lifecycle == nil {
		main.Lifecycle = &corev1.Lifecycle{}
	}
	switch own, hook := main.Lifecycle.PostStart, r.MainContainer.Lifecycle.PostStart; {
	case own == nil:
		main.Lifecycle.PostStart = hook
	case own.Exec != nil && hook.Exec != nil: // the runtime's hook runs what follows "--"
		own.Exec.Command = slices.Concat(hook.Exec.Command, []string{"--"}, own.Exec.Command)
	}
}
