package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// SandboxKind is the kind of a Sandbox.
const SandboxKind = "Sandbox"

// Sandbox is one Pod, with its volume claims, that can be paused and resumed.
// Applied to a Seedbed hub, it runs on one of the hub's Seeds.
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
// +kubebuilder:printcolumn:name=RecycledCount,type=integer,JSONPath=`.status.recycledCount`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`
type Sandbox struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the Sandbox that is wanted.
	Spec SandboxSpec `json:"spec"`
	// status is the Sandbox as its spoke last reported it.
	// +optional
	Status SandboxStatus `json:"status,omitzero"`

	// Unreadable says which parts could not be decoded, and were left empty. Never
	// send such a Sandbox back with Update: patch it.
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

// SandboxSpec is the Sandbox that is wanted.
//
// +kubebuilder:validation:XValidation:rule="has(self.template) != has(self.templateRef)",message="set exactly one of template and templateRef"
type SandboxSpec struct {
	// paused freezes the Pod's processes if persistentContents is set. Otherwise it
	// deletes the Pod, and a new one is made on the same Seed, with the same claims.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// persistentContents lists what should outlive a pause: ip, memory, filesystem.
	// Any of them keeps all three. Set it before the Pod is made.
	// +listType=atomic
	// +optional
	PersistentContents []string `json:"persistentContents,omitempty"`

	// shutdownTime is when the Sandbox is to be deleted, such as 2030-01-02T15:04:05Z.
	// +optional
	ShutdownTime *metav1.Time `json:"shutdownTime,omitempty"`

	// pauseTime is when the Sandbox pauses by itself. To resume it, clear or move this.
	// +optional
	PauseTime *metav1.Time `json:"pauseTime,omitempty"`

	// templateRef names a template in the same namespace. Set this or template.
	// It is read once: later edits of the template do not reach the Sandbox.
	// +optional
	TemplateRef *TemplateRef `json:"templateRef,omitempty"`

	Blueprint `json:",inline"`

	// runtimes names the sidecars to inject. Only Seeds that have them are chosen.
	// +listType=atomic
	// +optional
	Runtimes []Runtime `json:"runtimes,omitempty"`

	// upgradePolicy makes a change of template replace the Pod. It is passed on to
	// spokes that run OpenKruise's own controller.
	// +optional
	UpgradePolicy *UpgradePolicy `json:"upgradePolicy,omitempty"`

	// lifecycle holds commands to run around such a replacement. It is passed on likewise.
	// +optional
	Lifecycle *Lifecycle `json:"lifecycle,omitempty"`

	// pauseStrategy chooses how to pause. It is passed on likewise.
	// +optional
	PauseStrategy *PauseStrategy `json:"pauseStrategy,omitempty"`
}

// Blueprint describes a Pod and its claims. Both stay raw JSON because the API
// server checks nothing inside them, so they may not fit their Go types. Use
// NewBlueprint, PodTemplate and ClaimTemplates to convert.
type Blueprint struct {
	// template is a core/v1 PodTemplateSpec: the metadata and spec of the Pod. See
	// "kubectl explain podtemplate.template".
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Template *runtime.RawExtension `json:"template,omitempty"`

	// volumeClaimTemplates lists core/v1 PersistentVolumeClaims. Each gives a claim
	// named "<its name>-<sandbox name>", and a Pod volume of its own name for
	// containers to mount. The claims are deleted with the Sandbox.
	// +listType=atomic
	// +optional
	VolumeClaimTemplates []runtime.RawExtension `json:"volumeClaimTemplates,omitempty"`
}

// TemplateRef names a template in the Sandbox's namespace.
type TemplateRef struct {
	// name of the template.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// kind is PodTemplate or SandboxTemplate. With none, they are tried in that order.
	// +optional
	Kind *string `json:"kind,omitempty"`
	// apiVersion of that kind.
	// +optional
	APIVersion *string `json:"apiVersion,omitempty"`
}

// Runtime names a sidecar.
type Runtime struct {
	// name of the sidecar, such as agent-runtime or csi.
	Name string `json:"name"`
}

// UpgradePolicy says how a Pod is replaced.
type UpgradePolicy struct {
	// type is Recreate or CheckpointRestore.
	// +kubebuilder:validation:Enum=Recreate;CheckpointRestore
	// +optional
	Type string `json:"type,omitempty"`
}

// Lifecycle holds the commands run around a Pod's replacement.
type Lifecycle struct {
	// preUpgrade runs in the old Pod.
	// +optional
	PreUpgrade *UpgradeAction `json:"preUpgrade,omitempty"`
	// postUpgrade runs in the new Pod.
	// +optional
	PostUpgrade *UpgradeAction `json:"postUpgrade,omitempty"`
}

// UpgradeAction is one command with a time limit.
type UpgradeAction struct {
	// exec is the command.
	// +optional
	Exec *corev1.ExecAction `json:"exec,omitempty"`
	// timeoutSeconds is how long it may take.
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
	// hibernateStrategy refines Hibernate.
	// +optional
	HibernateStrategy *HibernateStrategy `json:"hibernateStrategy,omitempty"`
}

// HibernateStrategy refines the pause strategy Hibernate.
type HibernateStrategy struct {
	// type is the method, such as Snapshot.
	// +optional
	Type string `json:"type,omitempty"`
}
