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

// volumes mounts the unit's storage in the Pod's one container.
func (r *renderer) volumes(u *unit, pod *corev1.PodSpec, ownClaims bool) (templates []corev1.PersistentVolumeClaim) {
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
		case ownClaims:
			templates = append(templates, *plan.Claim(metav1.ObjectMeta{Name: name}, *volume.Size, volume.StorageClass))
		default:
			claim := plan.Claim(r.metadata(u, fmt.Sprintf("pvc-%s-%d", u.name, numbers[i])), *volume.Size, volume.StorageClass)
			r.Add(u.stage, path, claim)
			pod.Volumes = append(pod.Volumes, plan.ClaimVolume(name, claim.Name))
		}
	}
	return templates
}

func (r *renderer) checkVolume(u *unit, volume erda.Volume, path *field.Path) {
	if volume.TargetPath == "" {
		r.Refuse(field.Required(path.Child("targetPath"), ""))
	}
	switch onNode := volume.SourcePath != ""; {
	case onNode && volume.Snapshot != nil:
		r.Refuse(field.Forbidden(path.Child("snapshot"), "a folder of the node has none"))
	case onNode && (volume.Size != nil || volume.StorageClass != ""):
		r.skip(u, path, "with a sourcePath, size and storageClass have no effect")
	case onNode:
	case volume.Size == nil:
		r.Refuse(field.Required(path.Child("size"), "a volume needs this for a claim, or a sourcePath"))
	case volume.Size.Sign() <= 0:
		r.Refuse(field.Invalid(path.Child("size"), volume.Size.String(), "must be more than zero"))
	case volume.Snapshot != nil:
		r.skip(u, path.Child("snapshot"), "no snapshots are taken")
	}
}

func checkMounts(path *field.Path, mounts []corev1.VolumeMount) (errs field.ErrorList) {
	var taken validate.Unique
	for _, mount := range mounts {
		if len(taken.Add(path, mount.MountPath)) > 0 {
			errs = append(errs, field.Invalid(path, mount.MountPath, "two volumes or configurations have this targetPath"))
		}
	}
	return errs
}

// configurations adds those of a component that have content, and follows the rest.
func (r *renderer) configurations(c *component) {
	for i, config := range c.spec.Configurations {
		path := c.path.Child("configurations").Index(i)
		r.Refuse(slices.Concat(
			validate.Name(path.Child("name"), config.Name, validation.IsDNS1123Subdomain),
			validate.Keys(path.Child("data"), config.Data), validate.Keys(path.Child("stringData"), config.StringData),
		)...)
		if config.TargetPath == "" {
			r.Refuse(field.Required(path.Child("targetPath"), ""))
		}
		// Components may share one, so it has none's labels.
		ref, metadata := seedbed.Reference{Kind: config.Type, Name: config.Name}, metav1.ObjectMeta{Namespace: r.erda.Namespace, Name: config.Name, Labels: operatorLabels()}
		switch {
		case config.Type != reference.ConfigMap && config.Type != reference.Secret:
			r.Refuse(field.NotSupported(path.Child("type"), config.Type, []string{reference.ConfigMap, reference.Secret}))
		case len(config.Data)+len(config.StringData) == 0:
			r.Follow(ref)
		case config.Type == reference.Secret:
			r.Add(r.stageOf(ref), path, &corev1.Secret{ObjectMeta: metadata, Data: plan.SecretData(config.Data, config.StringData)})
		default:
			r.Add(r.stageOf(ref), path, &corev1.ConfigMap{ObjectMeta: metadata, Data: config.StringData, BinaryData: config.Data})
		}
	}
}

// stageOf puts a configuration ahead of the pre jobs only if one of them reads it.
func (r *renderer) stageOf(config seedbed.Reference) plan.Stage {
	for _, job := range r.erda.Spec.Jobs {
		read, _ := reference.In(corev1.PodSpec{Containers: []corev1.Container{{Env: job.Envs}}}) // a bad name is no configuration's
		if job.Type == erda.PreJob && reference.Contains(read, config) {
			return plan.Before
		}
	}
	return plan.Main
}

// mountConfigurations puts them ahead of the Pod's storage.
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
