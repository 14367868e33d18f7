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

	// replicas is the number of Pods, unless the workload is PerNode. The default is 1.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// dependsOn names components whose addresses this one must get. It sets no start order.
	// +listType=atomic
	// +optional
	DependsOn []string `json:"dependsOn,omitempty"`

	// network holds its ports and routes.
	// +optional
	Network Network `json:"network,omitzero"`

	// healthCheck becomes a liveness and a readiness probe.
	// +optional
	HealthCheck *HealthCheck `json:"healthCheck,omitempty"`

	// configurations are mounted as folders. A change to one rolls the Pods.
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

// Container is what a component and a job have in common.
type Container struct {
	// imageInfo says what to run, and how to pull it.
	ImageInfo ImageInfo `json:"imageInfo"`

	// command replaces the image's. A component's goes through /bin/sh -c if it is one item.
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`

	// resources are the container's requests and limits.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// hosts are lines for /etc/hosts: an address, and then names.
	// +listType=atomic
	// +optional
	Hosts []string `json:"hosts,omitempty"`

	// affinity tests the labels of nodes. Of several that are NodeRequested, one must hold.
	// +listType=atomic
	// +optional
	Affinity []Affinity `json:"affinity,omitempty"`

	// storage holds its volumes.
	// +optional
	Storage Storage `json:"storage,omitzero"`
}

// ImageInfo is an image, with a pull Secret or a login.
type ImageInfo struct {
	Image string `json:"image"`
	// pullPolicy is Always, IfNotPresent or Never.
	// +optional
	PullPolicy corev1.PullPolicy `json:"pullPolicy,omitempty"`
	// pullSecret names a Secret in the Erda's namespace.
	// +optional
	PullSecret string `json:"pullSecret,omitempty"`
	// userName, with password, logs in to the image's registry.
	// +optional
	UserName string `json:"userName,omitempty"`
	// password can be read by all who can read the Erda, which that of a pullSecret cannot.
	// +optional
	Password string `json:"password,omitempty"`
}

// Affinity is one test of a node's labels.
type Affinity struct {
	Key string `json:"key"`
	// value, if set, is what the label must be.
	// +optional
	Value string `json:"value,omitempty"`
	// exist says, with no value, whether the label must be present or absent.
	// +optional
	Exist bool `json:"exist"`
	// type is NodePreferred or NodeRequested.
	Type string `json:"type"`
}

// The values of Affinity.Type.
const (
	NodePreferred = "NodePreferred"
	NodeRequested = "NodeRequested"
)

// Storage holds volumes.
type Storage struct {
	// volumes are known by their place in this list, so add new ones at its end.
	// +listType=atomic
	// +optional
	Volumes []Volume `json:"volumes,omitempty"`
}

// Volume is a claim, or a path on the node.
type Volume struct {
	// size is what the claim requests.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`
	// storageClass is the spoke's default if empty.
	// +optional
	StorageClass string `json:"storageClass,omitempty"`
	// sourcePath mounts that folder of the node, and makes no claim.
	// +optional
	SourcePath string `json:"sourcePath,omitempty"`
	// targetPath is where the container sees it.
	// +optional
	TargetPath string `json:"targetPath,omitempty"`
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
	// snapshot is accepted, and not applied.
	// +optional
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Snapshot asks for snapshots of a claim.
type Snapshot struct {
	// +optional
	SnapshotClass string `json:"snapshotClass,omitempty"`
	// +optional
	MaxHistory int32 `json:"maxHistory,omitempty"`
}

// HealthCheck is a command, an HTTP request or, with neither, a connection to the first TCP port.
type HealthCheck struct {
	// duration is for how many seconds failures are tolerated.
	// +optional
	Duration int32 `json:"duration,omitempty"`
	// +optional
	HTTPCheck *HTTPCheck `json:"httpCheck,omitempty"`
	// execCheck wins over httpCheck.
	// +optional
	ExecCheck *ExecCheck `json:"execCheck,omitempty"`
}

// HTTPCheck is a GET request.
type HTTPCheck struct {
	// port is by default the component's first TCP port.
	// +optional
	Port int32 `json:"port,omitempty"`
	// +optional
	Path string `json:"path,omitempty"`
}

// ExecCheck is a command.
type ExecCheck struct {
	// command goes through /bin/sh -c if it is one item.
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`
}

// Configuration is a ConfigMap or a Secret. With no content, it must exist in the Erda's namespace.
type Configuration struct {
	Name string `json:"name"`
	// type is ConfigMap or Secret.
	Type string `json:"type"`
	// targetPath is the folder at which it is mounted.
	TargetPath string `json:"targetPath"`
	// data maps file names to their content in base64.
	// +optional
	Data map[string][]byte `json:"data,omitempty"`
	// stringData maps file names to their text.
	// +optional
	StringData map[string]string `json:"stringData,omitempty"`
}
