package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SandboxClaimKind is the kind of a SandboxClaim.
const SandboxClaimKind = "SandboxClaim"

// SandboxClaim takes ready Sandboxes out of a SandboxSet. It acts once. Deleting it leaves those Sandboxes running.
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

	// spec says which Sandboxes to take.
	Spec SandboxClaimSpec `json:"spec"`
	// status says which Sandboxes the claim has taken.
	// +optional
	Status SandboxClaimStatus `json:"status,omitzero"`

	// Unreadable says which parts could not be decoded, and were left empty.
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

// SandboxClaimSpec says which Sandboxes to take.
type SandboxClaimSpec struct {
	// templateName is the name of a SandboxSet in the same namespace. Despite its name, it does not name a SandboxTemplate.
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

	// claimTimeout is how long the whole claim may take. The claim then completes, and keeps the Sandboxes that are ready.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s, 10m or 24h"
	// +optional
	ClaimTimeout *metav1.Duration `json:"claimTimeout,omitempty"`

	// waitReadyTimeout is how long a new or updated Sandbox may take to become ready, once it is placed.
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s, 10m or 24h"
	// +optional
	WaitReadyTimeout *metav1.Duration `json:"waitReadyTimeout,omitempty"`

	// ttlAfterCompleted is how long after its completion the claim is deleted. Its Sandboxes are not deleted. A negative value
	// keeps the claim for ever.
	// +kubebuilder:default="60m"
	// +kubebuilder:validation:XValidation:rule="duration(self) == duration(self)",message="must be a duration such as 90s, 10m or 24h"
	// +optional
	TTLAfterCompleted *metav1.Duration `json:"ttlAfterCompleted,omitempty"`

	// shutdownTime is set as the shutdownTime of each Sandbox.
	// +optional
	ShutdownTime *metav1.Time `json:"shutdownTime,omitempty"`

	// labels are added to each Sandbox. They are also added to its Pod, if the Sandbox's template is inline.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// annotations are added to each Sandbox. They are also added to its Pod, if the Sandbox's template is inline.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// inplaceUpdate changes the first container of each Sandbox. The claim waits until the change is applied.
	// +optional
	InplaceUpdate *InplaceUpdate `json:"inplaceUpdate,omitempty"`

	// createOnNoStock starts a new Sandbox, at a high priority, if the pool has no ready member.
	// +kubebuilder:default=true
	// +optional
	CreateOnNoStock *bool `json:"createOnNoStock,omitempty"`

	// reserveFailedSandbox keeps a Sandbox that did not become ready, so that its owner can inspect it. The owner must delete
	// it.
	// +optional
	ReserveFailedSandbox bool `json:"reserveFailedSandbox,omitempty"`

	// envVars are added to the environment of the commands that are run in each Sandbox, but not to that of its main process.
	// The SandboxSet must list agent-runtime in its runtimes. Otherwise the condition SpecApplied says that they have no effect.
	// +optional
	EnvVars map[string]string `json:"envVars,omitempty"`

	// dynamicVolumesMount has no effect, because it needs OpenKruise's agent runtime. The condition SpecApplied says so.
	// +listType=map
	// +listMapKey=mountPath
	// +optional
	DynamicVolumesMount []DynamicMount `json:"dynamicVolumesMount,omitempty"`

	// runtimes has no effect on a claim. Set it on the SandboxSet.
	// +listType=atomic
	// +optional
	Runtimes []Runtime `json:"runtimes,omitempty"`

	// skipInitRuntime keeps envVars from being applied.
	// +optional
	SkipInitRuntime bool `json:"skipInitRuntime,omitempty"`
}

// InplaceUpdate changes a running container.
type InplaceUpdate struct {
	// image replaces the container's image, which restarts the container.
	// +optional
	Image string `json:"image,omitempty"`
	// resources override the container's requests and limits of the same names. They must not change the Pod's QoS class.
	// +optional
	Resources InplaceResources `json:"resources,omitzero"`
}

// InplaceResources holds new requests and limits for a container.
type InplaceResources struct {
	// requests are the resource requests to set.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// limits are the resource limits to set.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// DynamicMount is a PersistentVolume for OpenKruise's agent runtime to mount.
type DynamicMount struct {
	// pvName names the PersistentVolume.
	PVName string `json:"pvName"`
	// mountPath is where the volume is mounted.
	MountPath string `json:"mountPath"`
	// mountID identifies the mount.
	// +optional
	MountID string `json:"mountID,omitempty"`
	// subPath is the part of the volume to mount.
	// +optional
	SubPath string `json:"subPath,omitempty"`
	// readOnly mounts the volume read-only.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
	// attributes are passed to the CSI driver.
	// +optional
	Attributes map[string]string `json:"attributes,omitempty"`
}

// SandboxClaimStatus says which Sandboxes a claim has taken.
type SandboxClaimStatus struct {
	// observedGeneration is the last generation that the hub has acted on.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// phase is Claiming or Completed. A claim that has timed out is Completed too, so check claimedReplicas.
	// +optional
	Phase ClaimPhase `json:"phase,omitempty"`
	// message says what the claim is waiting for, or how it completed.
	// +optional
	Message string `json:"message,omitempty"`
	// claimedReplicas is the number of Sandboxes that the claim has taken and that are ready for use.
	// +optional
	ClaimedReplicas int32 `json:"claimedReplicas"`
	// sandboxes lists the names of the Sandboxes that claimedReplicas counts. It is an addition by Seedbed.
	// +listType=atomic
	// +optional
	Sandboxes []string `json:"sandboxes,omitempty"`
	// failedReplicas is the number of Sandboxes that the claim gave up because they did not become ready. It is an addition by
	// Seedbed.
	// +optional
	FailedReplicas int32 `json:"failedReplicas,omitempty"`
	// claimStartTime is when the hub began to serve the claim. claimTimeout counts from this time.
	// +optional
	ClaimStartTime *metav1.Time `json:"claimStartTime,omitempty"`
	// completionTime is when the claim completed.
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

// Reasons of a SandboxClaim's conditions Completed and TimedOut that OpenKruise Agents uses too.
const (
	ConditionCompleted = "Completed"
	ConditionTimedOut  = "TimedOut"

	// ReasonAllReplicasClaimed means that the claim has all the Sandboxes that it asked for.
	ReasonAllReplicasClaimed = "AllReplicasClaimed"
	// ReasonTimeoutReached means that the claim's claimTimeout has passed. The message says what the claim was waiting for.
	ReasonTimeoutReached = "TimeoutReached"
	// ReasonClaimTimeoutReached means that the claim's claimTimeout has passed. It is the reason of the condition TimedOut.
	ReasonClaimTimeoutReached = "ClaimTimeoutReached"
	// ReasonSandboxSetNotFound means that the namespace has no SandboxSet with the name in spec.templateName.
	ReasonSandboxSetNotFound = "SandboxSetNotFound"
)

// Reasons of a SandboxClaim's condition UpToDate.
const (
	// ConditionUpToDate is an addition by Seedbed. It is present only while it is False.
	ConditionUpToDate = "UpToDate"
	// ReasonOutdated means that the claim got a Sandbox of an earlier template, or one that started with earlier data of a
	// ConfigMap or Secret. The message says what differs.
	ReasonOutdated = "Outdated"
)

// Reasons of a SandboxClaim's condition Completed that Seedbed adds.
const (
	// ReasonNoStock means that the pool has no ready member for the claim, which waits for one.
	ReasonNoStock = "NoStock"
	// ReasonSetupFailed means that at least two more Sandboxes than the claim asked for have failed to become ready, so the
	// claim has stopped trying.
	ReasonSetupFailed = "SetupFailed"
	// ReasonRestored means that the claim came from a backup, and does not act again.
	ReasonRestored = "Restored"
)

// The labels and annotations of a claimed Sandbox, shared with OpenKruise Agents.
const (
	// ClaimNameLabel names the claim.
	ClaimNameLabel = "agents.kruise.io/claim-name"
	// LockAnnotation means that a claim has taken the Sandbox. Its value does not matter.
	LockAnnotation = "agents.kruise.io/lock"
	// OwnerAnnotation is the claim's UID. It is also a label of an inline Pod template.
	OwnerAnnotation = "agents.kruise.io/owner"
	// ClaimTimeAnnotation is when the Sandbox was claimed, in RFC 3339.
	ClaimTimeAnnotation = "agents.kruise.io/claim-timestamp"
	// ClaimMetadataAnnotation lists, as JSON, the keys of the claim's labels and annotations.
	ClaimMetadataAnnotation = "agents.kruise.io/updated-metadata-in-claim"
	// ReservedFailedLabel is "true" on a Sandbox that reserveFailedSandbox has kept.
	ReservedFailedLabel = "agents.kruise.io/reserved-failed-sandbox"
	// SandboxIDKey is a label that a claim may not set.
	SandboxIDKey = "agents.kruise.io/sandbox-id"
)
