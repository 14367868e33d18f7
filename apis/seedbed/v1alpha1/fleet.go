package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FleetName is the name of a hub's one Fleet.
const FleetName = "default"

// Fleet holds the identity of a hub and its spokes, and the totals over all of them. A hub has one Fleet, named "default",
// and creates it if it is missing.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=seedbed
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=ID,type=string,JSONPath=`.spec.id`
// +kubebuilder:printcolumn:name=Seeds,type=integer,JSONPath=`.status.seeds.total`
// +kubebuilder:printcolumn:name=Healthy,type=integer,JSONPath=`.status.seeds.phases.Healthy`
// +kubebuilder:printcolumn:name=Workloads,type=integer,JSONPath=`.status.workloads`
// +kubebuilder:printcolumn:name=Heartbeat,type=date,JSONPath=`.status.lastHeartbeatTime`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="a hub has one Fleet, named default"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.spec) || !has(oldSelf.spec.id) || (has(self.spec) && has(self.spec.id) && self.spec.id == oldSelf.spec.id)",message="spec.id cannot change: spokes and copies are marked with it"
type Fleet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the fleet's identity.
	// +optional
	Spec FleetSpec `json:"spec,omitzero"`
	// status has the totals over all Seeds and workloads.
	// +optional
	Status FleetStatus `json:"status,omitzero"`
}

// FleetList is a list of Fleets.
//
// +kubebuilder:object:root=true
type FleetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Fleet `json:"items"`
}

// FleetSpec is a fleet's identity.
type FleetSpec struct {
	// id marks the spokes, namespaces and copies that belong to this fleet. The hub chooses a random id if this is unset. The id
	// cannot change, and a restored hub needs the same one.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	ID string `json:"id,omitempty"`
}

// FleetStatus has the totals over all Seeds and workloads.
type FleetStatus struct {
	// observedGeneration is the generation of the Fleet that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// hubVersion is the version of the leading hub process.
	// +optional
	HubVersion string `json:"hubVersion,omitempty"`

	// namespace is the namespace that the hub runs in, which holds the Seeds' Secrets.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// lastHeartbeatTime is updated every 30 seconds while a hub is running.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +optional
	LastHeartbeatTime metav1.Time `json:"lastHeartbeatTime,omitzero"`

	// seeds counts the Seeds.
	// +optional
	Seeds SeedCounts `json:"seeds"`

	Totals `json:",inline"`

	// waiting counts the workloads that are not placed or not dispatched, by the reason that they wait for.
	// +optional
	Waiting map[string]int64 `json:"waiting,omitempty"`

	// linkAddress is the link's own address. It is unset unless the hub's chart has the value link.address.
	// +optional
	LinkAddress *LinkAddress `json:"linkAddress,omitempty"`

	// conditions holds FailoverHeld, which is True while the hub starts no failover because the fault may be its own.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SeedCounts counts a fleet's Seeds.
type SeedCounts struct {
	// total is the number of Seeds.
	Total int64 `json:"total"`
	// phases maps a phase to the number of Seeds in it.
	// +optional
	Phases map[SeedPhase]int64 `json:"phases,omitempty"`
}
