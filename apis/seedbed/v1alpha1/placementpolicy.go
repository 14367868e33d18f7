package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultPlacementPolicy names the policy of a workload that names none.
const DefaultPlacementPolicy = "default"

// PlacementPolicy is a tenant's wishes for where workloads go. A workload names one in
// the annotation seedbed.dev/placement, or else gets the one named "default". Editing
// it moves nothing.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=seedbed
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Strategy,type=string,JSONPath=`.spec.strategy`
// +kubebuilder:printcolumn:name=Failover,type=string,JSONPath=`.spec.failover.mode`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type PlacementPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the wishes.
	// +kubebuilder:default={}
	// +optional
	Spec PlacementPolicySpec `json:"spec"`
}

// PlacementPolicyList is a list of PlacementPolicies.
//
// +kubebuilder:object:root=true
type PlacementPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PlacementPolicy `json:"items"`
}

// PlacementPolicySpec holds a tenant's wishes. Its selectors see a Seed's labels, the
// datacenter's on top of those, and seedbed.dev/seed, /datacenter, /country, /provider and /transport.
type PlacementPolicySpec struct {
	// required rules out every datacenter that it does not match.
	// +optional
	Required *metav1.LabelSelector `json:"required,omitempty"`

	// ocmPlacement names an Open Cluster Management Placement in this namespace. It rules out
	// every Seed whose ManagedCluster, or else whose own name, is in none of its decisions.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$`
	// +optional
	OCMPlacement string `json:"ocmPlacement,omitempty"`

	// preferred ranks those that fit: the highest sum of matching weights wins.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Preferred []Preference `json:"preferred,omitempty"`

	// tolerations let workloads onto Seeds with those taints. They do not reach Pods.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Tolerations []Toleration `json:"tolerations,omitempty"`

	// strategy decides among equally preferred datacenters: Spread takes the emptiest, and Pack the fullest.
	// +kubebuilder:default=Spread
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`

	// failover says what becomes of a workload whose Seed is out of reach. Each keeps what it was placed with.
	// +optional
	Failover Failover `json:"failover,omitzero"`
}

// Preference is a selector with a weight.
type Preference struct {
	// weight is added to the score of each datacenter that matches.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Weight int32 `json:"weight"`

	// selector picks the datacenters.
	Selector metav1.LabelSelector `json:"selector"`
}

// Toleration matches taints of Seeds, as a Pod's does those of nodes.
//
// +kubebuilder:validation:XValidation:rule="self.operator == 'Exists' ? !has(self.value) || size(self.value) == 0 : has(self.key)",message="the operator Exists takes no value, and Equal needs a key"
type Toleration struct {
	// key is that of the taint. With the operator Exists, none means all.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	Key string `json:"key,omitempty"`

	// operator is Equal, which compares values, or Exists.
	// +kubebuilder:validation:Enum=Equal;Exists
	// +kubebuilder:default=Equal
	// +optional
	Operator corev1.TolerationOperator `json:"operator,omitempty"`

	// value is that of the taint.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Value string `json:"value,omitempty"`

	// effect is that of the taint. None means either.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule
	// +optional
	Effect corev1.TaintEffect `json:"effect,omitempty"`
}

// Strategy decides among equally preferred datacenters.
//
// +kubebuilder:validation:Enum=Spread;Pack
type Strategy string

// The values of Strategy.
const (
	Spread Strategy = "Spread"
	Pack   Strategy = "Pack"
)
