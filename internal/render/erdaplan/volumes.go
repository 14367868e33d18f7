package erdaplan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/validate"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// addVolumes mounts the unit's storage in the Pod's only container. If pvcPerPod is true, it returns the PVCs as templates
// instead of adding them to the plan.
func (r *renderer) addVolumes(u *unit, pod *corev1.PodSpec, pvcPerPod bool) (templates []corev1.PersistentVolumeClaim) {
	container, numbers := &pod.Containers[0], r.numberVolumes(u)
	for i, volume := range u.Storage.Volumes {
		path, name := u.path.Child("storage", "volumes").Index(i), volumeName(u, numbers[i])
		r.checkVolume(u, volume, path)
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: volume.TargetPath, ReadOnly: volume.ReadOnly})
		switch {
		case volume.SourcePath != "":
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
				HostPath: &corev1.HostPathVolumeSource{Path: volume.SourcePath, Type: new(corev1.HostPathDirectoryOrCreate)},
			}})
		case volume.Size == nil:
		case pvcPerPod:
			templates = append(templates, *plan.NewPVC(metav1.ObjectMeta{Name: name}, *volume.Size, volume.StorageClass))
		default:
			pvc := plan.NewPVC(r.metadata(u, fmt.Sprintf("pvc-%s-%d", u.name, numbers[i])), *volume.Size, volume.StorageClass)
			r.Add(u.stage, path, pvc)
			pod.Volumes = append(pod.Volumes, plan.PVCVolume(name, pvc.Name))
		}
	}
	return templates
}

func (r *renderer) checkVolume(u *unit, volume erda.Volume, path *field.Path) {
	r.AddErrors(validate.Required(path.Child("targetPath"), volume.TargetPath)...)
	switch isHostPath := volume.SourcePath != ""; {
	case isHostPath && volume.Snapshot != nil:
		r.AddErrors(field.Forbidden(path.Child("snapshot"), "a volume with a sourcePath is a directory on the node, which cannot have snapshots"))
	case isHostPath && (volume.Size != nil || volume.StorageClass != ""):
		r.addUnitNote(u, path, "with a sourcePath, size and storageClass have no effect")
	case isHostPath:
	case volume.Size == nil:
		r.AddErrors(field.Required(path.Child("size"), "a volume needs either a size for its PVC, or a sourcePath"))
	case volume.Size.Sign() <= 0:
		r.AddErrors(field.Invalid(path.Child("size"), volume.Size.String(), "must be more than zero"))
	case volume.Snapshot != nil:
		r.addUnitNote(u, path.Child("snapshot"), "no snapshots are taken")
	}
}

func checkMounts(path *field.Path, mounts []corev1.VolumeMount) (errs field.ErrorList) {
	taken := validate.Unique{}
	for _, mount := range mounts {
		if len(taken.Add(path, mount.MountPath)) > 0 {
			errs = append(errs, field.Invalid(path, mount.MountPath, "two volumes or configurations have this targetPath"))
		}
	}
	return errs
}

// addConfigurations adds a ConfigMap or Secret for each of the component's configurations that has data. A configuration
// without data refers to an existing object, whose changes trigger a rollout.
func (r *renderer) addConfigurations(c *component) {
	for i, config := range c.spec.Configurations {
		path := c.path.Child("configurations").Index(i)
		r.AddErrors(slices.Concat(
			validate.Name(path.Child("name"), config.Name, validation.IsDNS1123Subdomain),
			validate.Keys(path.Child("data"), config.Data), validate.Keys(path.Child("stringData"), config.StringData),
		)...)
		r.AddErrors(validate.Required(path.Child("targetPath"), config.TargetPath)...)
		// Several components may share a configuration, so its object gets no component's labels.
		ref, metadata := seedbed.Reference{Kind: config.Type, Name: config.Name}, metav1.ObjectMeta{Namespace: r.erda.Namespace, Name: config.Name, Labels: operatorLabels()}
		switch {
		case config.Type != reference.ConfigMap && config.Type != reference.Secret:
			r.AddErrors(field.NotSupported(path.Child("type"), config.Type, []string{reference.ConfigMap, reference.Secret}))
		case len(config.Data)+len(config.StringData) == 0:
			r.RollOnChange(ref)
		case config.Type == reference.Secret:
			r.Add(r.stageOf(ref), path, &corev1.Secret{ObjectMeta: metadata, Data: plan.SecretData(config.Data, config.StringData)})
		default:
			r.Add(r.stageOf(ref), path, &corev1.ConfigMap{ObjectMeta: metadata, Data: config.StringData, BinaryData: config.Data})
		}
	}
}

// stageOf returns the stage of a configuration. It is applied before the pre jobs only if one of those jobs reads it.
func (r *renderer) stageOf(config seedbed.Reference) plan.Stage {
	for _, job := range r.erda.Spec.Jobs {
		read, _ := reference.InPods(corev1.PodSpec{Containers: []corev1.Container{{Env: job.Envs}}}) // An invalid name matches no configuration.
		if job.Type == erda.PreJob && reference.Contains(read, config) {
			return plan.Before
		}
	}
	return plan.Main
}

// mountConfigurations mounts the component's configurations. Their volumes and mounts are listed before those of the Pod's
// storage.
func mountConfigurations(c *component, pod *corev1.PodSpec) {
	var volumes []corev1.Volume
	var mounts []corev1.VolumeMount
	for i, config := range c.spec.Configurations {
		volume := corev1.Volume{Name: config.Name}
		if len(validation.IsDNS1123Label(volume.Name)) > 0 || slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			volume.Name = fmt.Sprintf("configuration-%d", i)
		}
		if config.Type == reference.Secret {
			volume.Secret = &corev1.SecretVolumeSource{SecretName: config.Name}
		} else {
			volume.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: config.Name}}
		}
		volumes, mounts = append(volumes, volume), append(mounts, corev1.VolumeMount{Name: volume.Name, MountPath: config.TargetPath, ReadOnly: true})
	}
	container := &pod.Containers[0]
	pod.Volumes, container.VolumeMounts = append(volumes, pod.Volumes...), append(mounts, container.VolumeMounts...)
}
