package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DataDeletion records that the hub deleted a workload's data when the owner had not just asked for it: at a deadline, in a
// drain or a failover, or as an orphan. The hub keeps a record for 30 days, and keeps at most the newest 200 of each
// namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=seedbed
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Kind,type=string,JSONPath=`.spec.kind`
// +kubebuilder:printcolumn:name=Workload,type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name=Seed,type=string,JSONPath=`.spec.seed`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.spec.time`
// +kubebuilder:printcolumn:name=Data,type=string,JSONPath=`.spec.data`
// +kubebuilder:printcolumn:name=Cause,type=string,JSONPath=`.spec.cause`
type DataDeletion struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what was deleted, and why.
	Spec DataDeletionSpec `json:"spec"`
}

// DataDeletionList is a list of DataDeletions.
//
// +kubebuilder:object:root=true
type DataDeletionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DataDeletion `json:"items"`
}

// DataDeletionSpec says what was deleted, and why.
type DataDeletionSpec struct {
	// kind is the kind of the workload.
	// +kubebuilder:validation:Enum=Sandbox;Erda;PodSpecApp
	Kind string `json:"kind"`
	// name is the name of the workload.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// seed is the name of the Seed that held the data.
	// +kubebuilder:validation:MaxLength=253
	Seed string `json:"seed"`
	// time is when the hub deleted the data.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	Time metav1.Time `json:"time"`
	// data describes what was deleted, such as the names of PVCs.
	// +kubebuilder:validation:MaxLength=1024
	Data string `json:"data"`
	// cause says who or what requested the deletion.
	// +kubebuilder:validation:MaxLength=1024
	Cause string `json:"cause"`
}
