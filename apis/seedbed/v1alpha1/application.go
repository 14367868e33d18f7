package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ApplicationStatus is what an Erda and a PodSpecApp have in common.
type ApplicationStatus struct {
	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is Initialization while pre jobs run, Deploying, Ready, or Failed if a job has
	// failed. A PodSpecApp that was ready and no longer is, is Unready. The hub adds
	// Pending and Terminating. None is final.
	// +optional
	Phase string `json:"phase,omitempty"`

	// message says what is being waited for.
	// +optional
	Message string `json:"message,omitempty"`

	// conditions holds Ready, RolledOut and Started, and on the hub Placed and Dispatched.
	// SpecApplied is present while a field has no effect, and DataKept while a claim has no user.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// volumeClaims maps the name of each claim that the application has on its spoke to its UID there.
	// +mapType=atomic
	// +optional
	VolumeClaims map[string]types.UID `json:"volumeClaims,omitempty"`

	// objects is the seedlet's record of what it has made. Only the copy on the spoke has it.
	// +listType=atomic
	// +optional
	Objects []AppliedObject `json:"objects,omitempty"`
}

// AppliedObject is one object of an application.
type AppliedObject struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`

	// namespace is empty for an object of the whole cluster.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// digest stands for what was last applied. It is empty while the object is only about to be made.
	// +optional
	Digest string `json:"digest,omitempty"`

	// version tells whether someone has changed the object since.
	// +optional
	Version string `json:"version,omitempty"`

	// state is that of an object that runs Pods.
	// +optional
	State State `json:"state,omitempty"`
}

// State is how far an object that runs Pods has come.
type State string

// The states. Those of a Job are Running, Completed and Failed. Erda spells UnKnown so.
const (
	StateUnknown   State = "UnKnown"
	StateDeploying State = "Deploying"
	StateReady     State = "Ready"
	StateUnready   State = "Unready"
	StateRunning   State = "Running"
	StateCompleted State = "Completed"
	StateFailed    State = "Failed"
)

// The phases that a spoke gives an application. Each is also a reason of Ready.
const (
	PhaseInitialization = "Initialization"
	PhaseDeploying      = "Deploying"
	PhaseReady          = "Ready"
	PhaseUnready        = "Unready"
	PhaseFailed         = "Failed"
)

// An application's own conditions, beside WorkloadReady.
const (
	// ApplicationRolledOut says whether every object is as the spec has it, and nothing of an earlier spec runs.
	ApplicationRolledOut = "RolledOut"
	// ApplicationStarted is present, and True, since a Pod first had a node.
	ApplicationStarted = "Started"
	// ApplicationSpecApplied is present, and False, while the spec has fields that have no effect.
	ApplicationSpecApplied = "SpecApplied"
	// ApplicationDataKept is present, and True, while a claim outlives its use.
	ApplicationDataKept = "DataKept"
)

// Reasons of those, beside the phases, ReasonInvalidSpec, ReasonNameTaken, ReasonSpokeRefused and ReasonReferenceMissing.
const (
	ReasonComplete        = "Complete"
	ReasonNotTrusted      = "NotTrusted"
	ReasonPodCreateFailed = "PodCreateFailed"
	ReasonNotSupported    = "NotSupported"
	ReasonClaimsUnused    = "ClaimsUnused"
)

const (
	// DeleteClaimsAnnotation on an application lists, with commas, unused claims that are to be deleted.
	DeleteClaimsAnnotation = "seedbed.dev/delete-claims"
	// SuppliedAnnotation on an application's copy changes when the hub has changed something that it refers to.
	SuppliedAnnotation = "seedbed.dev/supplied"
	// ConfigurationAnnotation on an application's Pods is a digest of their configuration.
	ConfigurationAnnotation = "seedbed.dev/configuration"
	// MadeForAnnotation is on what outlives an application, and holds that application's namespace and name.
	MadeForAnnotation = "seedbed.dev/made-for"
	// MountAnnotation on an Erda's claim holds "VOLUME:PATH": the Pod's volume and the mount path that the claim was made for.
	MountAnnotation = "seedbed.dev/mount"
	// ApplicationFinalizer holds a copy until its objects are gone.
	ApplicationFinalizer = "seedbed.dev/application"
)

// Unreadable holds the errors met while decoding an application, whose part was then left
// empty. Never send such an application back with Update: patch it.
type Unreadable struct {
	Spec   string
	Status string
}
