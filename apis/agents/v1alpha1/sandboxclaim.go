package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SandboxClaimKind is the kind of a SandboxClaim.
const SandboxClaimKind = "SandboxClaim"

// SandboxClaim takes ready Sandboxes out of a SandboxSet. It acts once, and deleting it leaves them running.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=sbc
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name becomes a label, so it can have 63 characters at most"
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Template,type=string,JSONPath=`.spec.templateName`
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name=Claimed,type=integer,JSONPath=`.status.claimedReplicas`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`
type SandboxClaim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what is claimed.
	Spec SandboxClaimSpec `json:"spec"`
	// status is what the claim got.
	// +optional
	Status SandboxClaimStatus `json:"status,omitzero"`

	// Unreadable is as on a Sandbox.
	Unreadable Unreadable `json:"-"`
}

// SandboxClaimList is a list of SandboxClaims.
//
// +kubebuilder:object:root=true
type SandboxClaimList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SandboxClaim `json:"items"`
}

// SandboxClaimSpec is what is claimed.
type SandboxClaimSpec struct {
	// templateName names a SandboxSet in the same namespace, not a SandboxTemplate.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	TemplateName string `json:"templateName"`

	// replicas is how many Sandboxes to take.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="replicas is immutable"
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// claimTimeout is how long the whole claim may take. It then ends with what it has.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s, 10m or 24h"
	// +optional
	ClaimTimeout *metav1.Duration `json:"claimTimeout,omitempty"`

	// waitReadyTimeout is how long a new or updated Sandbox may take to be ready, once it has a Seed.
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s, 10m or 24h"
	// +optional
	WaitReadyTimeout *metav1.Duration `json:"waitReadyTimeout,omitempty"`

	// ttlAfterCompleted is how long after its end the claim, and not its Sandboxes, is deleted. Negative means never.
	// +kubebuilder:default="60m"
	// +kubebuilder:validation:XValidation:rule="duration(self) == duration(self)",message="must be a duration such as 90s, 10m or 24h"
	// +optional
	TTLAfterCompleted *metav1.Duration `json:"ttlAfterCompleted,omitempty"`

	// shutdownTime is when the Sandboxes are to be deleted.
	// +optional
	ShutdownTime *metav1.Time `json:"shutdownTime,omitempty"`

	// labels are added to each Sandbox, and to its Pod if its template is inline.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// annotations are added likewise.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// inplaceUpdate changes the first container of each Sandbox. The claim waits for that.
	// +optional
	InplaceUpdate *InplaceUpdate `json:"inplaceUpdate,omitempty"`

	// createOnNoStock starts a new Sandbox, at high priority, if the pool has none ready.
	// +kubebuilder:default=true
	// +optional
	CreateOnNoStock *bool `json:"createOnNoStock,omitempty"`

	// reserveFailedSandbox keeps a Sandbox that did not become ready, for its owner to look at and delete.
	// +optional
	ReserveFailedSandbox bool `json:"reserveFailedSandbox,omitempty"`

	// envVars needs OpenKruise's agent runtime. It is not applied, and a condition says so.
	// +optional
	EnvVars map[string]string `json:"envVars,omitempty"`

	// dynamicVolumesMount is not applied either.
	// +listType=map
	// +listMapKey=mountPath
	// +optional
	DynamicVolumesMount []DynamicMount `json:"dynamicVolumesMount,omitempty"`

	// runtimes is not applied either. Set it on the SandboxSet.
	// +listType=atomic
	// +optional
	Runtimes []Runtime `json:"runtimes,omitempty"`

	// skipInitRuntime has no effect, since Seedbed never calls the agent runtime.
	// +optional
	SkipInitRuntime bool `json:"skipInitRuntime,omitempty"`
}

// InplaceUpdate changes a running container.
type InplaceUpdate struct {
	// image replaces the container's, which restarts it.
	// +optional
	Image string `json:"image,omitempty"`
	// resources are laid over the container's. They must not change the Pod's QoS class.
	// +optional
	Resources InplaceResources `json:"resources,omitzero"`
}

// InplaceResources is a container's new size.
type InplaceResources struct {
	// requests to set.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// limits to set.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// DynamicMount is a PersistentVolume for OpenKruise's agent runtime to mount.
type DynamicMount struct {
	// pvName names the PersistentVolume.
	PVName string `json:"pvName"`
	// mountPath is where it goes.
	MountPath string `json:"mountPath"`
	// mountID identifies the mount.
	// +optional
	MountID string `json:"mountID,omitempty"`
	// subPath is the part of the volume to mount.
	// +optional
	SubPath string `json:"subPath,omitempty"`
	// readOnly forbids writes.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
	// attributes are for the CSI driver.
	// +optional
	Attributes map[string]string `json:"attributes,omitempty"`
}

// SandboxClaimStatus is what a claim got.
type SandboxClaimStatus struct {
	// observedGeneration is the last generation that the hub has acted on.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// phase is Claiming or Completed. Completed is not success: check claimedReplicas.
	// +optional
	Phase ClaimPhase `json:"phase,omitempty"`
	// message says what the claim waits for, or how it ended.
	// +optional
	Message string `json:"message,omitempty"`
	// claimedReplicas counts the Sandboxes that the claim got, ready for use.
	// +optional
	ClaimedReplicas int32 `json:"claimedReplicas"`
	// sandboxes names them. It is Seedbed's own.
	// +listType=atomic
	// +optional
	Sandboxes []string `json:"sandboxes,omitempty"`
	// failedReplicas counts those that were given up, since they did not become ready. It is Seedbed's own.
	// +optional
	FailedReplicas int32 `json:"failedReplicas,omitempty"`
	// claimStartTime is when the hub took the claim up. claimTimeout counts from it.
	// +optional
	ClaimStartTime *metav1.Time `json:"claimStartTime,omitempty"`
	// completionTime is when it ended.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// conditions holds Completed and, where they apply, TimedOut, SpecApplied and UpToDate.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClaimPhase is a stage in a claim's life.
type ClaimPhase string

// The phases of a claim.
const (
	ClaimClaiming  ClaimPhase = "Claiming"
	ClaimCompleted ClaimPhase = "Completed"
)

// The conditions of a claim, and their reasons that are shared with OpenKruise Agents.
const (
	ConditionCompleted = "Completed"
	ConditionTimedOut  = "TimedOut"

	ReasonAllReplicasClaimed  = "AllReplicasClaimed"
	ReasonTimeoutReached      = "TimeoutReached"
	ReasonClaimTimeoutReached = "ClaimTimeoutReached"
	ReasonSandboxSetNotFound  = "SandboxSetNotFound"
)

// ConditionUpToDate is Seedbed's own. It is present, and False with ReasonOutdated, if a claim got a
// Sandbox of an earlier template, or one that started with earlier data of a ConfigMap or Secret.
const (
	ConditionUpToDate = "UpToDate"
	ReasonOutdated    = "Outdated"
)

// Reasons of Completed that Seedbed adds, beside those of a Sandbox that is held up.
const (
	ReasonNoStock     = "NoStock"
	ReasonSetupFailed = "SetupFailed"
	ReasonRestored    = "Restored"
)

// The marks of a claimed Sandbox, shared with OpenKruise Agents.
const (
	// ClaimNameLabel names the claim.
	ClaimNameLabel = "agents.kruise.io/claim-name"
	// LockAnnotation, with any value, means that someone has taken the Sandbox.
	LockAnnotation = "agents.kruise.io/lock"
	// OwnerAnnotation is the claim's UID. It is also a label of an inline Pod template.
	OwnerAnnotation = "agents.kruise.io/owner"
	// ClaimTimeAnnotation is when it was claimed, in RFC 3339.
	ClaimTimeAnnotation = "agents.kruise.io/claim-timestamp"
	// ClaimMetadataAnnotation lists, as JSON, the keys of the claim's labels and annotations.
	ClaimMetadataAnnotation = "agents.kruise.io/updated-metadata-in-claim"
	// ReservedFailedLabel is "true" on a Sandbox that reserveFailedSandbox has kept.
	ReservedFailedLabel = "agents.kruise.io/reserved-failed-sandbox"
	// SandboxIDKey is a label that a claim may not set.
	SandboxIDKey = "agents.kruise.io/sandbox-id"
)
