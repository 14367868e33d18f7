package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Seed registers one spoke cluster with the hub. It says where the spoke is and how the hub reaches it, and reports the
// spoke's health and workloads. The hub's own cluster cannot be a Seed.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=seedbed
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Workloads,type=integer,JSONPath=`.status.workloads`
// +kubebuilder:printcolumn:name=Location,type=string,JSONPath=`.spec.location`
// +kubebuilder:printcolumn:name="Seedlet Version",type=string,JSONPath=`.status.versions.seedlet`
// +kubebuilder:printcolumn:name="Cluster Version",type=string,JSONPath=`.status.versions.cluster`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Tunnel,type=boolean,JSONPath=`.spec.connection.tunnel`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="a Seed's name is used as a label value, so it has at most 63 characters"
type Seed struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what the admin declares about the spoke.
	Spec SeedSpec `json:"spec"`
	// status is what the hub last saw of the spoke.
	// +optional
	Status SeedStatus `json:"status,omitzero"`
}

// SeedList is a list of Seeds.
//
// +kubebuilder:object:root=true
type SeedList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Seed `json:"items"`
}

// SeedSpec is what the admin declares about a spoke.
//
// +kubebuilder:validation:XValidation:rule="!has(self.drain) || (has(self.unschedulable) && self.unschedulable)",message="drain needs unschedulable to be true"
type SeedSpec struct {
	// country is a two-letter code such as DE. Seed selectors see it as the label seedbed.dev/country.
	// +kubebuilder:validation:Pattern=`^[A-Z]{2}$`
	// +optional
	Country string `json:"country,omitempty"`

	// location is free text for people, such as a city.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Location string `json:"location,omitempty"`

	// connection says how the hub reaches the spoke.
	Connection Connection `json:"connection"`

	// datacenters divides the spoke's nodes into named groups. If none is declared, the Seed has one datacenter, named
	// "default", with every node.
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))",message="a datacenter's name has at most 63 lower-case letters, digits and inner dashes"
	// +optional
	Datacenters map[string]Datacenter `json:"datacenters,omitempty"`

	// taints keep new workloads away, unless their PlacementPolicy tolerates them. Running workloads stay.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Taints []Taint `json:"taints,omitempty"`

	// unschedulable stops new workloads from being placed here. Running workloads stay.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty"`

	// drain makes the hub move the Seed's workloads to other Seeds, each as soon as there is capacity for it. Move leaves the
	// workloads that have PVCs or persistentContents. MoveAndDeleteData moves those too, and deletes their data.
	// +optional
	Drain DrainMode `json:"drain,omitempty"`
}

// DrainMode says which workloads are moved off a Seed.
//
// +kubebuilder:validation:Enum=Move;MoveAndDeleteData
type DrainMode string

// The values of DrainMode.
const (
	DrainMove              DrainMode = "Move"
	DrainMoveAndDeleteData DrainMode = "MoveAndDeleteData"
)

// Connection says how the hub reaches a spoke. Exactly one of kubeconfigSecretRef and managedCluster is set.
//
// +kubebuilder:validation:XValidation:rule="has(self.kubeconfigSecretRef) != has(self.managedCluster)",message="set exactly one of kubeconfigSecretRef and managedCluster"
type Connection struct {
	// kubeconfigSecretRef names a Secret in the hub's own namespace that holds a
	// kubeconfig. Its credentials must be inline: exec, auth-provider and file
	// paths are refused.
	// +optional
	KubeconfigSecretRef *SecretKeyRef `json:"kubeconfigSecretRef,omitempty"`

	// tunnel makes the hub reach the spoke's API server through a link that the seedlet dials, so the hub needs no route to the
	// spoke. The seedlet needs a link credential for that, which "seedbed join --tunnel" or "seedbed token create --tunnel" issues.
	// +optional
	Tunnel bool `json:"tunnel,omitempty"`

	// managedCluster names an Open Cluster Management ManagedCluster. The hub must run with --ocm. Such a Seed is always tunnelled.
	// +optional
	ManagedCluster *ManagedClusterRef `json:"managedCluster,omitempty"`
}

// Tunnelled reports whether the hub reaches the spoke through a link that the seedlet dials.
func (c Connection) Tunnelled() bool { return c.Tunnel || c.ManagedCluster != nil }

// SecretKeyRef names one value of a Secret in the hub's own namespace.
type SecretKeyRef struct {
	// name is the name of the Secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// key is the key of the kubeconfig in the Secret's data.
	// +kubebuilder:default=kubeconfig
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Key string `json:"key,omitempty"`
}

// DefaultKubeconfigKey is the key that is used if a SecretKeyRef names none.
const DefaultKubeconfigKey = "kubeconfig"

// ManagedClusterRef names an Open Cluster Management ManagedCluster.
type ManagedClusterRef struct {
	// name is the name of the ManagedCluster.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Taint keeps workloads off a Seed, unless their PlacementPolicy tolerates it.
type Taint struct {
	// key is the name of the taint.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`

	// value is an optional value that a toleration can match.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Value string `json:"value,omitempty"`

	// effect is NoSchedule, which rules the Seed out, or PreferNoSchedule, which uses the Seed only if no other fits.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule
	Effect corev1.TaintEffect `json:"effect"`
}
