package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FleetName is the name of a hub's one Fleet.
const FleetName = "default"

// Fleet holds the identity and the totals of a hub with all its Seeds. There is
// one, named "default", and the hub creates it if it is missing.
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
	// status sums up all Seeds and workloads.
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
	// id marks the spokes, namespaces and copies that belong to this fleet. The hub
	// picks a random one if it is unset. It cannot change, and belongs in backups.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	ID string `json:"id,omitempty"`
}

// FleetStatus sums up all Seeds and workloads.
type FleetStatus struct {
	// observedGeneration is the generation of the Fleet that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// hubVersion is the version of the leading hub process.
	// +optional
	HubVersion string `json:"hubVersion,omitempty"`

	// namespace is the hub's own, which holds the Seeds' Secrets.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// lastHeartbeatTime moves every 30 seconds while a hub is running.
	// +kubebuilder:validation:Pattern=`^[-0-9]+T[0-9:]+(\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +optional
	LastHeartbeatTime metav1.Time `json:"lastHeartbeatTime,omitzero"`

	// seeds counts the Seeds.
	// +optional
	Seeds SeedCounts `json:"seeds"`

	Totals `json:",inline"`

	// waiting maps a reason to the number of workloads that it keeps from being
	// placed or dispatched.
	// +optional
	Waiting map[string]int64 `json:"waiting,omitempty"`

	// conditions holds FailoverHeld, which is True while more than half the Seeds are out of reach.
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
