package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultPlacementPolicy is the name of the policy that applies to a workload which names none.
const DefaultPlacementPolicy = "default"

// PlacementPolicy says where a tenant's workloads may be placed, and whether they fail over. A workload names its policy in
// the annotation seedbed.dev/placement, or else uses the policy named "default". Editing a policy moves no workload.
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

	// spec holds the constraints and preferences.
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

// PlacementPolicySpec holds a tenant's constraints and preferences. Its selectors match the labels of a Seed and of its
// datacenter, and seedbed.dev/seed, seedbed.dev/datacenter, seedbed.dev/country, seedbed.dev/provider and
// seedbed.dev/transport.
type PlacementPolicySpec struct {
	// required is a label selector that a datacenter must match. It sees the labels of the Seed and of the datacenter.
	// +optional
	Required *metav1.LabelSelector `json:"required,omitempty"`

	// ocmPlacement names an Open Cluster Management Placement in this namespace. A Seed is used only if its ManagedCluster is in
	// one of the Placement's decisions. A Seed with no ManagedCluster counts by its own name.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$`
	// +optional
	OCMPlacement string `json:"ocmPlacement,omitempty"`

	// preferred ranks the datacenters that fit. The datacenter with the highest sum of matching weights wins.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Preferred []Preference `json:"preferred,omitempty"`

	// tolerations let workloads be placed on Seeds that have matching taints. They are not added to Pods.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Tolerations []Toleration `json:"tolerations,omitempty"`

	// strategy chooses among equally preferred datacenters. Spread takes the emptiest, and Pack takes the fullest.
	// +kubebuilder:default=Spread
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`

	// failover says what happens to a workload whose Seed is unreachable. A workload keeps the settings that it was first placed
	// with.
	// +optional
	Failover Failover `json:"failover,omitzero"`
}

// Preference is a selector with a weight.
type Preference struct {
	// weight is added to the score of each datacenter that matches.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Weight int32 `json:"weight"`

	// selector selects the datacenters that get the weight.
	Selector metav1.LabelSelector `json:"selector"`
}

// Toleration matches the taints of Seeds, in the way that a Pod's toleration matches the taints of nodes.
//
// +kubebuilder:validation:XValidation:rule="self.operator == 'Exists' ? !has(self.value) || size(self.value) == 0 : has(self.key)",message="the operator Exists takes no value, and Equal needs a key"
type Toleration struct {
	// key is the key of the taint. With the operator Exists, an empty key matches all taints.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	Key string `json:"key,omitempty"`

	// operator is Equal, which also compares the value, or Exists, which does not.
	// +kubebuilder:validation:Enum=Equal;Exists
	// +kubebuilder:default=Equal
	// +optional
	Operator corev1.TolerationOperator `json:"operator,omitempty"`

	// value is the value of the taint.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Value string `json:"value,omitempty"`

	// effect is the effect of the taint. If it is empty, any effect matches.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule
	// +optional
	Effect corev1.TaintEffect `json:"effect,omitempty"`
}

// Strategy chooses among equally preferred datacenters.
//
// +kubebuilder:validation:Enum=Spread;Pack
type Strategy string

// The values of Strategy.
const (
	Spread Strategy = "Spread"
	Pack   Strategy = "Pack"
)
