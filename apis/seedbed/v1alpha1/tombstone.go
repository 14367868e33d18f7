package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Tombstone records a copy that the hub must delete once its Seed is reachable, even if the workload is gone by then. Its
// name is the id of the copy's binding. The hub deletes the Tombstone when the copy is gone.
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
	// seed is the name of the Seed that has the copy.
	Seed string `json:"seed"`
	// kind is the kind of the copy.
	// +kubebuilder:validation:Enum=Sandbox;Erda;PodSpecApp
	Kind string `json:"kind"`
	// namespace is the namespace of the copy.
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace"`
	// name is the name of the copy.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// cause says why the copy was given up. If the copy has data, the hub writes this into the DataDeletion.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Cause string `json:"cause,omitempty"`
	// references lists the Secrets, ConfigMaps and ServiceAccounts that the hub sent for the copy. Each is deleted too, unless
	// another workload on the Seed uses it.
	// +listType=atomic
	// +optional
	References []Reference `json:"references,omitempty"`
}
