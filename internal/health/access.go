package health

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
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
	Doubt Finding
}

// AccessTo returns the access to the named Seed. The Seed is nil if it does not exist.
func AccessTo(name string, seed *seedbed.Seed) Access {
	if seed == nil {
		return Access{Unreachable: true, Doubt: Bad(seedbed.ReasonSeedUnreachable,
			"Seed %s does not exist: an admin must register it again", name)}
	}
	access := Access{Paused: Paused(seed), Terminating: seed.DeletionTimestamp != nil}
	if access.Terminating {
		access.Leave = seedbed.LeaveMode(seed.Annotations[seedbed.LeaveAnnotation])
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
			access.Unreachable = true
			access.Doubt = Bad(seedbed.ReasonSeedUnreachable, "Seed %s has been out of reach %s", name, since)
			return access
		case condition.Reason != seedbed.ReasonSpecPending && condition.Reason != seedbed.ReasonSeedletIncompatible:
			access.Doubt = Bad(seedbed.ReasonSeedletSilent, "The seedlet of Seed %s has not reported %s", name, since)
		}
	}
	return access
}
