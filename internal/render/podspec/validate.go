package podspec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seedbed-dev/seedbed/internal/validate"
)

// validate checks everything that does not depend on the application's name, workload type or Service type. Package podspecplan
// checks the rest.
func (doc *Document) validate() field.ErrorList {
	return slices.Concat(doc.validateContainers(), doc.validatePod(), doc.Service.validate(), doc.validateData(), doc.validateAccounts(), doc.validateExtensions())
}

func (doc *Document) validateContainers() (errs field.ErrorList) {
	if !slices.ContainsFunc(doc.Containers, func(c Container) bool { return !c.Init }) {
		errs = append(errs, field.Required(field.NewPath("containers"), "a Pod needs at least one container that is not an init container"))
	}
	names := validate.Unique{}
	sources := map[string]VolumeSource{}
	for i, container := range doc.Containers {
		path := doc.Paths.Container(i)
		errs = append(errs, slices.Concat(container.validate(path), names.Add(path.Child("name"), container.Name))...)
		for _, name := range slices.Sorted(maps.Keys(container.EnvConfig)) {
			errs = append(errs, container.EnvConfig[name].validate(path.Child(doc.Paths.keyForVersion("config", "envConfig")).Key(name))...)
		}
		mounts := validate.Unique{}
		for j, volume := range container.VolumeConfig {
			path := doc.Paths.Volume(i, j)
			errs = append(errs, slices.Concat(doc.validateVolume(volume, path), mounts.Add(path.Child("mountPath"), volume.MountPath))...)
			if first, known := sources[volume.Name]; known && !equality.Semantic.DeepEqual(first, volume.VolumeSource) {
				errs = append(errs, field.Invalid(path.Child("name"), volume.Name, "another volume with this name has different contents"))
			}
			sources[volume.Name] = volume.VolumeSource
		}
	}
	return errs
}

func (c *CommonContainer) validate(path *field.Path) field.ErrorList {
	errs := validate.Name(path.Child("name"), c.Name, validation.IsDNS1123Label)
	if c.Image == "" && c.ImageDetails.ImagePath == "" {
		errs = append(errs, field.Required(path.Child("image"), "set either image or imageDetails.imagePath"))
	}
	if image := cmp.Or(c.ImageDetails.ImagePath, c.Image); image != strings.TrimSpace(image) {
		errs = append(errs, field.Invalid(path.Child("image"), image, "must not start or end with white space"))
	}
	if login := c.ImageDetails; login.Username != "" && login.Password == "" {
		errs = append(errs, field.Required(path.Child("imageDetails", "password"), "a registry login needs both username and password"))
	} else if login.Username == "" && login.Password != "" {
		errs = append(errs, field.Required(path.Child("imageDetails", "username"), "a registry login needs both username and password"))
	}
	for i, port := range c.Ports {
		path := path.Child("ports").Index(i)
		errs = append(errs, validate.OneOf(path.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)...)
		if port.ContainerPort != 0 {
			errs = append(errs, validate.Port(path.Child("containerPort"), port.ContainerPort)...)
		}
		if port.Name != "" {
			errs = append(errs, validate.Name(path.Child("name"), port.Name, validation.IsValidPortName)...)
		}
	}
	return errs
}

func (doc *Document) validateVolume(v Volume, path *field.Path) field.ErrorList {
	errs := slices.Concat(validate.Name(path.Child("name"), v.Name, validation.IsDNS1123Label), validate.Required(path.Child("mountPath"), v.MountPath))
	switch sources := countTrue(len(v.Files) > 0, v.HostPath != nil, v.EmptyDir != nil, v.ConfigMap != nil, v.Secret != nil); {
	case sources == 0 && doc.Paths.version < 3:
		return append(errs, field.Required(path.Child("files"), "a file set needs a file"))
	case sources != 1:
		return append(errs, field.Invalid(path, field.OmitValueType{}, "a volume needs exactly one of files, hostPath, emptyDir, configMap and secret"))
	case v.HostPath != nil:
		return append(errs, validate.Required(path.Child("hostPath", "path"), v.HostPath.Path)...)
	case v.ConfigMap != nil:
		_, declared := doc.ConfigMaps[v.ConfigMap.Name]
		return append(errs, v.ConfigMap.validate(path.Child("configMap"), declared)...)
	case v.Secret != nil:
		declared := slices.ContainsFunc(doc.KubernetesResources.Secrets, func(s Secret) bool { return s.Name == v.Secret.Name })
		return append(errs, v.Secret.validate(path.Child("secret"), declared)...)
	}
	names := validate.Unique{}
	for i, file := range v.Files {
		name, content := path.Child("files").Index(i).Child("path"), path.Child("files").Index(i).Child("content")
		if doc.Paths.version < 3 {
			name, content = path.Child("files").Key(file.Path), path.Child("files").Key(file.Path)
		}
		errs = append(errs, slices.Concat(validate.Name(name, file.Path, validation.IsConfigMapKey), names.Add(name, file.Path))...)
		if file.Content == "" {
			errs = append(errs, field.Required(content, "a file must not be empty"))
		}
	}
	return errs
}

func (p *Projection) validate(path *field.Path, declared bool) (errs field.ErrorList) {
	if !declared {
		errs = append(errs, field.Invalid(path.Child("name"), p.Name, "the pod spec does not declare an object of this kind and name"))
	}
	for i, file := range p.Files {
		path := path.Child("files").Index(i)
		errs = append(errs, slices.Concat(validate.Required(path.Child("key"), file.Key), validate.Required(path.Child("path"), file.Path))...)
	}
	return errs
}

func (doc *Document) validatePod() field.ErrorList {
	pod, path := &doc.KubernetesResources.Pod, doc.Paths.pod()
	errs := slices.Concat(validate.Metadata(path, pod.Labels, pod.Annotations), validate.OneOf(path.Child("restartPolicy"), pod.RestartPolicy, corev1.RestartPolicyAlways))
	if pod.ActiveDeadlineSeconds != nil {
		errs = append(errs, field.Forbidden(path.Child("activeDeadlineSeconds"), "the Pods of a Deployment, StatefulSet or DaemonSet cannot have this field"))
	}
	return errs
}

func (s *Service) validate() field.ErrorList {
	path := field.NewPath("service")
	errs := slices.Concat(validate.Metadata(path, nil, s.Annotations), validate.OneOf(path.Child("scalePolicy"), s.ScalePolicy, ScaleParallel, ScaleSerial))
	if strategy := s.UpdateStrategy; strategy != nil {
		errs = append(errs, validate.Required(path.Child("updateStrategy", "type"), strategy.Type)...)
		if rolling := strategy.RollingUpdate; rolling != nil && rolling.Partition != nil && (rolling.MaxSurge != nil || rolling.MaxUnavailable != nil) {
			errs = append(errs, field.Forbidden(path.Child("updateStrategy", "rollingUpdate", "partition"), "partition cannot be combined with maxUnavailable or maxSurge"))
		}
	}
	return errs
}

func countTrue(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}
