package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ApplicationStatus is the part of the status that an Erda and a PodSpecApp have in common.
type ApplicationStatus struct {
	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is Initialization while pre jobs run, then Deploying and Ready. It is Failed if a job has failed. A PodSpecApp that
	// was ready and no longer is, is Unready. The hub adds Pending and Terminating. No phase is final.
	// +optional
	Phase string `json:"phase,omitempty"`

	// message says what the application is waiting for.
	// +optional
	Message string `json:"message,omitempty"`

	// conditions holds Ready, RolledOut and Started, and on the hub also Placed and Dispatched. SpecApplied is present while a
	// field of the spec has no effect. DataKept is present while a PVC is kept that nothing mounts.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// volumeClaims maps the name of each of the application's PVCs on its spoke to the PVC's UID.
	// +mapType=atomic
	// +optional
	VolumeClaims map[string]types.UID `json:"volumeClaims,omitempty"`

	// objects lists the objects that the seedlet has created for the application. It is set only on the spoke's copy.
	// +listType=atomic
	// +optional
	Objects []AppliedObject `json:"objects,omitempty"`
}

// Reverts counts the changes to an object that the seedlet has undone in quick succession. At three, the seedlet leaves the
// object alone until the spec changes, because a controller on the spoke evidently wants those changes.
type Reverts struct {
	// count is the number of changes that were undone, each within a minute of the one before.
	Count int32 `json:"count"`
	// unixTime is when the last change was undone, in seconds since 1970.
	UnixTime int64 `json:"unixTime"`
}

// AppliedObject is the seedlet's record of one object of an application.
type AppliedObject struct {
	// apiVersion is the API version of the object.
	APIVersion string `json:"apiVersion"`
	// kind is the kind of the object.
	Kind string `json:"kind"`
	// name is the name of the object.
	Name string `json:"name"`

	// namespace is the namespace of the object. It is empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// digest is a hash of what the seedlet last applied. It is empty while the object is about to be created.
	// +optional
	Digest string `json:"digest,omitempty"`

	// version identifies the object as the seedlet left it, so that the seedlet can tell whether someone else has changed it.
	// +optional
	Version string `json:"version,omitempty"`

	// reverts records how the seedlet has lately undone someone else's changes to the object.
	// +optional
	Reverts Reverts `json:"reverts,omitzero"`

	// state is the progress of an object that runs Pods, such as a Deployment or a Job.
	// +optional
	State State `json:"state,omitempty"`
}

// State is the progress of an object that runs Pods.
type State string

// The states. A Job is Running, Completed or Failed. "UnKnown" is the spelling of the Erda operator.
const (
	StateUnknown   State = "UnKnown"
	StateDeploying State = "Deploying"
	StateReady     State = "Ready"
	StateUnready   State = "Unready"
	StateRunning   State = "Running"
	StateCompleted State = "Completed"
	StateFailed    State = "Failed"
)

// The phases that a spoke reports for an application. Each is also a reason of the condition Ready.
const (
	PhaseInitialization = "Initialization"
	PhaseDeploying      = "Deploying"
	PhaseReady          = "Ready"
	PhaseUnready        = "Unready"
	PhaseFailed         = "Failed"
)

// The conditions that only applications have.
const (
	// ApplicationRolledOut says whether every object matches the spec, and no Pod of an earlier spec runs.
	ApplicationRolledOut = "RolledOut"
	// ApplicationStarted is present, and True, from the time that one of the application's Pods is first scheduled to a node.
	ApplicationStarted = "Started"
	// ApplicationSpecApplied is present, and False, while the spec has fields that have no effect.
	ApplicationSpecApplied = "SpecApplied"
	// ApplicationDataKept is present, and True, while a PVC is kept that nothing mounts.
	ApplicationDataKept = "DataKept"
)

// Reasons of an application's conditions.
const (
	// ReasonComplete means that the application's rollout is complete.
	ReasonComplete = "Complete"
	// ReasonNotTrusted means that the application brings CRDs, custom resources, webhooks or RBAC, and the spoke does not trust
	// its namespace. The spoke's admin can add the namespace to applications.trustedNamespaces in the seedlet's chart.
	ReasonNotTrusted = "NotTrusted"
	// ReasonPodCreateFailed means that the spoke does not create the application's Pods. The message has the cause, such as a
	// ResourceQuota.
	ReasonPodCreateFailed = "PodCreateFailed"
	// ReasonNotSupported means that the spec has fields that are accepted and have no effect. The message names them.
	ReasonNotSupported = "NotSupported"
	// ReasonClaimsUnused means that the application keeps PVCs that nothing mounts. To delete them, list them in the annotation
	// seedbed.dev/delete-claims.
	ReasonClaimsUnused = "ClaimsUnused"
)

const (
	// DeleteClaimsAnnotation on an application is a comma-separated list of unused PVCs to delete.
	DeleteClaimsAnnotation = "seedbed.dev/delete-claims"
	// SuppliedAnnotation on an application's copy changes when the hub has updated one of the application's references on the
	// spoke.
	SuppliedAnnotation = "seedbed.dev/supplied"
	// ConfigurationAnnotation on an application's Pods is a digest of their configuration.
	ConfigurationAnnotation = "seedbed.dev/configuration"
	// MadeForAnnotation is on an object that outlives its application, such as a CRD. It holds the application's namespace and
	// name.
	MadeForAnnotation = "seedbed.dev/made-for"
	// MountAnnotation on an Erda's PVC holds "VOLUME:PATH": the Pod's volume and the mount path that the PVC was created for.
	MountAnnotation = "seedbed.dev/mount"
	// ApplicationFinalizer keeps an application's copy until the application's objects are gone.
	ApplicationFinalizer = "seedbed.dev/application"
)

// Unreadable holds the errors from decoding an application's spec and status. A part that has an error is left empty, so
// never write such an application with Update, which would erase that part. Use Patch.
type Unreadable struct {
	Spec   string
	Status string
}
