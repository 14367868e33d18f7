package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Parcel is a request from the hub to a seedlet, which Open Cluster Management delivers to the spoke. The seedlet carries the
// request out, and answers in the status. Deleting a Parcel deletes nothing else.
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

	// spec is the hub's latest request.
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

// ParcelSpec is one request.
type ParcelSpec struct {
	ParcelSubject `json:",inline"`

	// order is a random id that changes with each request, so that the hub cannot mistake an old answer for a new one.
	Order string `json:"order"`

	// action says what to do with the object that the Parcel is about.
	Action ParcelAction `json:"action"`

	// content is the input of the action, as JSON. It may hold a Secret's data.
	// +optional
	Content string `json:"content,omitempty"`
}

// ParcelSubject names the object that a Parcel is about.
type ParcelSubject struct {
	// kind is Seedlet, Namespace, the kind of a workload, or the kind of one of a workload's references.
	Kind string `json:"kind"`

	// namespace is the namespace of the object. For the kind Namespace, it is the object itself.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// name is the name of the object.
	// +optional
	Name string `json:"name,omitempty"`

	// bindingID distinguishes a workload's copy from any other object of the same name.
	// +optional
	BindingID string `json:"bindingID,omitempty"`
}

// ParcelAction says what a seedlet is to do.
//
// +kubebuilder:validation:Enum=Report;Create;Update;Withdraw
type ParcelAction string

// The values of ParcelAction. Every action also asks for a report on the object.
const (
	ParcelReport   ParcelAction = "Report"
	ParcelCreate   ParcelAction = "Create"
	ParcelUpdate   ParcelAction = "Update"
	ParcelWithdraw ParcelAction = "Withdraw"
)

// ParcelStatus is a seedlet's answer.
type ParcelStatus struct {
	// receipt is the seedlet's answer, as JSON in one string. By default, a work agent reports only scalar fields to the hub.
	// +optional
	Receipt string `json:"receipt,omitempty"`
}
