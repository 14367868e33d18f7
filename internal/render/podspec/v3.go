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

// Common is what all versions have at the top.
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

// The values of Service.ScalePolicy.
const (
	ScaleParallel = "parallel"
	ScaleSerial   = "serial"
)

// UpdateStrategy is that of a Deployment, a StatefulSet or a DaemonSet.
type UpdateStrategy struct {
	Type          string         `json:"type"`
	RollingUpdate *RollingUpdate `json:"rollingUpdate,omitempty"`
}

// RollingUpdate has the settings of all three.
type RollingUpdate struct {
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
	Partition      *int32              `json:"partition,omitempty"`
}

// Container is one of the Pod's.
type Container struct {
	Process
	EnvConfig    map[string]Value `json:"envConfig,omitempty"`
	VolumeConfig []Volume         `json:"volumeConfig,omitempty"`
	Kubernetes   Supervision      `json:"kubernetes,omitzero"`
}

// Process is what a container has in all versions.
type Process struct {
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

// ImageDetails is an image with a login.
type ImageDetails struct {
	ImagePath string `json:"imagePath,omitempty"`
	Username  string `json:"username,omitempty"`
	Password  string `json:"password,omitempty"`
}

// Port is one of a container's.
type Port struct {
	ContainerPort int32           `json:"containerPort"`
	Name          string          `json:"name,omitempty"`
	Protocol      corev1.Protocol `json:"protocol,omitempty"`
}

// Supervision holds a container's probes and its limits of privilege.
type Supervision struct {
	LivenessProbe   *corev1.Probe           `json:"livenessProbe,omitempty"`
	ReadinessProbe  *corev1.Probe           `json:"readinessProbe,omitempty"`
	StartupProbe    *corev1.Probe           `json:"startupProbe,omitempty"`
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`
}

// Volume is mounted in a container.
type Volume struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
	VolumeSource
}

// VolumeSource has exactly one of its fields.
type VolumeSource struct {
	Files     []File                       `json:"files,omitempty"`
	HostPath  *corev1.HostPathVolumeSource `json:"hostPath,omitempty"`
	EmptyDir  *EmptyDir                    `json:"emptyDir,omitempty"`
	ConfigMap *Projection                  `json:"configMap,omitempty"`
	Secret    *Projection                  `json:"secret,omitempty"`
}

// File is one whose content is in the spec.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Mode    *int32 `json:"mode,omitempty"`
}

// EmptyDir is scratch space.
type EmptyDir struct {
	Medium    corev1.StorageMedium `json:"medium,omitempty"`
	SizeLimit *resource.Quantity   `json:"sizeLimit,omitempty"`
}

// Projection shows one of the spec's ConfigMaps or Secrets as files.
type Projection struct {
	Name        string          `json:"name"`
	DefaultMode *int32          `json:"defaultMode,omitempty"`
	Files       []ProjectedFile `json:"files,omitempty"`
}

// ProjectedFile is one key of that.
type ProjectedFile struct {
	Key  string `json:"key"`
	Path string `json:"path"`
	Mode *int32 `json:"mode,omitempty"`
}

// Account is a ServiceAccount with its rights.
type Account struct {
	AutomountServiceAccountToken *bool  `json:"automountServiceAccountToken,omitempty"`
	Roles                        []Role `json:"roles"`
}

// Role is a Role or, if global, a ClusterRole.
type Role struct {
	Name   string              `json:"name,omitempty"`
	Global bool                `json:"global,omitempty"`
	Rules  []rbacv1.PolicyRule `json:"rules"`
}
