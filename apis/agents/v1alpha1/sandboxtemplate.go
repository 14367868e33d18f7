package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SandboxTemplateKind is the kind of a SandboxTemplate.
const SandboxTemplateKind = "SandboxTemplate"

// SandboxTemplate is a reusable description of a Sandbox. A Sandbox or a SandboxSet names it in spec.templateRef.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=sbt
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
type SandboxTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec has the fields that a Sandbox inherits, unless the Sandbox sets them itself.
	Spec SandboxTemplateSpec `json:"spec"`
}

// SandboxTemplateList is a list of SandboxTemplates.
//
// +kubebuilder:object:root=true
type SandboxTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SandboxTemplate `json:"items"`
}

// SandboxTemplateSpec is what Sandboxes take from a template.
type SandboxTemplateSpec struct {
	Blueprint `json:",inline"`

	// persistentContents lists what a pause must keep: ip, memory or filesystem. Any of them keeps all three.
	// +listType=atomic
	// +optional
	PersistentContents []string `json:"persistentContents,omitempty"`

	// runtimes names the sidecars to inject.
	// +listType=atomic
	// +optional
	Runtimes []Runtime `json:"runtimes,omitempty"`

	// pauseStrategy chooses how to pause. Only a spoke that runs OpenKruise's own controller acts on it.
	// +optional
	PauseStrategy *PauseStrategy `json:"pauseStrategy,omitempty"`
}
