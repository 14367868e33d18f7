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

// Paused reports whether the Seed bears the skip annotation, whatever its value.
func Paused(seed *seedbed.Seed) bool {
	return metav1.HasAnnotation(seed.ObjectMeta, seedbed.SkipReconcilingAnnotation)
}

// Healthy reports whether all four conditions are True.
func Healthy(seed *seedbed.Seed) bool {
	for _, conditionType := range ConditionTypes {
		if seed.Status.Conditions[conditionType].Status != metav1.ConditionTrue {
			return false
		}
	}
	return true
}

// Connected reports whether the hub's credential works, whatever the state of the seedlet.
func Connected(seed *seedbed.Seed) bool {
	conditions := seed.Status.Conditions
	return conditions[seedbed.SeedKubeconfigValid].Status == metav1.ConditionTrue && conditions[seedbed.SeedReachable].Status == metav1.ConditionTrue
}

// HubSilent reports whether a hub has run, and has since missed three heartbeats.
func HubSilent(fleet *seedbed.Fleet, now time.Time) bool {
	beat := fleet.Status.LastHeartbeatTime
	return !beat.IsZero() && now.Sub(beat.Time) > 3*HeartbeatInterval
}

// FailoverHeld says why the brake is on, or nothing. The Fleet may be nil.
func FailoverHeld(fleet *seedbed.Fleet) string {
	if fleet == nil || !meta.IsStatusConditionTrue(fleet.Status.Conditions, seedbed.FleetFailoverHeld) {
		return ""
	}
	return meta.FindStatusCondition(fleet.Status.Conditions, seedbed.FleetFailoverHeld).Message
}

// Access is what a Seed's state means for the workloads bound to it. It comes from
// stored status alone, so its messages do not change when the hub restarts.
type Access struct {
	// Paused forbids writes to the spoke.
	Paused bool
	// Terminating means that the Seed is being deleted. Leave then says whether it waits for its workloads.
	Terminating bool
	Leave       seedbed.LeaveMode
	// Unreachable means that the spoke can be neither read nor written.
	Unreachable bool
	// Doubt, if set, says why the copies' status cannot be trusted.
	Doubt conditions.Cause
	// TakenOver means that the cause is another hub, which now holds the spoke.
	TakenOver bool
	// Release is an admin's word on the outage.
	Release seedbed.Release
}

// Down reports whether the Seed is out of reach in a way that calls for failover.
func (a Access) Down() bool { return a.Doubt.Reason != "" && !a.TakenOver }

// ClusterID returns that of the Seed's cluster, if this hub or one that it was restored from has ever reached it.
func ClusterID(seed *seedbed.Seed) string {
	return cmp.Or(seed.Status.ClusterID, seed.Annotations[seedbed.ClusterIDAnnotation])
}

// AccessTo returns the access to the named Seed. The Seed is nil if it does not exist.
func AccessTo(name string, seed *seedbed.Seed) Access {
	if seed == nil {
		return Access{Unreachable: true, Doubt: conditions.False(seedbed.ReasonSeedUnreachable,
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
			access.Doubt = conditions.False(seedbed.ReasonSeedUnreachable, "Seed %s has been out of reach %s", name, since)
			return access
		case condition.Reason != seedbed.ReasonSpecPending && condition.Reason != seedbed.ReasonSeedletIncompatible:
			access.Doubt = conditions.False(seedbed.ReasonSeedletSilent, "The seedlet of Seed %s has not reported %s", name, since)
		}
	}
	return access
}
