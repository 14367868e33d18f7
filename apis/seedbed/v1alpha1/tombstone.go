package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Tombstone records a copy that is to be removed once its Seed can be reached, whatever has
// become of its workload. Its name is the id of the copy's binding. It goes when the copy has.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=seedbed
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Seed,type=string,JSONPath=`.spec.seed`
// +kubebuilder:printcolumn:name=Kind,type=string,JSONPath=`.spec.kind`
// +kubebuilder:printcolumn:name=Namespace,type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name=Workload,type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Tombstone struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says where the copy is.
	Spec TombstoneSpec `json:"spec"`
}

// TombstoneList is a list of Tombstones.
//
// +kubebuilder:object:root=true
type TombstoneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Tombstone `json:"items"`
}

// TombstoneSpec says where a copy is.
type TombstoneSpec struct {
	// seed names the Seed.
	Seed string `json:"seed"`
	// kind is the workload's.
	// +kubebuilder:validation:Enum=Sandbox;Erda;PodSpecApp
	Kind string `json:"kind"`
	// namespace is the workload's.
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace"`
	// name is the workload's.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// cause says who gave the copy up, for the record of any data that goes with it.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Cause string `json:"cause,omitempty"`
	// references lists what the hub sent for the copy. Each goes too, unless another workload there uses it.
	// +listType=atomic
	// +optional
	References []Reference `json:"references,omitempty"`
}
