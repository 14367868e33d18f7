package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Component runs one container, in as many Pods as it asks for.
type Component struct {
	Metadata    `json:",inline"`
	Container   `json:",inline"`
	Environment `json:",inline"`

	// workload is Stateless for a Deployment, Stateful for a StatefulSet, or PerNode for a DaemonSet.
	// +kubebuilder:validation:Enum=Stateless;Stateful;PerNode
	// +kubebuilder:default=Stateless
	// +optional
	Workload string `json:"workload,omitempty"`

	// replicas is the number of Pods. The default is 1. It is ignored if workload is PerNode.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// dependsOn names the components whose addresses this component must get as environment variables. It sets no start order.
	// +listType=atomic
	// +optional
	DependsOn []string `json:"dependsOn,omitempty"`

	// network holds the component's ports and routes.
	// +optional
	Network Network `json:"network,omitzero"`

	// healthCheck becomes a liveness and a readiness probe.
	// +optional
	HealthCheck *HealthCheck `json:"healthCheck,omitempty"`

	// configurations are ConfigMaps and Secrets to mount as directories. A change to one of them replaces the Pods.
	// +listType=atomic
	// +optional
	Configurations []Configuration `json:"configurations,omitempty"`
}

// The values of Component.Workload.
const (
	Stateless = "Stateless"
	Stateful  = "Stateful"
	PerNode   = "PerNode"
)

// Container has the fields that a component and a job have in common.
type Container struct {
	// imageInfo names the image, and says how to pull it.
	ImageInfo ImageInfo `json:"imageInfo"`

	// command replaces the image's command. If a component's command has only one item, that is run as a script by /bin/sh -c.
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`

	// resources are the container's requests and limits.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// hosts are lines for /etc/hosts. Each has an address, followed by host names.
	// +listType=atomic
	// +optional
	Hosts []string `json:"hosts,omitempty"`

	// affinity lists requirements and preferences for a node's labels. If any have the type NodeRequested, a node must match
	// at least one of those.
	// +listType=atomic
	// +optional
	Affinity []Affinity `json:"affinity,omitempty"`

	// storage holds the container's volumes.
	// +optional
	Storage Storage `json:"storage,omitzero"`
}

// ImageInfo is an image, with an image pull Secret or a login for its registry.
type ImageInfo struct {
	// image is the name of the container image.
	Image string `json:"image"`
	// pullPolicy is Always, IfNotPresent or Never.
	// +optional
	PullPolicy corev1.PullPolicy `json:"pullPolicy,omitempty"`
	// pullSecret names an image pull Secret in the Erda's namespace.
	// +optional
	PullSecret string `json:"pullSecret,omitempty"`
	// userName is the user name for the image's registry. It needs password.
	// +optional
	UserName string `json:"userName,omitempty"`
	// password is the password for the image's registry. Everyone who can read the Erda can read it, so prefer pullSecret.
	// +optional
	Password string `json:"password,omitempty"`
}

// Affinity is one test of a node's labels.
type Affinity struct {
	// key is the key of the node label.
	Key string `json:"key"`
	// value is the value that the label must have. If it is empty, exist decides.
	// +optional
	Value string `json:"value,omitempty"`
	// exist says whether the label must be present or absent. It is used only if value is empty.
	// +optional
	Exist bool `json:"exist"`
	// type is NodePreferred for a preference, or NodeRequested for a requirement.
	Type string `json:"type"`
}

// The values of Affinity.Type.
const (
	NodePreferred = "NodePreferred"
	NodeRequested = "NodeRequested"
)

// Storage holds volumes.
type Storage struct {
	// volumes lists the volumes to mount. A PVC stays with its targetPath when the list is edited.
	// +listType=atomic
	// +optional
	Volumes []Volume `json:"volumes,omitempty"`
}

// Volume is a PVC, or a directory of the node.
type Volume struct {
	// size is the storage that the PVC requests.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`
	// storageClass is the StorageClass of the PVC. If it is empty, the spoke's default is used.
	// +optional
	StorageClass string `json:"storageClass,omitempty"`
	// sourcePath is a directory of the node to mount. If it is set, no PVC is created.
	// +optional
	SourcePath string `json:"sourcePath,omitempty"`
	// targetPath is where the volume is mounted in the container.
	// +optional
	TargetPath string `json:"targetPath,omitempty"`
	// readOnly mounts the volume read-only.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
	// snapshot is accepted, and has no effect.
	// +optional
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Snapshot asks for snapshots of a PVC. Seedbed takes none.
type Snapshot struct {
	// snapshotClass is accepted, and has no effect.
	// +optional
	SnapshotClass string `json:"snapshotClass,omitempty"`
	// maxHistory is accepted, and has no effect.
	// +optional
	MaxHistory int32 `json:"maxHistory,omitempty"`
}

// HealthCheck is a command or an HTTP request. With neither, it is a connection to the component's first TCP port.
type HealthCheck struct {
	// duration is the number of seconds for which the check may fail.
	// +optional
	Duration int32 `json:"duration,omitempty"`
	// httpCheck checks the container with an HTTP GET request.
	// +optional
	HTTPCheck *HTTPCheck `json:"httpCheck,omitempty"`
	// execCheck checks the container with a command. It wins over httpCheck.
	// +optional
	ExecCheck *ExecCheck `json:"execCheck,omitempty"`
}

// HTTPCheck is a GET request.
type HTTPCheck struct {
	// port is the port to request. The default is the component's first TCP port.
	// +optional
	Port int32 `json:"port,omitempty"`
	// path is the path to request.
	// +optional
	Path string `json:"path,omitempty"`
}

// ExecCheck is a command.
type ExecCheck struct {
	// command is the command to run. If it has only one item, that is run as a script by /bin/sh -c.
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`
}

// Configuration is a ConfigMap or a Secret to mount. If it has no data, an object of that name must exist in the Erda's
// namespace.
type Configuration struct {
	// name is the name of the ConfigMap or Secret.
	Name string `json:"name"`
	// type is ConfigMap or Secret.
	Type string `json:"type"`
	// targetPath is the directory at which the files are mounted.
	TargetPath string `json:"targetPath"`
	// data maps file names to their content in base64.
	// +optional
	Data map[string][]byte `json:"data,omitempty"`
	// stringData maps file names to their text.
	// +optional
	StringData map[string]string `json:"stringData,omitempty"`
}
