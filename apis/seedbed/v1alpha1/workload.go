package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SystemNamespace is where Seedbed runs and keeps its Secrets, by default.
const SystemNamespace = "seedbed-system"

// What tenants and admins set.
const (
	// SeedSelectorAnnotation on a workload is a label selector that its Seed must match.
	SeedSelectorAnnotation = "seedbed.dev/seed-selector"
	// PlacementAnnotation on a workload names its PlacementPolicy.
	PlacementAnnotation = "seedbed.dev/placement"
	// SkipReconcilingAnnotation on a Seed, with any value, stops placement and dispatch.
	SkipReconcilingAnnotation = "seedbed.dev/skip-reconciling"
	// AdoptedLabel, set to "true" on a spoke's own namespace, or on a ConfigMap, Secret,
	// claim or ServiceAccount in it, lets the hub's workloads use that.
	AdoptedLabel = "seedbed.dev/adopted"
	// DefaultLifetimeAnnotation on a hub namespace is a duration. Sandboxes with no
	// shutdownTime are given one that long after their creation.
	DefaultLifetimeAnnotation = "seedbed.dev/default-lifetime"
	// KeepFinishedAnnotation on a hub namespace is how long finished workloads are kept.
	KeepFinishedAnnotation = "seedbed.dev/keep-finished"
	// AllowAnnotation on a hub namespace lists what its workloads may do beyond Pod security, such as nodeName.
	AllowAnnotation = "seedbed.dev/allow"
	// AllowHostsAnnotation on a hub namespace lists the hosts of its Ingresses. Each may start with a *.
	AllowHostsAnnotation = "seedbed.dev/allow-hosts"
	// AllowEgressAnnotation on a hub namespace lists the private address ranges that its Pods may reach.
	AllowEgressAnnotation = "seedbed.dev/allow-egress"
	// AllowDeletionAnnotation on one of Seedbed's CRDs, with any value, lets it be deleted.
	AllowDeletionAnnotation = "seedbed.dev/allow-deletion"
	// LeaveAnnotation on a Seed holds a LeaveMode. It acts once the Seed is deleted.
	LeaveAnnotation = "seedbed.dev/leave"
	// RenewForAnnotation on a Seed's Secret gives the hub charge of it: the hub renews
	// its token for that duration, unless it is "never", and deletes it with the Seed.
	RenewForAnnotation = "seedbed.dev/renew-for"
	// RenewNowAnnotation on such a Secret, with any value, has it renewed at once.
	RenewNowAnnotation = "seedbed.dev/renew-now"
)

// LeaveMode lets a deleted Seed go though workloads are bound to it.
type LeaveMode string

// The values of LeaveMode.
const (
	// LeaveKeepWorkloads leaves the workloads running, but sees deletions through.
	LeaveKeepWorkloads LeaveMode = "keep-workloads"
	// LeaveForce waits for nothing.
	LeaveForce LeaveMode = "force"
)

// What the hub sets.
const (
	// SeedLabel on a workload and its copy names the Seed. Seed selectors can use it too.
	SeedLabel = "seedbed.dev/seed"
	// DatacenterLabel on a workload and its copy names the datacenter. Seed selectors can use it too.
	DatacenterLabel = "seedbed.dev/datacenter"
	// BindingAnnotation on a workload and its copy holds a Binding as JSON.
	BindingAnnotation = "seedbed.dev/binding"
	// BindingFinalizer holds a workload on the hub until its copy is gone.
	BindingFinalizer = "seedbed.dev/binding"
	// SeedFinalizer holds a Seed until no workload is bound to it.
	SeedFinalizer = "seedbed.dev/seed"
	// FleetLabel marks what a fleet made on a spoke. Its value is the fleet's id.
	FleetLabel = "seedbed.dev/fleet"
	// BindingIDLabel ties a copy, its Pods and its claims to one Binding.
	BindingIDLabel = "seedbed.dev/binding-id"
	// DeliveryAnnotation on what the hub made on a spoke is the hub's note of what it last sent. Its format is private.
	DeliveryAnnotation = "seedbed.dev/delivery"
	// SpareAnnotation is on the copy of a pool's member until that is claimed.
	SpareAnnotation = "seedbed.dev/spare"
	// EnvironmentAnnotation on a pool's member notes the ConfigMaps and Secrets that its containers read when they started. Its format is private.
	EnvironmentAnnotation = "seedbed.dev/environment"

	// FailuresAnnotation on a pool's member counts those in a row that ended in its place.
	FailuresAnnotation = "seedbed.dev/failures"
)

// Labels that exist only for seed selectors to match.
const (
	// CountryLabel stands for a Seed's spec.country.
	CountryLabel = "seedbed.dev/country"
	// ProviderLabel stands for a datacenter's provider.
	ProviderLabel = "seedbed.dev/provider"
	// TransportLabel stands for how the hub reaches a Seed: "direct" or "ocm".
	TransportLabel = "seedbed.dev/transport"
	// ClaimLabelPrefix, before the name of a ManagedCluster's claim, is the key of that claim on its Seed.
	ClaimLabelPrefix = "claim.seedbed.dev/"
)

// Binding ties a workload to one copy on one Seed. It rides in BindingAnnotation
// because the workload kinds are other projects' schemas.
type Binding struct {
	// ID is random. Unlike a UID it survives backup and restore.
	ID string `json:"id"`
	// Attempt counts the workload's bindings, from 1.
	Attempt int32 `json:"attempt"`
	// Origin is the UID that the workload had when it was first bound. All its copies bear it, also after a restore.
	Origin string `json:"origin,omitempty"`
	// Holder is the workload's UID, if that is not Origin. A workload with neither has just been restored.
	Holder string `json:"holder,omitempty"`
	// Base is added to Generation to compare a workload with its copy, because generations start again after a restore.
	Base int64 `json:"base,omitempty"`
	// Restored means that an earlier hub is taken to have made the copy.
	Restored bool `json:"restored,omitempty"`
	// Diverged is the digest of a restored spec that is not sent, since the copy has a later one.
	Diverged string `json:"diverged,omitempty"`
	// Failover is as the policy had it at the first binding.
	Failover Failover `json:"failover,omitzero"`
	// Generation is the workload's last admitted generation, or zero for none since a restore.
	Generation int64 `json:"generation"`
	// Revision is a digest of the admitted spec. No other spec is dispatched.
	Revision string `json:"revision"`
	// Left means that the Seed has gone without the workload, which may still run there.
	Left bool `json:"left,omitempty"`
	// Template names the ControllerRevision, in the hub's own namespace, that holds the
	// workload's template as it was when admitted.
	Template string `json:"template,omitempty"`
	// References lists what the admitted spec refers to. Nothing else leaves the hub.
	References []Reference `json:"references,omitempty"`
	// Account is the ServiceAccount whose pull Secrets the Pod gets, if it names none itself.
	Account string `json:"account,omitempty"`
	// PullSecrets are those Secrets.
	PullSecrets []string `json:"pullSecrets,omitempty"`
	// Former lists what only an earlier spec refers to. It stays on the spoke while a
	// Pod of that spec may run.
	Former []Reference `json:"former,omitempty"`
	// Recovered lists, while Restored is set, the references that this hub has had since the restore.
	// If the hub lacks one of them, it was deleted. Any other may yet be restored.
	Recovered []Reference `json:"recovered,omitempty"`

	// Priority is the admitted one.
	Priority int32 `json:"priority,omitempty"`
	// Demand is what the workload holds of its datacenter and its quota. It is empty while it has no Pod to run.
	Demand Amounts `json:"demand,omitempty"`
	// Surplus is the part of Demand that only an earlier spec needs.
	Surplus Amounts `json:"surplus,omitempty"`
	// Overhead is what the spoke adds to Demand, for sidecars and the RuntimeClass.
	Overhead Amounts `json:"overhead,omitempty"`
	// Data says what the workload may hold on its Seed. It is written before the spoke makes any.
	Data Data `json:"data,omitzero"`
	// Interruptions counts the times that the hub has set spec.paused because the Sandbox was stopped unasked.
	Interruptions int32 `json:"interruptions,omitempty"`
	// Extension is set while the copy has another deadline than the spec, and the copy's counts.
	Extension *Extension `json:"extension,omitempty"`
	// Storage is what the workload's volume claims hold of its quota. It is nil until that has been counted.
	Storage *ClaimSizes `json:"storage,omitempty"`
	// Tried lists where the workload did not start, each as "seed" or "seed/datacenter".
	Tried []string `json:"tried,omitempty"`
	// Next is where the workload goes once its copy is gone. Its room there is already held.
	Next *Move `json:"next,omitempty"`
}

// Data lists the kinds of data that a workload can hold on a Seed.
type Data struct {
	// Volumes means volume claims, including those that only an earlier spec had.
	Volumes bool `json:"volumes,omitempty"`
	// PersistentContents means the memory and files of a Pod that a pause is to keep.
	PersistentContents bool `json:"persistentContents,omitempty"`
}

// Extension replaces one shutdownTime with another. It lapses when the owner sets a new one.
type Extension struct {
	// From is the time in the spec.
	From metav1.Time `json:"from"`
	// To is the time that counts. Nil means never.
	To *metav1.Time `json:"to,omitempty"`
}

// ClaimSizes holds the bytes that a workload's volume claims request, by the name of the claim or of its template.
type ClaimSizes struct {
	// Claims are those of the admitted spec.
	Claims map[string]int64 `json:"claims,omitempty"`

	// Former are those that an earlier spec had, or had larger. A claim outlasts the spec that made it.
	Former map[string]int64 `json:"former,omitempty"`
}

// Move is a workload's next place.
type Move struct {
	Seed       string `json:"seed"`
	Datacenter string `json:"datacenter"`
	// Demand, Overhead and Tried are those of the next Binding.
	Demand   Amounts  `json:"demand,omitempty"`
	Overhead Amounts  `json:"overhead,omitempty"`
	Tried    []string `json:"tried,omitempty"`
	// Unstarted means that the move is called off if the workload starts after all.
	Unstarted bool `json:"unstarted,omitempty"`
	// Abandon means a failover, which does not wait for the copy to be gone, and is never called off.
	Abandon bool `json:"abandon,omitempty"`
	// Loses names the data that the move deletes, if any.
	Loses string `json:"loses,omitempty"`
}

// Reference names an object in a workload's namespace.
type Reference struct {
	// Kind is ConfigMap, Secret, ServiceAccount or PersistentVolumeClaim.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Optional means that the workload starts without it.
	Optional bool `json:"optional,omitempty"`
}

// The conditions that the hub adds to a workload's own.
const (
	// WorkloadPlaced says whether the workload has a Seed.
	WorkloadPlaced = "Placed"
	// WorkloadDispatched says whether the spoke holds the admitted spec.
	WorkloadDispatched = "Dispatched"
	// WorkloadAdmitted is present, and False, only while a change of spec is held back.
	WorkloadAdmitted = "Admitted"
	// WorkloadWithdrawn is present, and False, only while a deletion waits for the spoke.
	WorkloadWithdrawn = "Withdrawn"
	// WorkloadMovable is present, and False, only while the workload should go elsewhere and cannot.
	WorkloadMovable = "Movable"
	// WorkloadFinished is present, and True, since the hub learned that the workload has ended.
	WorkloadFinished = "Finished"
	// WorkloadDataLost is present, and True, from the time that the workload lost data that its owner did not delete.
	WorkloadDataLost = "DataLost"
	// WorkloadDeadlineExtended is present, and True, while another time than spec.shutdownTime counts.
	WorkloadDeadlineExtended = "DeadlineExtended"
	// WorkloadPodStopping comes from the spoke. It is present, and True, while the Pod of a workload that has ended may still run.
	WorkloadPodStopping = "PodStopping"
	// WorkloadReady comes from the spoke. The hub makes it Unknown while it cannot know.
	WorkloadReady = "Ready"
)

// Reasons of Placed, Admitted and Movable.
const (
	ReasonBound            = "Bound"
	ReasonNoSeedFits       = "NoSeedFits"
	ReasonInvalidSelector  = "InvalidSelector"
	ReasonInvalidSpec      = "InvalidSpec"
	ReasonSeedLeft         = "SeedLeft"
	ReasonBindingRefused   = "BindingRefused"
	ReasonBindingLost      = "BindingLost"
	ReasonTemplateMissing  = "TemplateMissing"
	ReasonInvalidNamespace = "InvalidNamespace"
	ReasonNotAllowed       = "NotAllowed"
	ReasonSeedUnable       = "SeedUnable"
	ReasonNoRoom           = "NoRoom"
	ReasonOverQuota        = "OverQuota"
	ReasonPolicyMissing    = "PolicyMissing"
	ReasonInvalidPolicy    = "InvalidPolicy"
	ReasonMoving           = "Moving"
	ReasonHoldsData        = "HoldsData"
	ReasonInternalError    = "InternalError"
	ReasonChangePending    = "ChangePending"
)

// Reasons of Dispatched, Withdrawn, and of Ready when the hub sets it.
const (
	ReasonDelivered           = "Delivered"
	ReasonNameTaken           = "NameTaken"
	ReasonNamespaceNotAdopted = "NamespaceNotAdopted"
	ReasonSpokeRefused        = "SpokeRefused"
	ReasonSeedUnreachable     = "SeedUnreachable"
	ReasonSeedPaused          = "SeedPaused"
	ReasonUpdatePending       = "UpdatePending"
	ReasonCopyLost            = "CopyLost"
	ReasonInTransit           = "InTransit"
	ReasonCopyRemains         = "CopyRemains"
	ReasonCopyUnreadable      = "CopyUnreadable"
	ReasonReferenceMissing    = "ReferenceMissing"
	ReasonReferenceRefused    = "ReferenceRefused"
)

// Reasons of DataLost and DeadlineExtended.
const (
	ReasonVolumeDeleted = "VolumeDeleted"
	ReasonMoved         = "Moved"
	ReasonFailedOver    = "FailedOver"
	ReasonSetOnSpoke    = "SetOnSpoke"
)
