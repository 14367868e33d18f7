package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// SandboxSetKind is the kind of a SandboxSet.
const SandboxSetKind = "SandboxSet"

// SandboxSet is a warm pool: it keeps a number of unclaimed Sandboxes ready, across the
// fleet, for SandboxClaims to take.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=sbs
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name becomes a label, so it can have 63 characters at most"
// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=`.status.availableReplicas`
// +kubebuilder:printcolumn:name=UpdatedReplicas,type=integer,JSONPath=`.status.updatedReplicas`
// +kubebuilder:printcolumn:name=UpdatedAvailableReplicas,type=integer,JSONPath=`.status.updatedAvailableReplicas`,priority=1
// +kubebuilder:printcolumn:name=UpdateRevision,type=string,JSONPath=`.status.updateRevision`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type SandboxSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the pool that is wanted.
	Spec SandboxSetSpec `json:"spec"`
	// status counts the members. Claimed Sandboxes are no longer members.
	// +optional
	Status SandboxSetStatus `json:"status,omitzero"`

	// Unreadable is as on a Sandbox.
	Unreadable Unreadable `json:"-"`
}

// SandboxSetList is a list of SandboxSets.
//
// +kubebuilder:object:root=true
type SandboxSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SandboxSet `json:"items"`
}

// SandboxSetSpec is the pool that is wanted.
//
// +kubebuilder:validation:XValidation:rule="has(self.template) != has(self.templateRef)",message="set exactly one of template and templateRef"
type SandboxSetSpec struct {
	// replicas is how many unclaimed Sandboxes to keep, starting or ready.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Replicas int32 `json:"replicas"`

	// templateRef names a template in the same namespace. Set this or template.
	// An edit of that template replaces the members.
	// +optional
	TemplateRef *TemplateRef `json:"templateRef,omitempty"`

	SandboxTemplateSpec `json:",inline"`

	// scaleStrategy limits how many members may be starting at once. By default all may.
	// +optional
	ScaleStrategy Strategy `json:"scaleStrategy,omitzero"`

	// updateStrategy limits how many members a change may make unavailable. The default is 20%.
	// +optional
	UpdateStrategy Strategy `json:"updateStrategy,omitzero"`
}

// Strategy paces a change of a SandboxSet.
type Strategy struct {
	// maxUnavailable is a number, or a percentage of replicas that is rounded up. Zero holds the change.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? (self >= 0 && self <= 1000000) : self.matches('^(100|[0-9]{1,2})%$')",message="must be a number of at least 0, or a percentage such as 20%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// SandboxSetStatus counts a pool's members.
type SandboxSetStatus struct {
	// observedGeneration is the last generation that the hub has acted on.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// replicas counts the members that are starting or ready.
	Replicas int32 `json:"replicas"`
	// availableReplicas counts those that are ready. A claim takes an outdated one only if it can get no other.
	AvailableReplicas int32 `json:"availableReplicas"`
	// updatedReplicas is replicas, for those of updateRevision that started with the present data of their ConfigMaps and Secrets.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas,omitempty"`
	// updatedAvailableReplicas is availableReplicas, for those alone.
	// +optional
	UpdatedAvailableReplicas int32 `json:"updatedAvailableReplicas,omitempty"`
	// availableBySeed splits availableReplicas by Seed. It is Seedbed's own.
	// +optional
	AvailableBySeed map[string]int32 `json:"availableBySeed,omitempty"`
	// updateRevision is a hash of all that a new member is made from.
	// +optional
	UpdateRevision string `json:"updateRevision,omitempty"`
	// currentRevision is the name in templateRef, if that is set.
	// +optional
	CurrentRevision string `json:"currentRevision,omitempty"`
	// selector matches the members.
	// +optional
	Selector string `json:"selector,omitempty"`
	// conditions holds Ready, which says why the pool is not full and up to date.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Reasons of a SandboxSet's Ready, beside those of a member that is held up.
const (
	ReasonStocked      = "Stocked"
	ReasonStarting     = "Starting"
	ReasonUpdating     = "Updating"
	ReasonBackingOff   = "BackingOff"
	ReasonWriteRefused = "WriteRefused"
)

// The labels of a pool's members, shared with OpenKruise Agents.
const (
	// PoolLabel names the SandboxSet. It stays after a claim.
	PoolLabel = "agents.kruise.io/sandbox-pool"
	// TemplateLabel names the set's templateRef, or else the set.
	TemplateLabel = "agents.kruise.io/sandbox-template"
	// TemplateHashLabel is the updateRevision that the Sandbox was made from.
	TemplateHashLabel = "agents.kruise.io/template-hash"
	// ClaimedLabel is "false" on a member, and "true" once it is claimed.
	ClaimedLabel = "agents.kruise.io/sandbox-claimed"
)
