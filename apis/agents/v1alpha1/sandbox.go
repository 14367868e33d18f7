package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// SandboxKind is the kind of a Sandbox.
const SandboxKind = "Sandbox"

// Sandbox is one Pod, with its PVCs, that can be paused and resumed. The hub runs it on one of its Seeds.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=sbx,path=sandboxes
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Seed,type=string,JSONPath=`.metadata.labels.seedbed\.dev/seed`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Claimed,type=string,JSONPath=`.metadata.labels.agents\.kruise\.io/sandbox-claimed`,priority=1
// +kubebuilder:printcolumn:name=shutdown_time,type=string,JSONPath=`.spec.shutdownTime`
// +kubebuilder:printcolumn:name=pause_time,type=string,JSONPath=`.spec.pauseTime`
// +kubebuilder:printcolumn:name=PausedBy,type=string,JSONPath=`.status.pausedBy`,priority=1
// +kubebuilder:printcolumn:name=RecycledCount,type=integer,JSONPath=`.status.recycledCount`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`
type Sandbox struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes the desired Sandbox.
	Spec SandboxSpec `json:"spec"`
	// status is the Sandbox as its spoke last reported it.
	// +optional
	Status SandboxStatus `json:"status,omitzero"`

	// Unreadable says which parts could not be decoded, and were left empty. Never write such a Sandbox with Update, which would
	// erase those parts. Use Patch.
	Unreadable Unreadable `json:"-"`
}

// SandboxList is a list of Sandboxes.
//
// +kubebuilder:object:root=true
type SandboxList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Sandbox `json:"items"`
}

// SandboxSpec describes the desired Sandbox.
//
// +kubebuilder:validation:XValidation:rule="has(self.template) != has(self.templateRef)",message="set exactly one of template and templateRef"
type SandboxSpec struct {
	// paused stops the Sandbox until it is set to false again. If persistentContents is set, the Pod's processes are frozen.
	// Otherwise the Pod is deleted, and resuming creates a new Pod on the same Seed, with the same PVCs.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// persistentContents lists what a pause must keep: ip, memory or filesystem. Any of them keeps all three. Set it before the
	// Pod is created.
	// +listType=atomic
	// +optional
	PersistentContents []string `json:"persistentContents,omitempty"`

	// shutdownTime is when the Sandbox is deleted, with its PVCs. An example is 2030-01-02T15:04:05Z.
	// +optional
	ShutdownTime *metav1.Time `json:"shutdownTime,omitempty"`

	// pauseTime is when the Sandbox pauses by itself. To resume the Sandbox, clear this field or set a later time.
	// +optional
	PauseTime *metav1.Time `json:"pauseTime,omitempty"`

	// probes lists commands that run in the Sandbox at an interval, and whose output is shown in conditions.
	// +listType=atomic
	// +optional
	Probes []Probe `json:"probes,omitempty"`

	// autoPausePolicy makes the Sandbox pause when a probe reports that it is idle, and resume on a request or at a time that a probe
	// has reported.
	// +optional
	AutoPausePolicy *AutoPausePolicy `json:"autoPausePolicy,omitempty"`

	// templateRef names a template in the same namespace. Set either this or template. The template is read once, so later edits
	// to it do not change the Sandbox.
	// +optional
	TemplateRef *TemplateRef `json:"templateRef,omitempty"`

	Blueprint `json:",inline"`

	// runtimes names the sidecars to inject. The Sandbox is placed only on a Seed that has all of them.
	// +listType=atomic
	// +optional
	Runtimes []Runtime `json:"runtimes,omitempty"`

	// upgradePolicy, with the type Recreate, makes any change of the template replace the Pod. The PVCs are kept. Without it, the
	// Pod is updated in place, which works only for its images, resources, labels and annotations.
	// +optional
	UpgradePolicy *UpgradePolicy `json:"upgradePolicy,omitempty"`

	// lifecycle holds the commands to run before and after upgradePolicy replaces the Pod. They run in the template's first
	// container.
	// +optional
	Lifecycle *Lifecycle `json:"lifecycle,omitempty"`

	// pauseStrategy chooses how to pause. Only a spoke that runs OpenKruise's own controller acts on it.
	// +optional
	PauseStrategy *PauseStrategy `json:"pauseStrategy,omitempty"`
}

// Blueprint describes a Pod and its PVCs. Both are kept as raw JSON: the API server checks nothing inside them, so they may
// not fit their Go types. Use NewBlueprint, PodTemplate and ClaimTemplates to convert.
type Blueprint struct {
	// template is a core/v1 PodTemplateSpec: the metadata and spec of the Pod. See
	// "kubectl explain podtemplate.template".
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Template *runtime.RawExtension `json:"template,omitempty"`

	// volumeClaimTemplates lists core/v1 PersistentVolumeClaims. For each, the Sandbox gets a PVC named TEMPLATE-SANDBOX, and
	// its Pod gets a volume with the template's name, for containers to mount. The PVCs are deleted with the Sandbox.
	// +listType=atomic
	// +optional
	VolumeClaimTemplates []runtime.RawExtension `json:"volumeClaimTemplates,omitempty"`
}

// TemplateRef names a template in the Sandbox's namespace.
type TemplateRef struct {
	// name is the name of the template.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// kind is PodTemplate or SandboxTemplate. If it is unset, the two are tried in that order.
	// +optional
	Kind *string `json:"kind,omitempty"`
	// apiVersion is the API version of the template's kind.
	// +optional
	APIVersion *string `json:"apiVersion,omitempty"`
}

// Runtime names a sidecar.
type Runtime struct {
	// name is the name of the sidecar, such as agent-runtime or csi.
	Name string `json:"name"`
}

// HasAgent reports whether the runtimes include agent-runtime.
func HasAgent(runtimes []Runtime) bool { return slices.Contains(runtimes, Runtime{Name: RuntimeAgent}) }

// UpgradePolicy says how a Pod is replaced.
type UpgradePolicy struct {
	// type is Recreate or CheckpointRestore. Only a spoke that runs OpenKruise's own controller acts on CheckpointRestore.
	// +kubebuilder:validation:Enum=Recreate;CheckpointRestore
	// +optional
	Type string `json:"type,omitempty"`
}

// UpgradeRecreate is the type of UpgradePolicy that Seedbed's own runtime supports.
const UpgradeRecreate = "Recreate"

// Lifecycle holds the commands that run before and after a Pod is replaced.
type Lifecycle struct {
	// preUpgrade runs in the old Pod. If it fails, the old Pod is kept.
	// +optional
	PreUpgrade *UpgradeAction `json:"preUpgrade,omitempty"`
	// postUpgrade runs in the new Pod, once that is ready. The Sandbox is ready only after it has succeeded.
	// +optional
	PostUpgrade *UpgradeAction `json:"postUpgrade,omitempty"`
}

// UpgradeAction is one command with a time limit.
type UpgradeAction struct {
	// exec is the command to run.
	// +optional
	Exec *corev1.ExecAction `json:"exec,omitempty"`
	// timeoutSeconds is how long the command may take.
	// +kubebuilder:default=60
	// +optional
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
}

// PauseStrategy chooses how to pause.
type PauseStrategy struct {
	// type is Stop or Hibernate.
	// +kubebuilder:validation:Enum=Stop;Hibernate
	// +optional
	Type string `json:"type,omitempty"`
	// hibernateStrategy has the settings for the type Hibernate.
	// +optional
	HibernateStrategy *HibernateStrategy `json:"hibernateStrategy,omitempty"`
}

// HibernateStrategy has the settings for the pause strategy Hibernate.
type HibernateStrategy struct {
	// type is the method of hibernation, such as Snapshot.
	// +optional
	Type string `json:"type,omitempty"`
}
