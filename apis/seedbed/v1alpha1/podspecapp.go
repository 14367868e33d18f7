package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/apis/internal/wire"
)

// PodSpecAppKind is the kind of a PodSpecApp.
const PodSpecAppKind = "PodSpecApp"

// PodSpecApp is an application that a Juju pod spec describes, together with the settings that this format leaves out. The
// object's name is the application's name. The hub runs it on one of its Seeds.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=psa,categories=seedbed
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Seed,type=string,JSONPath=`.metadata.labels.seedbed\.dev/seed`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`
type PodSpecApp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes the desired application.
	Spec PodSpecAppSpec `json:"spec"`
	// status is the application as its spoke last reported it.
	// +optional
	Status ApplicationStatus `json:"status,omitzero"`

	Unreadable Unreadable `json:"-"`
}

// UnmarshalJSON does not fail on a malformed spec or status. It records the error in Unreadable.
func (a *PodSpecApp) UnmarshalJSON(data []byte) error {
	p, err := wire.Decode[PodSpecAppSpec, ApplicationStatus](data)
	*a = PodSpecApp{p.TypeMeta, p.ObjectMeta, p.Spec, p.Status, Unreadable{p.SpecError, p.StatusError}}
	return err
}

// PodSpecAppList is a list of PodSpecApps.
//
// +kubebuilder:object:root=true
type PodSpecAppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PodSpecApp `json:"items"`
}

// PodSpecAppSpec describes the desired application.
type PodSpecAppSpec struct {
	// podSpec is the pod spec, as YAML or JSON text: version 2, version 3, or the legacy format with no version. Together with
	// k8sResources, it may have at most 1 MiB.
	// +kubebuilder:validation:MaxLength=1048576
	PodSpec string `json:"podSpec"`

	// k8sResources is the text of a second file, whose only key is kubernetesResources.
	// +kubebuilder:validation:MaxLength=1048576
	// +optional
	K8sResources string `json:"k8sResources,omitempty"`

	// replicas is the number of Pods. The default is 1. It is ignored for a daemon, which has one Pod on each node.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// workload is stateless for a Deployment, stateful for a StatefulSet, or daemon for a DaemonSet. The default is stateful if
	// the application has storage or a scalePolicy, and stateless otherwise.
	// +kubebuilder:validation:Enum=stateless;stateful;daemon
	// +optional
	Workload string `json:"workload,omitempty"`

	// serviceType is cluster, loadbalancer, external or omit. The default is cluster, or
	// omit if no container has a port.
	// +kubebuilder:validation:Enum=cluster;loadbalancer;external;omit
	// +optional
	ServiceType string `json:"serviceType,omitempty"`

	// externalName is the host that a Service of type external points to.
	// +optional
	ExternalName string `json:"externalName,omitempty"`

	// resources are the requests and limits of the first container that is not an init container.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// storage lists the volumes to mount in the first container that is not an init container. A stateful application gets
	// separate PVCs for each Pod.
	// +listType=map
	// +listMapKey=name
	// +optional
	Storage []Storage `json:"storage,omitempty"`
}

// Storage is a volume with a PVC.
type Storage struct {
	// name is the name of the Pod's volume, and part of the name of the PVC.
	Name string `json:"name"`
	// size is the storage that the PVC requests.
	Size resource.Quantity `json:"size"`
	// mountPath is where the volume is mounted in the container.
	MountPath string `json:"mountPath"`
	// storageClass is the StorageClass of the PVC. If it is empty, the spoke's default is used.
	// +optional
	StorageClass string `json:"storageClass,omitempty"`
}

// The values of PodSpecAppSpec.Workload.
const (
	WorkloadStateless = "stateless"
	WorkloadStateful  = "stateful"
	WorkloadDaemon    = "daemon"
)

// The values of PodSpecAppSpec.ServiceType.
const (
	ServiceCluster      = "cluster"
	ServiceLoadBalancer = "loadbalancer"
	ServiceExternal     = "external"
	ServiceOmit         = "omit"
)
