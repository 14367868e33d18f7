package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Failover says what becomes of a workload whose Seed is out of reach.
//
// +kubebuilder:validation:XValidation:rule="!self.after.matches('^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$') || duration(self.after) >= duration(self.mode == 'Fenced' ? '20s' : '10s')",message="after must be at least 10s, or 20s with Fenced: a shorter one would act on a blip"
// +kubebuilder:validation:XValidation:rule="!self.after.matches('^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$') || duration(self.after) <= duration('24h')",message="after must be at most 24h"
type Failover struct {
	// mode is Never, Replace or Fenced. Replace starts the workload elsewhere though it may still
	// run. Fenced first has it freeze itself, as it also does while the hub is down.
	// +kubebuilder:default=Never
	// +optional
	Mode FailoverMode `json:"mode,omitempty"`

	// after is how long the hub must have seen the Seed out of reach. With Fenced it is also the lease.
	// +kubebuilder:default="2m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,8}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration in the units s, m and h, such as 90s, 10m or 24h"
	// +optional
	After metav1.Duration `json:"after,omitzero"`

	// acceptDataLoss lets a workload with volumes or frozen state fail over, and start without them.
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

// FailoverAnnotation on a Seed that is out of reach holds a Release. The hub removes it when the Seed is back.
const FailoverAnnotation = "seedbed.dev/failover"

// Release is an admin's word on a Seed that is out of reach.
type Release string

// The values of Release.
const (
	// ReleaseHeld frees its workloads from the brake, and restored ones from waiting for it.
	ReleaseHeld Release = "release"
	// ReleaseDead also says that nothing runs there, so workloads of the mode Never move too, and deletions end.
	ReleaseDead Release = "dead"
)

// FleetFailoverHeld is the Fleet's condition that is True while more than half the Seeds are out of reach.
const FleetFailoverHeld = "FailoverHeld"

// Reasons of FailoverHeld.
const (
	ReasonMostSeedsDown = "MostSeedsDown"
	ReasonMostSeedsUp   = "MostSeedsUp"
)

// What a restore goes by.
const (
	// ClusterIDAnnotation on a Seed is the hub's copy of status.clusterID, for backups to hold.
	ClusterIDAnnotation = "seedbed.dev/cluster-id"
	// RestoredAnnotation marks what "seedbed restore" has made. On a workload it holds the Origin of its copies.
	// An object with no room for another annotation gets it as a label, so read it with RestoreMark.
	RestoredAnnotation = "seedbed.dev/restored"
	// SavedVersionAnnotation on a restored ConfigMap or Secret says which version of it the backup had.
	SavedVersionAnnotation = "seedbed.dev/saved-version"
	// RetiredLabel, set to "true", is on a Sandbox that left its pool at a restore, because a claim may have had it.
	RetiredLabel = "seedbed.dev/retired"
	// OverwriteCopyAnnotation on a restored workload, ConfigMap or Secret, with any value, has it sent though a spoke has a later version.
	OverwriteCopyAnnotation = "seedbed.dev/overwrite-copy"
)

// Reasons of a workload's conditions, around a failover or a restore.
const (
	ReasonGracePeriod        = "GracePeriod"
	ReasonFailoverHeld       = "FailoverHeld"
	ReasonRestoring          = "Restoring"
	ReasonCopyContested      = "CopyContested"
	ReasonChangedSinceBackup = "ChangedSinceBackup"
	ReasonNoLease            = "NoLease"
)
