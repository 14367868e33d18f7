package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SandboxStatus is a Sandbox as its spoke last reported it.
type SandboxStatus struct {
	// observedGeneration is the latest generation of the spec that the spoke has acted on.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is Pending, Running, Paused, Resuming, Upgrading, Succeeded, Failed or Terminating. Succeeded and Failed are final. An
	// external runtime may report other phases.
	// +optional
	Phase SandboxPhase `json:"phase,omitempty"`

	// message says what the Sandbox is waiting for, or how it finished.
	// +optional
	Message string `json:"message,omitempty"`

	// conditions holds Ready, SandboxPaused, SandboxResumed, InplaceUpdate and Upgrading from the spoke. The hub adds Placed
	// and Dispatched. A Sandbox is usable when its phase is Running and Ready is True.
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

	// updateRevision is a hash of the desired Pod template.
	// +optional
	UpdateRevision string `json:"updateRevision,omitempty"`

	// recycledCount is how often OpenKruise's controller has returned the Sandbox to a pool.
	// +optional
	RecycledCount int32 `json:"recycledCount,omitempty"`

	// volumeClaims maps the name of each of the Sandbox's PVCs on its spoke to the PVC's UID. Only Seedbed's own runtime reports
	// it.
	// +mapType=atomic
	// +optional
	VolumeClaims map[string]types.UID `json:"volumeClaims,omitempty"`

	// interruptions is how often the Sandbox was paused on its Seed although nobody asked, for example by an eviction.
	// +optional
	Interruptions int32 `json:"interruptions,omitempty"`

	// pausedBy says who or what has paused the Sandbox: Owner for spec.paused, PauseTime, IdleTimeout, ProbedIdle or Interruption. It
	// is set while the phase is Paused. Only Seedbed's own runtime reports it.
	// +optional
	PausedBy PauseCause `json:"pausedBy,omitempty"`

	// sleep records the pauses that the spoke has begun because the Sandbox was idle.
	// +optional
	Sleep SleepStatus `json:"sleep,omitzero"`

	// schedules lists the next pause and the next wake that autoPausePolicy has planned.
	// +listType=atomic
	// +optional
	Schedules []Schedule `json:"schedules,omitempty"`

	// network is the Sandbox's network rule, once that is in force.
	// +optional
	Network NetworkStatus `json:"network,omitzero"`

	// upgrade is what Seedbed's own runtime must remember of an upgrade that has not finished. Only the copy on the spoke has it.
	// +optional
	Upgrade UpgradeStatus `json:"upgrade,omitzero"`
}

// UpgradeStatus is the state of an unfinished upgrade, beyond the step that the condition Upgrading names.
type UpgradeStatus struct {
	// replacedPodUID is the UID of the Pod that is being deleted, so that its deletion is not taken for a loss.
	// +optional
	ReplacedPodUID types.UID `json:"replacedPodUID,omitempty"`

	// failedRevision is a hash of the template and the hooks with which a hook has failed. The hook runs again once they change.
	// +optional
	FailedRevision string `json:"failedRevision,omitempty"`

	// withoutHooks means that the old Pod's container had not started, so that postUpgrade has nothing to restore.
	// +optional
	WithoutHooks bool `json:"withoutHooks,omitempty"`

	// withoutPreUpgrade means that the old Pod's container was not running, so that preUpgrade was left out.
	// +optional
	WithoutPreUpgrade bool `json:"withoutPreUpgrade,omitempty"`
}

// PodInfo describes a Sandbox's Pod.
type PodInfo struct {
	// annotations are the Pod's annotations, if the runtime reports them.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// labels are the Pod's labels, if the runtime reports them.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// nodeName is the node that runs the Pod.
	// +optional
	NodeName string `json:"nodeName,omitempty"`
	// podIP is the Pod's address.
	// +optional
	PodIP string `json:"podIP,omitempty"`
	// podUID is the Pod's UID. It changes whenever the Pod is replaced.
	// +optional
	PodUID types.UID `json:"podUID,omitempty"`
}

// SandboxPhase is a stage in a Sandbox's life. An external runtime may report other values than those below.
type SandboxPhase string

// The phases that Seedbed's own runtime reports.
const (
	SandboxPending     SandboxPhase = "Pending"
	SandboxRunning     SandboxPhase = "Running"
	SandboxPaused      SandboxPhase = "Paused"
	SandboxResuming    SandboxPhase = "Resuming"
	SandboxUpgrading   SandboxPhase = "Upgrading"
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
	// ConditionUpgrading is False while upgradePolicy replaces the Pod, and its reason names the step. It is True afterwards.
	ConditionUpgrading = "Upgrading"
	// ConditionResizePending is an addition by Seedbed. It is present, and True, while the Pod's node has no room for a resize.
	ConditionResizePending = "PodResizePending"
	// ConditionResized is an addition by Seedbed. It is present, and False, on a claim whose resize was infeasible, and on the
	// Sandbox that the claim got at its old size.
	ConditionResized = "Resized"
	// ConditionSpecApplied is an addition by Seedbed. It is present, and False, while the spec has fields that the runtime does
	// not act on.
	ConditionSpecApplied = "SpecApplied"
	// ConditionInterrupted is an addition by Seedbed. It is present, and True, from the time that the Sandbox is paused although
	// nobody asked, until it is resumed.
	ConditionInterrupted = "Interrupted"
	// ConditionDataKept is an addition by Seedbed. It is present, and True, while the Sandbox keeps a PVC whose template was
	// removed from the spec.
	ConditionDataKept = "DataKept"
)

// Reasons of a Sandbox's conditions that OpenKruise Agents uses too.
const (
	// ReasonPodReady means that the condition Ready repeats the readiness of the Sandbox's Pod. If it is False, the message has
	// the kubelet's cause.
	ReasonPodReady = "PodReady"
	// ReasonStartContainerFailed means that a container cannot start, for example because its image cannot be pulled. The
	// message has the kubelet's cause.
	ReasonStartContainerFailed = "StartContainerFailed"
	// ReasonPodCreateFailed means that the spoke cannot create the Pod or one of its PVCs. The message has the cause, such as a
	// ResourceQuota.
	ReasonPodCreateFailed = "PodCreateFailed"
	// ReasonInplaceUpdating means that a change of the template is being applied to the running Pod.
	ReasonInplaceUpdating = "InplaceUpdating"
	// ReasonSetPause means that the Sandbox is paused by freezing its Pod. While SandboxPaused is False, the message says what
	// the freeze waits for.
	ReasonSetPause = "SetPause"
	// ReasonDeletePod means that the Sandbox is paused by deleting its Pod. While SandboxPaused is False, the Pod is still
	// stopping.
	ReasonDeletePod = "DeletePod"
	// ReasonCreatePod means that the Sandbox resumes with a new Pod. While SandboxResumed is False, that Pod is still starting.
	ReasonCreatePod = "CreatePod"
	// ReasonResumePod means that the Sandbox resumes by thawing its frozen Pod.
	ReasonResumePod = "ResumePod"
	// ReasonSucceeded means that the Sandbox's containers have exited with 0. On InplaceUpdate and Upgrading, it means that
	// the change is applied.
	ReasonSucceeded = "Succeeded"
	// ReasonFailed means that the Sandbox has failed, and never runs again. On InplaceUpdate, it means that the change cannot be
	// applied to the running Pod.
	ReasonFailed = "Failed"
	// ReasonUpgrading means that the Sandbox is not ready because upgradePolicy is replacing its Pod.
	ReasonUpgrading = "Upgrading"
	// ReasonPreUpgrade means that the hook preUpgrade is running in the old Pod.
	ReasonPreUpgrade = "PreUpgrade"
	// ReasonPreUpgradeFailed means that the hook preUpgrade has failed, or the spoke would refuse the new Pod. The old Pod
	// still runs. Correct the template or the hook, or undo the change.
	ReasonPreUpgradeFailed = "PreUpgradeFailed"
	// ReasonUpgradePod means that the old Pod is stopping, or the new Pod is starting.
	ReasonUpgradePod = "UpgradePod"
	// ReasonUpgradePodFailed means that the new Pod cannot be created or does not start. The PVCs are kept, and the upgrade
	// continues with a corrected template.
	ReasonUpgradePodFailed = "UpgradePodFailed"
	// ReasonPostUpgrade means that the hook postUpgrade is running in the new Pod.
	ReasonPostUpgrade = "PostUpgrade"
	// ReasonPostUpgradeFailed means that the hook postUpgrade has failed. The new Pod runs. Correct the hook or the template, or
	// remove the hook.
	ReasonPostUpgradeFailed = "PostUpgradeFailed"
)

// Reasons of a Sandbox's conditions that Seedbed adds.
const (
	// ReasonPodPending means that the Pod is starting. A cause that is only in an Event, such as a failed mount, shows in the
	// message after 5 s.
	ReasonPodPending = "PodPending"
	// ReasonUnschedulable means that the spoke's scheduler finds no node for the Pod. The message is the scheduler's.
	ReasonUnschedulable = "Unschedulable"
	// ReasonSchedulingGated means that a queue or another controller on the spoke holds the Pod back. The workload stays on its
	// Seed meanwhile.
	ReasonSchedulingGated = "SchedulingGated"
	// ReasonDeferred means that the Pod's node is too full for a resize now. The kubelet keeps trying.
	ReasonDeferred = "Deferred"
	// ReasonInfeasible means that a resize cannot be done. The message says why.
	ReasonInfeasible = "Infeasible"
	// ReasonPaused means that the Sandbox is not ready because it is paused.
	ReasonPaused = "Paused"
	// ReasonPodLost means that the Pod was evicted or deleted, or its node stopped it. A Sandbox with PVCs is paused, and
	// any other fails.
	ReasonPodLost = "PodLost"
	// ReasonTerminating means that the Sandbox's Pod is being deleted.
	ReasonTerminating = "Terminating"
	// ReasonNotSupported means that the object has fields or annotations that are accepted and have no effect. The message names
	// them.
	ReasonNotSupported = "NotSupported"
	// ReasonExpired means that the Sandbox's shutdownTime has passed on its spoke.
	ReasonExpired = "Expired"
	// ReasonPodRefused means that the node did not admit the Pod, or evicted it before any container was created, so nothing has
	// run. The seedlet creates another Pod, after a delay that doubles from 1 s to 1 minute. A resume goes back to Paused
	// instead.
	ReasonPodRefused = "PodRefused"
	// ReasonCopyLost means that the Sandbox's copy was deleted on its spoke, and the Sandbox has come back paused, with its
	// PVCs.
	ReasonCopyLost = "CopyLost"
	// ReasonClaimsUnused means that the Sandbox keeps a PVC whose template was removed from the spec. It is deleted with the
	// Sandbox.
	ReasonClaimsUnused = "ClaimsUnused"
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
	// PodTemplateHashLabel on a Pod is the updateRevision of the template that was last applied to it.
	PodTemplateHashLabel = "pod-template-hash"
	// SandboxFinalizer keeps a Sandbox on its spoke until its Pod is gone.
	SandboxFinalizer = "agents.kruise.io/sandbox"

	// PriorityAnnotation is a decimal integer. A workload with a higher value is placed first.
	PriorityAnnotation = "agents.kruise.io/sandbox-priority"
	// InjectCSIPluginAnnotation, set to "true", asks for the runtime "csi".
	InjectCSIPluginAnnotation = "agents.kruise.io/inject-csi-plugin"
	// InjectAgentRuntimeAnnotation, set to "true", asks for the runtime "agent-runtime".
	InjectAgentRuntimeAnnotation = "agents.kruise.io/inject-agent-runtime"
	// InternetAccessLabel, set to "false", means the same as the annotation seedbed.dev/egress with the value "none".
	InternetAccessLabel = "agents.kruise.io/allow-internet-access"
	// ReservePausedAnnotation is a duration. When pauseTime pauses the Sandbox, its shutdownTime moves to that long after the
	// pause.
	ReservePausedAnnotation = "agents.kruise.io/reserve-paused-sandbox-duration"
	// GuardHashAnnotation is written by a spoke's runtime. It is a hash of the parts of the template that cannot change in
	// place.
	GuardHashAnnotation = "sandbox.agents.kruise.io/hash-without-image-resources"
)
