package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SandboxTemplateKind is the kind of a SandboxTemplate.
const SandboxTemplateKind = "SandboxTemplate"

// SandboxTemplate is a reusable description of a Sandbox, named by its templateRef.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=sbt
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
type SandboxTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what Sandboxes take from the template: each field that they do not set themselves.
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

	// persistentContents lists what should outlive a pause: ip, memory, filesystem.
	// +listType=atomic
	// +optional
	PersistentContents []string `json:"persistentContents,omitempty"`

	// runtimes names the sidecars to inject.
	// +listType=atomic
	// +optional
	Runtimes []Runtime `json:"runtimes,omitempty"`

	// pauseStrategy chooses how to pause.
	// +optional
	PauseStrategy *PauseStrategy `json:"pauseStrategy,omitempty"`
}
