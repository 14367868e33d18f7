package seedstatus

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// Paused reports whether the Seed has the SkipReconcilingAnnotation, whatever its value.
func Paused(seed *seedbed.Seed) bool {
	return metav1.HasAnnotation(seed.ObjectMeta, seedbed.SkipReconcilingAnnotation)
}

// Healthy reports whether all of the Seed's ConditionTypes are True.
func Healthy(seed *seedbed.Seed) bool {
	for _, conditionType := range ConditionTypes {
		if seed.Status.Conditions[conditionType].Status != metav1.ConditionTrue {
			return false
		}
	}
	return true
}

// Connected reports whether the hub can reach the spoke with a valid credential, whatever the state of the seedlet.
func Connected(seed *seedbed.Seed) bool {
	conditions := seed.Status.Conditions
	return conditions[seedbed.SeedKubeconfigValid].Status == metav1.ConditionTrue && conditions[seedbed.SeedReachable].Status == metav1.ConditionTrue
}

// HubHeartbeatStale reports whether a hub has written the Fleet's heartbeat before, and has since missed three heartbeats.
func HubHeartbeatStale(fleet *seedbed.Fleet, now time.Time) bool {
	heartbeat := fleet.Status.LastHeartbeatTime
	return !heartbeat.IsZero() && now.Sub(heartbeat.Time) > 3*HeartbeatInterval
}

// FailoverHeld returns the message that says why the failover hold is active, or "" if it is not. fleet may be nil.
func FailoverHeld(fleet *seedbed.Fleet) string {
	if fleet == nil || !meta.IsStatusConditionTrue(fleet.Status.Conditions, seedbed.FleetFailoverHeld) {
		return ""
	}
	return meta.FindStatusCondition(fleet.Status.Conditions, seedbed.FleetFailoverHeld).Message
}

// Access says what a Seed's state means for the workloads that are bound to the Seed. It is derived only from the stored Seed, so
// its messages do not change when the hub restarts.
type Access struct {
	// Paused means that the hub must not write to the spoke.
	Paused bool
	// Terminating means that the Seed is being deleted. Leave then says whether the deletion waits for the Seed's workloads.
	Terminating bool
	Leave       seedbed.LeaveMode
	// Unreachable means that the spoke can be neither read nor written.
	Unreachable bool
	// StaleCause says why the status of the Seed's copies may be stale. It is the zero value while their status is current.
	StaleCause conditions.Cause
	// TakenOver means that the Seed is unreachable because another hub now controls the spoke.
	TakenOver bool
	// Release is what an admin has declared about the outage with "seedbed failover", if anything.
	Release seedbed.Release
}

// Down reports whether the Seed has an outage that can lead to failover: the Seed is unreachable or its seedlet has stopped
// reporting, and the cause is not a takeover by another hub.
func (a Access) Down() bool { return a.StaleCause.Reason != "" && !a.TakenOver }

// ClusterID returns the id of the Seed's cluster. It returns "" unless this hub, or a hub from whose backup it was restored, has
// reached that cluster.
func ClusterID(seed *seedbed.Seed) string {
	return cmp.Or(seed.Status.ClusterID, seed.Annotations[seedbed.ClusterIDAnnotation])
}

// AccessTo returns the Access for the named Seed. seed is nil if the Seed does not exist.
func AccessTo(name string, seed *seedbed.Seed) Access {
	if seed == nil {
		return Access{Unreachable: true, StaleCause: conditions.False(seedbed.ReasonSeedUnreachable,
			"Seed %s does not exist: an admin must register it again", name)}
	}
	access := Access{Paused: Paused(seed), Terminating: seed.DeletionTimestamp != nil}
	if access.Terminating {
		access.Leave = seedbed.LeaveMode(seed.Annotations[seedbed.LeaveAnnotation])
	}
	if release := seedbed.Release(seed.Annotations[seedbed.FailoverAnnotation]); release == seedbed.ReleaseHeld || release == seedbed.ReleaseDead {
		access.Release = release
	}
	for _, conditionType := range ConditionTypes {
		condition := seed.Status.Conditions[conditionType]
		if condition.Status != metav1.ConditionFalse {
			continue
		}
		since := fmt.Sprintf("since %s (%s): an admin can see why in the Seed's status",
			condition.LastTransitionTime.UTC().Format(time.RFC3339), condition.Reason)
		switch {
		case conditionType == seedbed.SeedKubeconfigValid, conditionType == seedbed.SeedReachable:
			access.Unreachable, access.TakenOver = true, condition.Reason == seedbed.ReasonOtherHub
			access.StaleCause = conditions.False(seedbed.ReasonSeedUnreachable, "Seed %s has been unreachable %s", name, since)
			return access
		case condition.Reason != seedbed.ReasonSpecPending && condition.Reason != seedbed.ReasonSeedletIncompatible:
			access.StaleCause = conditions.False(seedbed.ReasonSeedletSilent, "The seedlet of Seed %s has not reported %s", name, since)
		}
	}
	return access
}
