package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SystemNamespace is where Seedbed runs and keeps its Secrets, by default.
const SystemNamespace = "seedbed-system"

// The labels and annotations that tenants and admins set.
const (
	// SeedSelectorAnnotation on a workload is a label selector that its Seed must match.
	SeedSelectorAnnotation = "seedbed.dev/seed-selector"
	// PlacementAnnotation on a workload names its PlacementPolicy.
	PlacementAnnotation = "seedbed.dev/placement"
	// SkipReconcilingAnnotation on a Seed stops placement on it and dispatch to it. Its value does not matter.
	SkipReconcilingAnnotation = "seedbed.dev/skip-reconciling"
	// AdoptedLabel lets the hub's workloads use an object that belongs to the spoke: a namespace, or a ConfigMap, Secret, PVC or
	// ServiceAccount in one. The spoke's admin sets it to "true".
	AdoptedLabel = "seedbed.dev/adopted"
	// DefaultLifetimeAnnotation on a hub namespace is a duration. A Sandbox with no shutdownTime is given one, that long after
	// its creation.
	DefaultLifetimeAnnotation = "seedbed.dev/default-lifetime"
	// IdleTimeoutAnnotation is how long a Sandbox may be idle before it goes to sleep, or "never". It can be on the Sandbox, on what the
	// Sandbox is created from, or on its hub namespace.
	IdleTimeoutAnnotation = "seedbed.dev/idle-timeout"
	// WakeAnnotation on a Sandbox that is asleep wakes it. Its value does not matter. The hub removes it once the Sandbox has its capacity.
	WakeAnnotation = "seedbed.dev/wake"
	// KeepFinishedAnnotation on a hub namespace is how long finished workloads are kept.
	KeepFinishedAnnotation = "seedbed.dev/keep-finished"
	// AllowAnnotation on a hub namespace lists extra permissions for its workloads, such as nodeName.
	AllowAnnotation = "seedbed.dev/allow"
	// AllowHostsAnnotation on a hub namespace lists the hosts that its Ingresses may use. Each may start with a *.
	AllowHostsAnnotation = "seedbed.dev/allow-hosts"
	// AllowEgressAnnotation on a hub namespace lists the private address ranges that its Pods may reach.
	AllowEgressAnnotation = "seedbed.dev/allow-egress"
	// AllowDeletionAnnotation on one of Seedbed's CRDs allows the CRD to be deleted. Its value does not matter.
	AllowDeletionAnnotation = "seedbed.dev/allow-deletion"
	// LeaveAnnotation on a Seed holds a LeaveMode. It takes effect once the Seed is deleted.
	LeaveAnnotation = "seedbed.dev/leave"
	// RenewForAnnotation on a Seed's Secret makes the hub manage that Secret. The hub renews the token for this duration, unless
	// the value is "never", and deletes the Secret with the Seed.
	RenewForAnnotation = "seedbed.dev/renew-for"
	// RenewNowAnnotation on a Secret that the hub manages makes the hub renew its token at once. Its value does not matter.
	RenewNowAnnotation = "seedbed.dev/renew-now"
)

// LeaveMode lets the deletion of a Seed finish, although workloads are still bound to it.
type LeaveMode string

// The values of LeaveMode.
const (
	// LeaveKeepWorkloads leaves the workloads running, but waits for deletions that have begun.
	LeaveKeepWorkloads LeaveMode = "keep-workloads"
	// LeaveForce waits for nothing.
	LeaveForce LeaveMode = "force"
)

// The labels, annotations and finalizers that the hub sets.
const (
	// SeedLabel on a workload and its copy names the Seed. Seed selectors can use it too.
	SeedLabel = "seedbed.dev/seed"
	// DatacenterLabel on a workload and its copy names the datacenter. Seed selectors can use it too.
	DatacenterLabel = "seedbed.dev/datacenter"
	// BindingAnnotation on a workload and its copy holds a Binding as JSON.
	BindingAnnotation = "seedbed.dev/binding"
	// BindingFinalizer keeps a workload on the hub until its copy is gone.
	BindingFinalizer = "seedbed.dev/binding"
	// SeedFinalizer keeps a Seed until no workload is bound to it.
	SeedFinalizer = "seedbed.dev/seed"
	// FleetLabel marks the objects that a fleet has created on a spoke. Its value is the fleet's id.
	FleetLabel = "seedbed.dev/fleet"
	// BindingIDLabel ties a copy, its Pods and its PVCs to one Binding.
	BindingIDLabel = "seedbed.dev/binding-id"
	// DeliveryAnnotation is on the objects that the hub has created on a spoke, and records what the hub last sent. Its format
	// is private.
	DeliveryAnnotation = "seedbed.dev/delivery"
	// SpareAnnotation is on the copy of a pool's member until the member is claimed.
	SpareAnnotation = "seedbed.dev/spare"
	// EnvironmentAnnotation on a pool's member records which ConfigMaps and Secrets its containers read when they started. Its
	// format is private.
	EnvironmentAnnotation = "seedbed.dev/environment"

	// FailuresAnnotation on a pool's member counts how many of the members that it replaces have failed in a row.
	FailuresAnnotation = "seedbed.dev/failures"
	// ResizeAnnotation on a claimed Sandbox records its size before the claim, and why the claim could not change that. Its format
	// is private.
	ResizeAnnotation = "seedbed.dev/resize"
	// PodAdditionsAnnotation on a copy for an external runtime records what the hub has added to its Pod template. Its format is
	// private.
	PodAdditionsAnnotation = "seedbed.dev/pod-additions"
)

// Labels that exist only for seed selectors to match.
const (
	// CountryLabel has the value of a Seed's spec.country.
	CountryLabel = "seedbed.dev/country"
	// ProviderLabel has the value of a datacenter's provider.
	ProviderLabel = "seedbed.dev/provider"
	// TransportLabel says how the hub reaches a Seed: "direct", "tunnel", or "ocm" for the tunnel of a ManagedCluster.
	TransportLabel = "seedbed.dev/transport"
	// ClaimLabelPrefix is put before the name of a ManagedCluster's ClusterClaim, to make the key of a label on its Seed.
	ClaimLabelPrefix = "claim.seedbed.dev/"
)

// Binding ties a workload to one copy on one Seed. It is stored in BindingAnnotation, because the schemas of the workload
// kinds belong to other projects.
type Binding struct {
	// ID is random. Unlike a UID, it survives a backup and restore.
	ID string `json:"id"`
	// Attempt numbers the workload's bindings, starting at 1. Each move adds one.
	Attempt int32 `json:"attempt"`
	// Origin is the UID that the workload had when it was first bound. All its copies carry it, also after a restore.
	Origin string `json:"origin,omitempty"`
	// Holder is the workload's UID, if that differs from Origin. If the workload's UID is in neither field, the workload has
	// just been restored.
	Holder string `json:"holder,omitempty"`
	// Base is added to Generation to compare a workload with its copy, because generations start again after a restore. It also counts
	// the admitted changes that were only to annotations.
	Base int64 `json:"base,omitempty"`
	// Restored means that the copy is assumed to have been created by an earlier hub.
	Restored bool `json:"restored,omitempty"`
	// Diverged is the digest of a restored spec that the hub does not send, because the copy has a later spec.
	Diverged string `json:"diverged,omitempty"`
	// Failover has the settings that the PlacementPolicy had when the workload was first bound.
	Failover Failover `json:"failover,omitzero"`
	// Generation is the workload's last admitted generation. It is zero if none has been admitted since a restore.
	Generation int64 `json:"generation"`
	// Revision is a digest of the admitted spec. No other spec is dispatched.
	Revision string `json:"revision"`
	// Left means that the Seed has left the fleet. The copy may still run there.
	Left bool `json:"left,omitempty"`
	// Template names the ControllerRevision, in the hub's own namespace, that holds the workload's template as it was when it
	// was admitted.
	Template string `json:"template,omitempty"`
	// References lists the objects that the admitted spec refers to. The hub sends no other Secret, ConfigMap or ServiceAccount.
	References []Reference `json:"references,omitempty"`
	// Account is the ServiceAccount whose image pull Secrets the Pod gets, if the Pod names none itself.
	Account string `json:"account,omitempty"`
	// PullSecrets names the image pull Secrets of Account.
	PullSecrets []string `json:"pullSecrets,omitempty"`
	// Former lists the objects that only an earlier spec refers to. They stay on the spoke while a Pod of that spec may run.
	Former []Reference `json:"former,omitempty"`
	// Recovered is used while Restored is set. It lists the references that have existed on this hub since the restore. If one
	// of them is missing now, it was deleted. Any other missing reference may still be waiting to be restored.
	Recovered []Reference `json:"recovered,omitempty"`

	// Priority is the priority of the admitted spec.
	Priority int32 `json:"priority,omitempty"`
	// Demand is the capacity and quota that are allocated to the workload. It is empty while the workload has no Pod to run.
	Demand Amounts `json:"demand,omitempty"`
	// Surplus is the part of Demand that only an earlier spec needs.
	Surplus Amounts `json:"surplus,omitempty"`
	// Overhead is what the spoke adds to Demand, for sidecars and the RuntimeClass.
	Overhead Amounts `json:"overhead,omitempty"`
	// Data says which kinds of data the workload may have on its Seed. The hub writes it before the spoke creates any.
	Data Data `json:"data,omitzero"`
	// Interruptions counts how often the hub has set spec.paused because the Sandbox was interrupted.
	Interruptions int32 `json:"interruptions,omitempty"`
	// IdleTimeout is how long the Sandbox may be idle before it goes to sleep. Zero means for ever.
	IdleTimeout metav1.Duration `json:"idleTimeout,omitzero"`
	// Wakes is the status.sleep.count of the last sleep that the hub has ended.
	Wakes int32 `json:"wakes,omitempty"`
	// Network is the network rule of the admitted spec.
	Network NetworkRule `json:"network,omitzero"`
	// Extension is set while the copy's deadline differs from the one in the spec, and the copy's deadline applies.
	Extension *Extension `json:"extension,omitempty"`
	// Storage is the storage quota that is allocated to the workload's PVCs. It is nil until the hub has counted that.
	Storage *ClaimSizes `json:"storage,omitempty"`
	// Tried lists the places where the workload failed to start, each as "seed" or "seed/datacenter".
	Tried []string `json:"tried,omitempty"`
	// Next is the destination of a move or a failover. Capacity there is already allocated.
	Next *Move `json:"next,omitempty"`
}

// Data lists the kinds of data that a workload can hold on a Seed.
type Data struct {
	// Volumes means PVCs, including those that only an earlier spec had.
	Volumes bool `json:"volumes,omitempty"`
	// PersistentContents means the memory and the files of a Pod, which a pause must keep.
	PersistentContents bool `json:"persistentContents,omitempty"`
}

// Extension replaces one shutdownTime with another. It ends when the owner sets a new shutdownTime.
type Extension struct {
	// From is the time in the spec.
	From metav1.Time `json:"from"`
	// To is the time that applies. Nil means that there is no deadline.
	To *metav1.Time `json:"to,omitempty"`
}

// ClaimSizes holds the bytes that a workload's PVCs request, by the name of the PVC or of its template.
type ClaimSizes struct {
	// Claims has the PVCs of the admitted spec.
	Claims map[string]int64 `json:"claims,omitempty"`

	// Former has the PVCs that only an earlier spec had, or that were larger in it. A PVC outlives the spec that created it.
	Former map[string]int64 `json:"former,omitempty"`
}

// Move is the destination of a workload that moves or fails over.
type Move struct {
	Seed       string `json:"seed"`
	Datacenter string `json:"datacenter"`
	// Demand, Overhead and Tried become the fields of the same names in the next Binding.
	Demand   Amounts  `json:"demand,omitempty"`
	Overhead Amounts  `json:"overhead,omitempty"`
	Tried    []string `json:"tried,omitempty"`
	// Unstarted means that the workload moves because it did not start. The move is cancelled if it starts after all.
	Unstarted bool `json:"unstarted,omitempty"`
	// Abandon means a failover. The hub does not wait for the old copy to be gone, and never cancels it.
	Abandon bool `json:"abandon,omitempty"`
	// Loses describes the data that the move deletes, if any.
	Loses string `json:"loses,omitempty"`
}

// Reference names an object in a workload's namespace.
type Reference struct {
	// Kind is ConfigMap, Secret, ServiceAccount or PersistentVolumeClaim.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Optional means that the workload can start without the object.
	Optional bool `json:"optional,omitempty"`
}

// The conditions that the hub adds to a workload's own.
const (
	// WorkloadPlaced says whether the workload has a Seed.
	WorkloadPlaced = "Placed"
	// WorkloadDispatched says whether the copy has the admitted spec.
	WorkloadDispatched = "Dispatched"
	// WorkloadAdmitted is present, and False, only while a change of the spec is not admitted.
	WorkloadAdmitted = "Admitted"
	// WorkloadWithdrawn is present, and False, only while a deletion waits for the spoke.
	WorkloadWithdrawn = "Withdrawn"
	// WorkloadMovable is present, and False, only while the workload should move and cannot.
	WorkloadMovable = "Movable"
	// WorkloadFinished is present, and True, from the time that the hub learns that the workload has finished.
	WorkloadFinished = "Finished"
	// WorkloadDataLost is present, and True, from the time that the workload loses data that its owner did not delete.
	WorkloadDataLost = "DataLost"
	// WorkloadDeadlineExtended is present, and True, while the deadline that applies differs from spec.shutdownTime.
	WorkloadDeadlineExtended = "DeadlineExtended"
	// WorkloadPodStopping comes from the spoke. It is present, and True, while the Pod of a finished workload may still run.
	WorkloadPodStopping = "PodStopping"
	// WorkloadReady comes from the spoke. The hub sets it to Unknown while it cannot see the copy.
	WorkloadReady = "Ready"
)

// Reasons of a workload's conditions Placed, Admitted and Movable.
const (
	// ReasonBound means that the workload is placed. The message names its Seed and datacenter.
	ReasonBound = "Bound"
	// ReasonNoSeedFits means that no Seed can take the workload. The message counts the Seeds by what rules them out, and
	// "seedbed explain" shows each.
	ReasonNoSeedFits = "NoSeedFits"
	// ReasonInvalidSelector means that the annotation seedbed.dev/seed-selector is not a valid label selector.
	ReasonInvalidSelector = "InvalidSelector"
	// ReasonInvalidSpec means that the spec has a mistake. The message names the field.
	ReasonInvalidSpec = "InvalidSpec"
	// ReasonSeedLeft means that the workload's Seed has left the fleet, and the copy may still run there. The workload is not
	// placed again. To run it elsewhere, delete it and create it again.
	ReasonSeedLeft = "SeedLeft"
	// ReasonBindingRefused means that the hub's own API server refuses to store the binding, as an admission webhook might. The
	// message has the server's answer.
	ReasonBindingRefused = "BindingRefused"
	// ReasonBindingLost means that someone removed the binding while the admission policy that guards it was off. Copy the
	// seedbed.dev labels and the annotation seedbed.dev/binding back from the spoke's copy. Deleting the workload would leave
	// that copy running.
	ReasonBindingLost = "BindingLost"
	// ReasonTemplateMissing means that the template in spec.templateRef does not exist. Create it.
	ReasonTemplateMissing = "TemplateMissing"
	// ReasonInvalidNamespace means that one of the seedbed.dev annotations or the Pod security label of the workload's namespace
	// is malformed. An admin must fix it.
	ReasonInvalidNamespace = "InvalidNamespace"
	// ReasonNotAllowed means that the namespace's policy does not allow a field of the spec. The message names the field, and
	// the permission that an admin can grant.
	ReasonNotAllowed = "NotAllowed"
	// ReasonSeedUnable means that the changed spec needs something that the workload's Seed lacks, such as the ability to
	// freeze. Undo the change, or create the workload again so that it is placed elsewhere.
	ReasonSeedUnable = "SeedUnable"
	// ReasonNoRoom means that the workload needs capacity to resume or to grow, and its datacenter has too little free. It
	// continues once capacity is free.
	ReasonNoRoom = "NoRoom"
	// ReasonOverQuota means that the workload would exceed a FleetQuota. The message names the quota and its limit.
	ReasonOverQuota = "OverQuota"
	// ReasonPolicyMissing means that the workload's PlacementPolicy, or the Open Cluster Management Placement that this names,
	// does not exist. Create it.
	ReasonPolicyMissing = "PolicyMissing"
	// ReasonInvalidPolicy means that the workload's PlacementPolicy has a mistake. The message names the field.
	ReasonInvalidPolicy = "InvalidPolicy"
	// ReasonMoving means that the hub is deleting the workload's copy, to start the workload in another place.
	ReasonMoving = "Moving"
	// ReasonHoldsData means that the workload should move, but would lose its data. A drain needs --delete-data for that, and a
	// failover needs failover.acceptDataLoss.
	ReasonHoldsData = "HoldsData"
	// ReasonInternalError means that the hub has failed on this workload. The hub's log says why.
	ReasonInternalError = "InternalError"
	// ReasonChangePending means that the workload should move, but a change of its spec or a resume is not admitted. Undo or fix
	// that change.
	ReasonChangePending = "ChangePending"
)

// Reasons of a workload's conditions Dispatched and Withdrawn, and of Ready when the hub sets it.
const (
	// ReasonDelivered means that the copy has the admitted spec.
	ReasonDelivered = "Delivered"
	// ReasonNameTaken means that the spoke has another object of the same name. The message says whether that is an orphan.
	// Remove it, or use another name.
	ReasonNameTaken = "NameTaken"
	// ReasonNamespaceNotAdopted means that the spoke has its own namespace of this name. The spoke's admin can label it
	// seedbed.dev/adopted=true.
	ReasonNamespaceNotAdopted = "NamespaceNotAdopted"
	// ReasonSpokeRefused means that the spoke's API server refuses a write. The message has the server's answer.
	ReasonSpokeRefused = "SpokeRefused"
	// ReasonSeedUnreachable means that the hub cannot reach the workload's Seed. The Seed's status says why. The rest of the
	// workload's status is the last that was known.
	ReasonSeedUnreachable = "SeedUnreachable"
	// ReasonSeedPaused means that the workload's Seed has the annotation seedbed.dev/skip-reconciling, so the hub writes nothing
	// to it.
	ReasonSeedPaused = "SeedPaused"
	// ReasonUpdatePending means that the copy exists, but a change to the workload or to one of its references has not reached
	// the spoke. The message has the cause.
	ReasonUpdatePending = "UpdatePending"
	// ReasonCopyLost means that the copy was deleted on the spoke. A Sandbox without PVCs fails, and one with PVCs comes back
	// paused.
	ReasonCopyLost = "CopyLost"
	// ReasonCopyRemains means that the deletion waits for something on the spoke, such as a Pod's finalizer, or a Pod that
	// mounts one of the PVCs.
	ReasonCopyRemains = "CopyRemains"
	// ReasonCopyUnreadable means that the hub cannot read the copy's status, or cannot tell whether the copy still exists.
	ReasonCopyUnreadable = "CopyUnreadable"
	// ReasonReferenceMissing means that a ConfigMap, Secret, ServiceAccount or PVC that the workload names does not exist.
	// Create it.
	ReasonReferenceMissing = "ReferenceMissing"
	// ReasonReferenceRefused means that the workload may not use a ConfigMap, Secret, ServiceAccount or PVC that it names, for
	// example because the spoke has its own of that name. The message says what to do.
	ReasonReferenceRefused = "ReferenceRefused"
)

// Reasons of a workload's conditions DataLost and DeadlineExtended.
const (
	// ReasonVolumeDeleted means that one of the workload's PVCs was deleted on the spoke. The message has its name and UID.
	ReasonVolumeDeleted = "VolumeDeleted"
	// ReasonMoved means that a drain with --delete-data moved the workload, which started without its data.
	ReasonMoved = "Moved"
	// ReasonFailedOver means that the workload failed over, and started without its data.
	ReasonFailedOver = "FailedOver"
	// ReasonSetOnSpoke means that the copy's shutdownTime applies in place of the one in the spec. The message has that time.
	ReasonSetOnSpoke = "SetOnSpoke"
)
