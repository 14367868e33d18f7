package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/apis/internal/wire"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Kind is the kind of an Erda.
const Kind = "Erda"

// Erda is a set of applications and jobs. Applied to a Seedbed hub, it runs whole on one of the hub's Seeds.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=erdas
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/part-of=seedbed"
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Seed,type=string,JSONPath=`.metadata.labels.seedbed\.dev/seed`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`
type Erda struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what is wanted.
	// +optional
	Spec Spec `json:"spec"`
	// status is what the spoke last reported.
	// +optional
	Status Status `json:"status,omitzero"`

	Unreadable seedbed.Unreadable `json:"-"`
}

// UnmarshalJSON does not fail on a malformed spec or status, but notes it in Unreadable.
func (e *Erda) UnmarshalJSON(data []byte) error {
	p, err := wire.Decode[Spec, Status](data)
	*e = Erda{p.TypeMeta, p.ObjectMeta, p.Spec, p.Status, seedbed.Unreadable{Spec: p.SpecError, Status: p.StatusError}}
	return err
}

// ErdaList is a list of Erdas.
//
// +kubebuilder:object:root=true
type ErdaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Erda `json:"items"`
}

// Spec is what an Erda is to run.
type Spec struct {
	// applications are groups of components.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Applications []Application `json:"applications,omitempty"`

	// jobs run once each, before or after the components.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Jobs []Job `json:"jobs,omitempty"`
}

// Metadata names and marks an application, a component or a job.
type Metadata struct {
	// name is a DNS label. A component's is also that of its objects, so it must be unique in the namespace.
	Name string `json:"name"`
	// labels go on the objects and their Pods. A component's win over its application's.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// annotations go on the object that runs the Pods. Five under erda.erda.cloud/ steer what is made.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Environment is a container's variables.
type Environment struct {
	// envs are variables. A component's win over its application's, and one named _X_ overrides X.
	// +listType=atomic
	// +optional
	Envs []corev1.EnvVar `json:"envs,omitempty"`
	// envFrom takes variables from ConfigMaps and Secrets, the application's first.
	// +listType=atomic
	// +optional
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
}

// Application is a group of components, which inherit its labels, annotations and environment.
type Application struct {
	Metadata    `json:",inline"`
	Environment `json:",inline"`

	// components each run one container.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Components []Component `json:"components,omitempty"`
}

// Job runs one container to its end.
type Job struct {
	Metadata  `json:",inline"`
	Container `json:",inline"`

	// type is PreJob, which completes before any component is touched, or PostJob, which
	// starts once all are ready. A job that has completed never runs again under its name.
	// +kubebuilder:validation:Enum=PreJob;PostJob
	Type string `json:"type"`

	// retries is how often it may fail. The default is 6.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Retries *int32 `json:"retries,omitempty"`

	// envs are its variables.
	// +listType=atomic
	// +optional
	Envs []corev1.EnvVar `json:"envs,omitempty"`
}

// The values of Job.Type.
const (
	PreJob  = "PreJob"
	PostJob = "PostJob"
)

// Status is what the spoke last reported of an Erda.
type Status struct {
	seedbed.ApplicationStatus `json:",inline"`

	// applications has the status of each, and of its components.
	// +listType=atomic
	// +optional
	Applications []ApplicationStatus `json:"applications,omitempty"`

	// jobs maps each job's name to UnKnown, Running, Completed or Failed.
	// +optional
	Jobs map[string]seedbed.State `json:"jobs,omitempty"`
}

// ApplicationStatus is that of one application.
type ApplicationStatus struct {
	Name string `json:"name"`
	// status is Ready if all its components are, Unready if one is, and else Deploying.
	Status seedbed.State `json:"status"`
	// +listType=atomic
	Components []ComponentStatus `json:"components"`
}

// ComponentStatus is that of one component.
type ComponentStatus struct {
	Name string `json:"name"`
	// status is UnKnown until it is made, Deploying, Ready, or Unready if it was ready and no longer is.
	Status seedbed.State `json:"status"`
}
