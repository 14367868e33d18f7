package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Failover says what happens to a workload whose Seed is unreachable.
//
// +kubebuilder:validation:XValidation:rule="!self.after.matches('^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$') || duration(self.after) >= duration(self.mode == 'Fenced' ? '20s' : '10s')",message="after must be at least 10s, or 20s with Fenced: a shorter time would fail over on a brief network fault"
// +kubebuilder:validation:XValidation:rule="!self.after.matches('^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$') || duration(self.after) <= duration('24h')",message="after must be at most 24h"
type Failover struct {
	// mode is Never, Replace or Fenced. With Never, the workload waits for its Seed. With Replace, it starts on another Seed,
	// although the old copy may still run. With Fenced, the old copy freezes itself before the new one starts. A Fenced workload
	// also freezes if the hub is down for longer than after.
	// +kubebuilder:default=Never
	// +optional
	Mode FailoverMode `json:"mode,omitempty"`

	// after is how long the hub must have seen the Seed unreachable before it fails the workload over. With Fenced, it is also
	// the length of the fencing lease.
	// +kubebuilder:default="2m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration in the units s, m and h, such as 90s, 10m or 24h"
	// +optional
	After metav1.Duration `json:"after,omitzero"`

	// acceptDataLoss lets a workload that has PVCs or persistentContents fail over. It then starts without that data.
	// +optional
	AcceptDataLoss bool `json:"acceptDataLoss,omitempty"`
}

// FailoverMode is a kind of failover.
//
// +kubebuilder:validation:Enum=Never;Replace;Fenced
type FailoverMode string

// The values of FailoverMode.
const (
	FailoverNever   FailoverMode = "Never"
	FailoverReplace FailoverMode = "Replace"
	FailoverFenced  FailoverMode = "Fenced"
)

// Moves reports whether the mode is Replace or Fenced.
func (f Failover) Moves() bool { return f.Mode == FailoverReplace || f.Fenced() }

// Fenced reports whether the mode is Fenced.
func (f Failover) Fenced() bool { return f.Mode == FailoverFenced }

// FailoverAnnotation on an unreachable Seed holds a Release. The hub removes it when the Seed is reachable again.
const FailoverAnnotation = "seedbed.dev/failover"

// Release is what an admin has said about an unreachable Seed, with "seedbed failover".
type Release string

// The values of Release.
const (
	// ReleaseHeld lets the Seed's workloads fail over despite the failover hold. Restored workloads no longer wait for the Seed
	// either.
	ReleaseHeld Release = "release"
	// ReleaseDead also says that nothing runs on the Seed. So workloads with the mode Never fail over too, and deletions no
	// longer wait for the Seed.
	ReleaseDead Release = "dead"
)

// FleetFailoverHeld is the Fleet's condition that is True while the hub starts no failover because the fault may be its own.
const FleetFailoverHeld = "FailoverHeld"

// Reasons of the Fleet's condition FailoverHeld.
const (
	// ReasonMostSeedsDown means that more than half of the Seeds are unreachable, so the hub starts no failover. Check the hub's
	// own network first.
	ReasonMostSeedsDown = "MostSeedsDown"
	// ReasonMostTunnelsDown means that more than half of the tunnelled Seeds are unreachable, and at least two. The hub starts no
	// failover from a tunnelled Seed. Check that spokes can reach the hub.
	ReasonMostTunnelsDown = "MostTunnelsDown"
	// ReasonRelaysDown means that a tunnelled Seed is unreachable while the hub cannot reach its own relays. The hub starts
	// no failover from a tunnelled Seed. Run "seedbed doctor".
	ReasonRelaysDown = "RelaysDown"
	// ReasonAwaitingFirstLink means that a tunnelled Seed has not had a link since a restore or an upgrade of the hub. The hub starts
	// no failover from that Seed. Run "seedbed join" for it, or upgrade its seedlet.
	ReasonAwaitingFirstLink = "AwaitingFirstLink"
	// ReasonMostSeedsUp means that at least half of the Seeds are reachable, so failover is not held.
	ReasonMostSeedsUp = "MostSeedsUp"
)

// The labels and annotations that a restore uses.
const (
	// ClusterIDAnnotation on a Seed repeats status.clusterID, so that backups which leave out status still have it.
	ClusterIDAnnotation = "seedbed.dev/cluster-id"
	// RestoredAnnotation marks an object that "seedbed restore" has created. On a workload, it holds the Origin of the
	// workload's copies. An object whose annotations are at their size limit gets it as a label, so read it with RestoreMark.
	RestoredAnnotation = "seedbed.dev/restored"
	// SavedVersionAnnotation on a restored ConfigMap or Secret says which version of the object the backup had.
	SavedVersionAnnotation = "seedbed.dev/saved-version"
	// RetiredLabel is "true" on a Sandbox that was taken out of its pool after a restore, because a claim may have used it.
	RetiredLabel = "seedbed.dev/retired"
	// OverwriteCopyAnnotation on a restored workload, ConfigMap or Secret makes the hub send that object, although a spoke has a
	// later version. Its value does not matter.
	OverwriteCopyAnnotation = "seedbed.dev/overwrite-copy"
)

// Reasons of a workload's conditions during a failover or after a restore.
const (
	// ReasonGracePeriod means that the workload's Seed is unreachable, and the hub waits for the time in the PlacementPolicy's
	// failover.after.
	ReasonGracePeriod = "GracePeriod"
	// ReasonFailoverHeld means that the workload would fail over, but the fault may be the hub's own. An admin can
	// release its Seed with "seedbed failover SEED".
	ReasonFailoverHeld = "FailoverHeld"
	// ReasonRestoring means that the hub was restored, and the workload may be running on a Seed that the hub cannot reach yet.
	// Fix that Seed's connection, or run "seedbed failover SEED".
	ReasonRestoring = "Restoring"
	// ReasonCopyContested means that the hub was restored and has found a copy of the workload, but cannot adopt it: placement
	// does not allow the workload there, or there are several. Allow it, or delete the outdated copies with "seedbed orphans".
	ReasonCopyContested = "CopyContested"
	// ReasonChangedSinceBackup means that the copy has a later spec than the restored workload, and keeps running with that.
	// Apply the spec that you want, or add the annotation seedbed.dev/overwrite-copy.
	ReasonChangedSinceBackup = "ChangedSinceBackup"
	// ReasonNoLease means that a Pod with the failover mode Fenced has no fencing lease, so it has not started or is frozen. It
	// runs once the hub renews the lease.
	ReasonNoLease = "NoLease"
)
