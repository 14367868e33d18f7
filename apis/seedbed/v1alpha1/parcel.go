package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Parcel is an order from the hub to a seedlet, which Open Cluster Management carries to the
// spoke. The seedlet carries it out, and answers in its status. Deleting one deletes nothing else.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Action,type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name=Kind,type=string,JSONPath=`.spec.kind`
// +kubebuilder:printcolumn:name=In,type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name=Object,type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Parcel struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the hub's latest order.
	Spec ParcelSpec `json:"spec"`
	// status is written by the seedlet.
	// +optional
	Status ParcelStatus `json:"status,omitzero"`
}

// ParcelList is a list of Parcels.
//
// +kubebuilder:object:root=true
type ParcelList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Parcel `json:"items"`
}

// ParcelSpec is one order.
type ParcelSpec struct {
	ParcelSubject `json:",inline"`

	// order is random, and new with each change, so that an old answer cannot pass for a new one.
	Order string `json:"order"`

	// action says what to do with the subject.
	Action ParcelAction `json:"action"`

	// content is what the action needs, as JSON. It may hold a Secret's data.
	// +optional
	Content string `json:"content,omitempty"`
}

// ParcelSubject names what a Parcel is about.
type ParcelSubject struct {
	// kind is Seedlet, Namespace, a workload's, or that of something that a workload refers to.
	Kind string `json:"kind"`

	// namespace is that of the subject, or the subject itself.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// name is that of the subject.
	// +optional
	Name string `json:"name,omitempty"`

	// bindingID tells a workload's copy from any other of its name.
	// +optional
	BindingID string `json:"bindingID,omitempty"`
}

// ParcelAction says what a seedlet is to do.
//
// +kubebuilder:validation:Enum=Report;Create;Update;Withdraw
type ParcelAction string

// The values of ParcelAction. Each also asks for a report.
const (
	ParcelReport   ParcelAction = "Report"
	ParcelCreate   ParcelAction = "Create"
	ParcelUpdate   ParcelAction = "Update"
	ParcelWithdraw ParcelAction = "Withdraw"
)

// ParcelStatus is a seedlet's answer.
type ParcelStatus struct {
	// receipt is JSON in one string, since by default a work agent feeds back only scalars.
	// +optional
	Receipt string `json:"receipt,omitempty"`
}
