package podspec

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Spec is a pod spec of version 3.
type Spec struct {
	Common
	ServiceAccount      *Account    `json:"serviceAccount,omitempty"`
	Containers          []Container `json:"containers"`
	KubernetesResources Resources   `json:"kubernetesResources,omitzero"`
}

// Common holds the top-level keys that all versions share.
type Common struct {
	Version             int                          `json:"version"`
	OmitServiceFrontend bool                         `json:"omitServiceFrontend,omitempty"`
	Service             Service                      `json:"service,omitzero"`
	ConfigMaps          map[string]map[string]string `json:"configmaps,omitempty"`
}

// Service holds settings of the application's Service, and of how its Pods are replaced.
type Service struct {
	Annotations    map[string]string `json:"annotations,omitempty"`
	ScalePolicy    string            `json:"scalePolicy,omitempty"`
	UpdateStrategy *UpdateStrategy   `json:"updateStrategy,omitempty"`
}

// These are the values of Service.ScalePolicy.
const (
	ScaleParallel = "parallel"
	ScaleSerial   = "serial"
)

// UpdateStrategy is the update strategy of a Deployment, a StatefulSet or a DaemonSet.
type UpdateStrategy struct {
	Type          string         `json:"type"`
	RollingUpdate *RollingUpdate `json:"rollingUpdate,omitempty"`
}

// RollingUpdate combines the rolling-update settings of Deployments, StatefulSets and DaemonSets.
type RollingUpdate struct {
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
	Partition      *int32              `json:"partition,omitempty"`
}

// Container is a container or an init container of the Pod.
type Container struct {
	CommonContainer
	EnvConfig    map[string]Value   `json:"envConfig,omitempty"`
	VolumeConfig []Volume           `json:"volumeConfig,omitempty"`
	Kubernetes   KubernetesSettings `json:"kubernetes,omitzero"`
}

// CommonContainer holds the keys of a container that all versions share.
type CommonContainer struct {
	Name            string            `json:"name"`
	Init            bool              `json:"init,omitempty"`
	Image           string            `json:"image,omitempty"`
	ImageDetails    ImageDetails      `json:"imageDetails,omitzero"`
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	Command         []string          `json:"command,omitempty"`
	Args            []string          `json:"args,omitempty"`
	WorkingDir      string            `json:"workingDir,omitempty"`
	Ports           []Port            `json:"ports,omitempty"`
}

// ImageDetails is an image, with the credentials for its registry.
type ImageDetails struct {
	ImagePath string `json:"imagePath,omitempty"`
	Username  string `json:"username,omitempty"`
	Password  string `json:"password,omitempty"`
}

// Port is a port of a container.
type Port struct {
	ContainerPort int32           `json:"containerPort"`
	Name          string          `json:"name,omitempty"`
	Protocol      corev1.Protocol `json:"protocol,omitempty"`
}

// KubernetesSettings holds a container's probes and its security context.
type KubernetesSettings struct {
	LivenessProbe   *corev1.Probe           `json:"livenessProbe,omitempty"`
	ReadinessProbe  *corev1.Probe           `json:"readinessProbe,omitempty"`
	StartupProbe    *corev1.Probe           `json:"startupProbe,omitempty"`
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`
}

// Volume is a volume, with the path at which a container mounts it.
type Volume struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
	VolumeSource
}

// VolumeSource is the source of a volume. Exactly one field must be set.
type VolumeSource struct {
	Files     []File                       `json:"files,omitempty"`
	HostPath  *corev1.HostPathVolumeSource `json:"hostPath,omitempty"`
	EmptyDir  *EmptyDir                    `json:"emptyDir,omitempty"`
	ConfigMap *Projection                  `json:"configMap,omitempty"`
	Secret    *Projection                  `json:"secret,omitempty"`
}

// File is a file whose content is written in the pod spec.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Mode    *int32 `json:"mode,omitempty"`
}

// EmptyDir configures an emptyDir volume.
type EmptyDir struct {
	Medium    corev1.StorageMedium `json:"medium,omitempty"`
	SizeLimit *resource.Quantity   `json:"sizeLimit,omitempty"`
}

// Projection mounts one of the pod spec's ConfigMaps or Secrets as files.
type Projection struct {
	Name        string          `json:"name"`
	DefaultMode *int32          `json:"defaultMode,omitempty"`
	Files       []ProjectedFile `json:"files,omitempty"`
}

// ProjectedFile maps one key of a ConfigMap or Secret to a file.
type ProjectedFile struct {
	Key  string `json:"key"`
	Path string `json:"path"`
	Mode *int32 `json:"mode,omitempty"`
}

// Account is a ServiceAccount with its roles.
type Account struct {
	AutomountServiceAccountToken *bool  `json:"automountServiceAccountToken,omitempty"`
	Roles                        []Role `json:"roles"`
}

// Role is a Role or, if Global is true, a ClusterRole.
type Role struct {
	Name   string              `json:"name,omitempty"`
	Global bool                `json:"global,omitempty"`
	Rules  []rbacv1.PolicyRule `json:"rules"`
}
