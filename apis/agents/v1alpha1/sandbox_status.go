package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SandboxStatus is a Sandbox as its spoke last reported it.
type SandboxStatus struct {
	// observedGeneration is the last generation that the spoke has acted on.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is Pending, Running, Paused, Resuming, Succeeded, Failed or Terminating.
	// Succeeded and Failed are final. Other runtimes may report more.
	// +optional
	Phase SandboxPhase `json:"phase,omitempty"`

	// message says why the Sandbox waits, or how it ended.
	// +optional
	Message string `json:"message,omitempty"`

	// conditions holds Ready, SandboxPaused, SandboxResumed and InplaceUpdate from the
	// spoke and, on the hub, Placed and Dispatched. A Sandbox is usable when it is
	// Running and Ready is True.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// podInfo describes the Pod.
	// +optional
	PodInfo PodInfo `json:"podInfo,omitzero"`

	// nodeName is the spoke's node that runs the Pod.
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// sandboxIp is the Pod's address within the spoke.
	// +optional
	SandboxIP string `json:"sandboxIp,omitempty"`

	// updateRevision is a hash of the wanted Pod template.
	// +optional
	UpdateRevision string `json:"updateRevision,omitempty"`

	// recycledCount is how often OpenKruise's controller returned the Sandbox to a pool.
	// +optional
	RecycledCount int32 `json:"recycledCount,omitempty"`

	// volumeClaims maps the name of each claim that the Sandbox has on its spoke to its UID there.
	// Only Seedbed's own runtime reports it.
	// +mapType=atomic
	// +optional
	VolumeClaims map[string]types.UID `json:"volumeClaims,omitempty"`

	// interruptions is how often the Sandbox was paused unasked on its Seed, as by an eviction.
	// +optional
	Interruptions int32 `json:"interruptions,omitempty"`
}

// PodInfo describes a Sandbox's Pod.
type PodInfo struct {
	// annotations of the Pod, if the runtime reports them.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// labels of the Pod, if the runtime reports them.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// nodeName is the node that runs the Pod.
	// +optional
	NodeName string `json:"nodeName,omitempty"`
	// podIP is the Pod's address.
	// +optional
	PodIP string `json:"podIP,omitempty"`
	// podUID changes whenever the Pod is made anew.
	// +optional
	PodUID types.UID `json:"podUID,omitempty"`
}

// SandboxPhase is a stage in a Sandbox's life. The set is open.
type SandboxPhase string

// The phases that Seedbed's own runtime reports.
const (
	SandboxPending     SandboxPhase = "Pending"
	SandboxRunning     SandboxPhase = "Running"
	SandboxPaused      SandboxPhase = "Paused"
	SandboxResuming    SandboxPhase = "Resuming"
	SandboxSucceeded   SandboxPhase = "Succeeded"
	SandboxFailed      SandboxPhase = "Failed"
	SandboxTerminating SandboxPhase = "Terminating"
)

// Final reports whether a Sandbox in this phase will never run again.
func (p SandboxPhase) Final() bool {
	return p == SandboxSucceeded || p == SandboxFailed
}

// The conditions of a Sandbox.
const (
	ConditionReady         = "Ready"
	ConditionPaused        = "SandboxPaused"
	ConditionResumed       = "SandboxResumed"
	ConditionInplaceUpdate = "InplaceUpdate"
	// ConditionSpecApplied is Seedbed's own. It is present, and False, while the
	// spec has fields that the runtime does not act on.
	ConditionSpecApplied = "SpecApplied"
	// ConditionInterrupted is Seedbed's own. It is present, and True, from the time
	// that the Sandbox is paused unasked until it is resumed.
	ConditionInterrupted = "Interrupted"
	// ConditionDataKept is Seedbed's own. It is present, and True, while the Sandbox has a claim whose template has left the spec.
	ConditionDataKept = "DataKept"
)

// Reasons shared with OpenKruise Agents.
const (
	ReasonPodReady             = "PodReady"
	ReasonStartContainerFailed = "StartContainerFailed"
	ReasonPodCreateFailed      = "PodCreateFailed"
	ReasonInplaceUpdating      = "InplaceUpdating"
	ReasonSetPause             = "SetPause"
	ReasonDeletePod            = "DeletePod"
	ReasonCreatePod            = "CreatePod"
	ReasonResumePod            = "ResumePod"
	ReasonSucceeded            = "Succeeded"
	ReasonFailed               = "Failed"
)

// Reasons that Seedbed's runtime adds.
const (
	ReasonPodPending    = "PodPending"
	ReasonUnschedulable = "Unschedulable"
	ReasonPaused        = "Paused"
	ReasonPodLost       = "PodLost"
	ReasonTerminating   = "Terminating"
	ReasonNotSupported  = "NotSupported"
	ReasonExpired       = "Expired"
	ReasonPodRefused    = "PodRefused"
	ReasonCopyLost      = "CopyLost"
	ReasonClaimsUnused  = "ClaimsUnused"
)

// The values of persistentContents.
const (
	PersistIP         = "ip"
	PersistMemory     = "memory"
	PersistFilesystem = "filesystem"
)

// The runtimes that the two inject annotations stand for.
const (
	RuntimeAgent = "agent-runtime"
	RuntimeCSI   = "csi"
)

// Labels, annotations and finalizers shared with OpenKruise Agents.
const (
	// CreatedByLabel is on every Sandbox's Pod, as label and annotation, with the value CreatedBySandbox.
	CreatedByLabel   = "agents.kruise.io/created-by"
	CreatedBySandbox = "sandbox"
	// PodTemplateHashLabel on a Pod is the updateRevision that it was made from.
	PodTemplateHashLabel = "pod-template-hash"
	// SandboxFinalizer holds a Sandbox on its spoke until its Pod is gone.
	SandboxFinalizer = "agents.kruise.io/sandbox"

	// PriorityAnnotation is a decimal integer. Bigger is more urgent.
	PriorityAnnotation = "agents.kruise.io/sandbox-priority"
	// InjectCSIPluginAnnotation, set to "true", asks for the runtime "csi".
	InjectCSIPluginAnnotation = "agents.kruise.io/inject-csi-plugin"
	// InjectAgentRuntimeAnnotation, set to "true", asks for the runtime "agent-runtime".
	InjectAgentRuntimeAnnotation = "agents.kruise.io/inject-agent-runtime"
	// InternetAccessLabel, set to "false", asks that the Sandbox cannot reach the internet. Seedbed refuses that.
	InternetAccessLabel = "agents.kruise.io/allow-internet-access"
	// ReservePausedAnnotation is a duration. When pauseTime pauses the Sandbox, its shutdownTime moves to that long afterwards.
	ReservePausedAnnotation = "agents.kruise.io/reserve-paused-sandbox-duration"
	// GuardHashAnnotation is written by a spoke's runtime, and covers what cannot change in place.
	GuardHashAnnotation = "sandbox.agents.kruise.io/hash-without-image-resources"
)
