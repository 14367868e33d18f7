package podspecplan

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
)

func (r *renderer) pullSecretName(container *podspec.Container) string {
	return r.name + "-" + container.Name + "-secret"
}

func (r *renderer) addPullSecrets() {
	for i, container := range r.doc.Containers {
		if login := container.ImageDetails; login.Password != "" {
			secret := plan.NewPullSecret(r.namedMeta(r.pullSecretName(&container)), cmp.Or(login.ImagePath, container.Image), login.Username, login.Password)
			r.add(r.doc.Paths.Container(i).Child("imageDetails"), secret)
		}
	}
}

func (r *renderer) podTemplate() corev1.PodTemplateSpec {
	given := r.doc.KubernetesResources.Pod
	pod := corev1.PodSpec{
		RestartPolicy: given.RestartPolicy, TerminationGracePeriodSeconds: given.TerminationGracePeriodSeconds, SecurityContext: given.SecurityContext,
		ReadinessGates: given.ReadinessGates, DNSPolicy: given.DNSPolicy, HostNetwork: given.HostNetwork, HostPID: given.HostPID,
		PriorityClassName: given.PriorityClassName, Priority: given.Priority,
	}
	if account := r.doc.ServiceAccount; account != nil {
		pod.ServiceAccountName, pod.AutomountServiceAccountToken = r.name, account.AutomountServiceAccountToken
	}
	for i, source := range r.doc.Containers {
		container := containerOf(&source)
		for j, config := range source.VolumeConfig {
			volume := r.volume(config, r.doc.Paths.Volume(i, j))
			container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: config.MountPath})
			if !hasVolume(&pod, volume.Name) {
				pod.Volumes = append(pod.Volumes, volume)
			}
		}
		if source.ImageDetails.Password != "" {
			pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: r.pullSecretName(&source)})
		}
		if source.Init {
			pod.InitContainers = append(pod.InitContainers, container)
		} else {
			pod.Containers = append(pod.Containers, container)
		}
	}
	metadata := r.namespacedMeta(podspec.Metadata{Labels: given.Labels, Annotations: given.Annotations})
	metadata.Namespace = ""
	return corev1.PodTemplateSpec{ObjectMeta: metadata, Spec: pod}
}

func hasVolume(pod *corev1.PodSpec, name string) bool {
	return slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == name })
}

func containerOf(source *podspec.Container) corev1.Container {
	settings := source.Kubernetes
	container := corev1.Container{
		Name: source.Name, Image: cmp.Or(source.Image, source.ImageDetails.ImagePath), ImagePullPolicy: source.ImagePullPolicy,
		Command: source.Command, Args: source.Args, WorkingDir: source.WorkingDir,
		LivenessProbe: settings.LivenessProbe, ReadinessProbe: settings.ReadinessProbe, StartupProbe: settings.StartupProbe,
		SecurityContext: cmp.Or(settings.SecurityContext, &corev1.SecurityContext{
			RunAsNonRoot: new(false), ReadOnlyRootFilesystem: new(false), AllowPrivilegeEscalation: new(true),
		}),
	}
	for _, port := range source.Ports {
		if port.ContainerPort != 0 {
			container.Ports = append(container.Ports, corev1.ContainerPort{Name: port.Name, ContainerPort: port.ContainerPort, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP)})
		}
	}
	container.Env, container.EnvFrom = environment(source.EnvConfig)
	return container
}

// volume returns a volume of the Pod. If the volume's files are written in the pod spec, it also adds a ConfigMap that holds
// them to the plan.
func (r *renderer) volume(config podspec.Volume, path *field.Path) corev1.Volume {
	volume := corev1.Volume{Name: config.Name, VolumeSource: corev1.VolumeSource{HostPath: config.HostPath}}
	switch {
	case config.EmptyDir != nil:
		volume.EmptyDir = &corev1.EmptyDirVolumeSource{Medium: config.EmptyDir.Medium, SizeLimit: config.EmptyDir.SizeLimit}
	case config.Secret != nil:
		volume.Secret = &corev1.SecretVolumeSource{SecretName: config.Secret.Name, DefaultMode: config.Secret.DefaultMode, Items: keyToPaths(config.Secret)}
	case config.ConfigMap != nil:
		volume.ConfigMap = configMapVolume(config.ConfigMap)
	case len(config.Files) > 0:
		files := &podspec.Projection{Name: r.name + "-" + config.Name + "-config"}
		configMap := &corev1.ConfigMap{ObjectMeta: r.namedMeta(files.Name), Data: map[string]string{}}
		for _, file := range config.Files {
			configMap.Data[file.Path] = file.Content
			files.Files = append(files.Files, podspec.ProjectedFile{Key: file.Path, Path: file.Path, Mode: file.Mode})
		}
		r.add(path, configMap)
		volume.Name, volume.ConfigMap = digest.Shorten(files.Name, validation.DNS1123LabelMaxLength), configMapVolume(files)
	}
	return volume
}

func configMapVolume(p *podspec.Projection) *corev1.ConfigMapVolumeSource {
	return &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: p.Name}, DefaultMode: p.DefaultMode, Items: keyToPaths(p)}
}

func keyToPaths(p *podspec.Projection) (items []corev1.KeyToPath) {
	for _, file := range p.Files {
		items = append(items, corev1.KeyToPath{Key: file.Key, Path: file.Path, Mode: file.Mode})
	}
	return items
}

// environment returns a container's env, sorted by variable name, and its envFrom, sorted by the name of the ConfigMap or
// Secret.
func environment(config map[string]podspec.Value) (env []corev1.EnvVar, from []corev1.EnvFromSource) {
	for _, name := range slices.Sorted(maps.Keys(config)) {
		switch source := config[name].Source; {
		case source == nil:
			env = append(env, corev1.EnvVar{Name: name, Value: config[name].Text()})
		case source.Secret != nil && source.Secret.Key == "":
			from = append(from, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: localReference(source.Secret), Optional: source.Secret.Optional}})
		case source.ConfigMap != nil && source.ConfigMap.Key == "":
			from = append(from, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: localReference(source.ConfigMap), Optional: source.ConfigMap.Optional}})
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
		from.SecretKeyRef = &corev1.SecretKeySelector{LocalObjectReference: localReference(ref), Key: ref.Key, Optional: ref.Optional}
	}
	if ref := source.ConfigMap; ref != nil {
		from.ConfigMapKeyRef = &corev1.ConfigMapKeySelector{LocalObjectReference: localReference(ref), Key: ref.Key, Optional: ref.Optional}
	}
	return from
}

func localReference(ref *podspec.KeyRef) corev1.LocalObjectReference {
	return corev1.LocalObjectReference{Name: ref.Name}
}

func objectName(from corev1.EnvFromSource) string {
	if from.SecretRef != nil {
		return from.SecretRef.Name
	}
	return from.ConfigMapRef.Name
}
