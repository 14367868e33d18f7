package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/apis/internal/wire"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Kind is the kind of an Erda.
const Kind = "Erda"

// Erda is a set of applications and jobs. The hub runs all of them together, in one datacenter of one Seed.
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

	// spec describes the desired applications and jobs.
	// +optional
	Spec Spec `json:"spec"`
	// status is what the spoke last reported.
	// +optional
	Status Status `json:"status,omitzero"`

	Unreadable seedbed.Unreadable `json:"-"`
}

// UnmarshalJSON does not fail on a malformed spec or status. It records the error in Unreadable.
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

// Spec describes the desired applications and jobs of an Erda.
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

// Metadata is the name, the labels and the annotations of an application, a component or a job.
type Metadata struct {
	// name must be a DNS label. The objects of a component are named after it, so no two components in a namespace may share a name.
	Name string `json:"name"`
	// labels are put on the rendered objects and their Pods. A component's labels win over those of its application.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// annotations are put on the object that runs the Pods. Five annotations with the prefix erda.erda.cloud/ change what is
	// rendered.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Environment is a container's environment variables.
type Environment struct {
	// envs are environment variables. A component's variables win over those of its application. A variable named _X_ overrides
	// the variable X.
	// +listType=atomic
	// +optional
	Envs []corev1.EnvVar `json:"envs,omitempty"`
	// envFrom takes environment variables from ConfigMaps and Secrets. The application's sources come before the component's.
	// +listType=atomic
	// +optional
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
}

// Application is a group of components, which inherit its labels, annotations and environment.
type Application struct {
	Metadata    `json:",inline"`
	Environment `json:",inline"`

	// components lists the application's components. Each runs one container.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Components []Component `json:"components,omitempty"`
}

// Job runs one container to completion.
type Job struct {
	Metadata  `json:",inline"`
	Container `json:",inline"`

	// type is PreJob or PostJob. A PreJob completes before any component is created or changed. A PostJob starts once all
	// components are ready. A job that has completed does not run again under the same name.
	// +kubebuilder:validation:Enum=PreJob;PostJob
	Type string `json:"type"`

	// retries is how often the job may fail. The default is 6.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Retries *int32 `json:"retries,omitempty"`

	// envs are the job's environment variables.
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

	// applications has the status of each application, and of its components.
	// +listType=atomic
	// +optional
	Applications []ApplicationStatus `json:"applications,omitempty"`

	// jobs maps each job's name to UnKnown, Running, Completed or Failed.
	// +optional
	Jobs map[string]seedbed.State `json:"jobs,omitempty"`
}

// ApplicationStatus is the status of one application.
type ApplicationStatus struct {
	// name is the name of the application.
	Name string `json:"name"`
	// status is Ready if all components are Ready, Unready if any is Unready, and Deploying otherwise.
	Status seedbed.State `json:"status"`
	// components has the status of each of the application's components.
	// +listType=atomic
	Components []ComponentStatus `json:"components"`
}

// ComponentStatus is the status of one component.
type ComponentStatus struct {
	// name is the name of the component.
	Name string `json:"name"`
	// status is UnKnown until the component is created, then Deploying and Ready. It is Unready if the component was ready and
	// no longer is.
	Status seedbed.State `json:"status"`
}
