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

	// spec describes the desired pool.
	Spec SandboxSetSpec `json:"spec"`
	// status counts the pool's unclaimed members.
	// +optional
	Status SandboxSetStatus `json:"status,omitzero"`

	// Unreadable says which parts could not be decoded, and were left empty.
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

// SandboxSetSpec describes the desired pool.
//
// +kubebuilder:validation:XValidation:rule="has(self.template) != has(self.templateRef)",message="set exactly one of template and templateRef"
type SandboxSetSpec struct {
	// replicas is the number of unclaimed members to keep. Members that are still starting count.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Replicas int32 `json:"replicas"`

	// templateRef names a template in the same namespace. Set either this or template. Editing that template replaces the
	// unclaimed members.
	// +optional
	TemplateRef *TemplateRef `json:"templateRef,omitempty"`

	SandboxTemplateSpec `json:",inline"`

	// scaleStrategy limits how many members may be starting at once. By default all may.
	// +optional
	ScaleStrategy Strategy `json:"scaleStrategy,omitzero"`

	// updateStrategy limits how many members may be unavailable while outdated members are replaced. The default is 20%.
	// +optional
	UpdateStrategy Strategy `json:"updateStrategy,omitzero"`
}

// Strategy limits the pace at which a SandboxSet changes.
type Strategy struct {
	// maxUnavailable is a number, or a percentage of replicas that is rounded up. With zero, the pool makes no such change.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? (self >= 0 && self <= 1000000) : self.matches('^(100|[0-9]{1,2})%$')",message="must be a number of at least 0, or a percentage such as 20%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// SandboxSetStatus counts a pool's unclaimed members.
type SandboxSetStatus struct {
	// observedGeneration is the last generation that the hub has acted on.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// replicas is the number of unclaimed members that are starting or ready.
	Replicas int32 `json:"replicas"`
	// availableReplicas is the number of unclaimed members that are ready. It includes outdated members, which a claim takes
	// only as a last resort.
	AvailableReplicas int32 `json:"availableReplicas"`
	// updatedReplicas is the number of unclaimed members that are up to date: they were created from updateRevision, and started
	// with the present data of their ConfigMaps and Secrets.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas,omitempty"`
	// updatedAvailableReplicas is the number of unclaimed members that are both up to date and ready.
	// +optional
	UpdatedAvailableReplicas int32 `json:"updatedAvailableReplicas,omitempty"`
	// availableBySeed breaks availableReplicas down by Seed. It is an addition by Seedbed.
	// +optional
	AvailableBySeed map[string]int32 `json:"availableBySeed,omitempty"`
	// updateRevision is a hash of everything that a new member is created from.
	// +optional
	UpdateRevision string `json:"updateRevision,omitempty"`
	// currentRevision is the name in templateRef, if that is set.
	// +optional
	CurrentRevision string `json:"currentRevision,omitempty"`
	// selector is a label selector that matches the unclaimed members.
	// +optional
	Selector string `json:"selector,omitempty"`
	// conditions holds Ready, which says whether the pool is full and up to date, and if not, why.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Reasons of a SandboxSet's condition Ready.
const (
	// ReasonStocked means that the pool has all its members, and they are ready and up to date.
	ReasonStocked = "Stocked"
	// ReasonStarting means that the pool or the claim waits for Sandboxes to start.
	ReasonStarting = "Starting"
	// ReasonUpdating means that the pool is replacing outdated members.
	ReasonUpdating = "Updating"
	// ReasonBackingOff means that a member is broken, and the pool waits before it replaces that member. The message says until
	// when.
	ReasonBackingOff = "BackingOff"
	// ReasonWriteRefused means that the hub's own API server refuses to create or change a member. The message has the server's
	// answer.
	ReasonWriteRefused = "WriteRefused"
)

// The labels of a pool's members, shared with OpenKruise Agents.
const (
	// PoolLabel names the SandboxSet. It stays when the Sandbox is claimed.
	PoolLabel = "agents.kruise.io/sandbox-pool"
	// TemplateLabel has the name in the SandboxSet's templateRef, or else the name of the SandboxSet.
	TemplateLabel = "agents.kruise.io/sandbox-template"
	// TemplateHashLabel is the updateRevision that the Sandbox was created from.
	TemplateHashLabel = "agents.kruise.io/template-hash"
	// ClaimedLabel is "false" on an unclaimed member, and "true" once the member is claimed.
	ClaimedLabel = "agents.kruise.io/sandbox-claimed"
)
