// Package statussync computes a workload's status on the hub, from the status of its copy and from what the placement and
// dispatch controllers have found. It limits what a spoke can put into that status. Only Writer makes API calls.
package statussync

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Observation is what dispatch found out about a workload.
type Observation struct {
	Binding binding.Binding
	// Copy is nil if the hub has not observed a copy.
	Copy workload.Workload
	// Lost means that the copy once existed, that the spoke has confirmed it is gone, and that it must not be created again.
	Lost bool
	// DispatchError, if set, says why the copy cannot be created, updated or deleted.
	DispatchError *conditions.Cause
	// StaleCause, if set, says why the copy's status is unknown or may be out of date.
	StaleCause conditions.Cause
	// Runtime is the controller that runs Sandboxes on the Seed.
	Runtime seedbed.SandboxRuntime
	// SeedDead means that an admin has declared the Seed dead, so the workload may fail over whatever its policy says.
	SeedDead bool
}

// Apply updates the workload's status in memory from the observation. Calling it again with the same observation, at any
// later time, changes nothing.
func Apply(w workload.Workload, observation Observation, now time.Time) {
	if observation.Binding.Next != nil && w.Object().GetDeletionTimestamp() == nil && !w.Finished() {
		status := w.Status()
		setMoving(&status, observation, now)
		sortConditions(&status)
		w.SetStatus(status)
		return
	}
	stale, wasDelayed := observation.StaleCause, w.StartState() == workload.Delayed
	reported, err := mirrorCopyStatus(w, observation, now)
	if err != nil {
		stale = conditions.False(seedbed.ReasonCopyUnreadable, "The copy on Seed %s cannot be read: %v", observation.Binding.Seed, err)
	}
	if stale.Reason == seedbed.ReasonSeedUnreachable && !observation.Binding.Failover.Moves() && !observation.SeedDead && !workload.IsUnclaimedMember(w.Object()) {
		stale.Message += ". The workload has no failover in its PlacementPolicy, so it waits for the Seed to return"
	}
	if observation.Lost {
		w.(workload.Failable).Fail(lostMessage(w, observation.Binding))
	}

	status := w.Status()
	if reported && wasDelayed && w.StartState() == workload.Unscheduled {
		// The start timeout counts from this condition's transition time, and must not include the time spent in a spoke's queue.
		status.RemoveCondition(seedbed.WorkloadDispatched)
	}
	setPlaced(w, &status, observation.Binding, now)
	setProbeValid(&status)
	setDispatched(w, &status, observation, now)
	setExtension(w, &status, observation.Binding, now)
	switch generation := w.Object().GetGeneration(); {
	case observation.Lost:
		status.SetCondition(condition(seedbed.WorkloadDispatched, metav1.ConditionFalse, seedbed.ReasonCopyLost, status.Message, generation), now)
		status.SetCondition(condition(seedbed.WorkloadReady, metav1.ConditionFalse, seedbed.ReasonCopyLost, status.Message, generation), now)
	case !w.Finished():
		setUnfinished(w, &status, stale, reported, now)
	case status.Condition(seedbed.WorkloadWithdrawn) != nil:
		status.Message = status.BlockingCondition().Message
	}
	if w.Finished() {
		setFinished(&status, now)
		if observation.Copy == nil && stale.Reason == "" { // A copy is removed only after its Pod is gone.
			status.RemoveCondition(seedbed.WorkloadPodStopping)
		}
	}
	sortConditions(&status)
	w.SetStatus(status)
}

// setFinished sets the Finished condition, timed by the hub's clock. It also sets Ready to False if the runtime has not done so.
func setFinished(status *workload.Status, now time.Time) {
	reason := agents.ReasonFailed
	if status.Phase == agents.ReasonSucceeded {
		reason = agents.ReasonSucceeded
	}
	status.SetCondition(condition(seedbed.WorkloadFinished, metav1.ConditionTrue, reason, "", status.ObservedGeneration), now)
	if ready := status.Condition(seedbed.WorkloadReady); ready == nil || ready.Status != metav1.ConditionFalse {
		ended := status.Condition(seedbed.WorkloadFinished).LastTransitionTime.Time
		status.SetCondition(condition(seedbed.WorkloadReady, metav1.ConditionFalse, reason, "The workload has finished", status.ObservedGeneration), ended)
	}
}

func setPlaced(w workload.Workload, status *workload.Status, b binding.Binding, now time.Time) {
	status.SetCondition(condition(seedbed.WorkloadPlaced, metav1.ConditionTrue, seedbed.ReasonBound,
		fmt.Sprintf("Placed on Seed %s, datacenter %s", b.Seed, b.Datacenter), b.Generation), now)
	if workload.Admitted(w, b) {
		status.RemoveCondition(seedbed.WorkloadAdmitted)
	}
}

// setProbeValid repeats the refusal of a probe in the condition in which programs that were written for OpenKruise look for it.
func setProbeValid(status *workload.Status) {
	cause := status.BlockingCondition()
	if cause == nil || cause.Reason != seedbed.ReasonInvalidSpec || (!strings.Contains(cause.Message, "spec.probes") && !strings.Contains(cause.Message, "spec.autoPausePolicy")) {
		status.RemoveCondition(agents.ConditionProbeValid)
		return
	}
	status.SetCondition(condition(agents.ConditionProbeValid, metav1.ConditionFalse, cause.Reason, cause.Message, cause.ObservedGeneration), cause.LastTransitionTime.Time)
}

func setDispatched(w workload.Workload, status *workload.Status, observation Observation, now time.Time) {
	cause := observation.DispatchError
	switch {
	case cause != nil && w.Object().GetDeletionTimestamp() != nil:
		status.SetCondition(condition(seedbed.WorkloadWithdrawn, metav1.ConditionFalse, cause.Reason, cause.Message, w.Object().GetGeneration()), now)
		cause = nil
	case cause != nil:
		reason := cause.Reason
		if observation.Copy != nil || status.Delivered() {
			reason = seedbed.ReasonUpdatePending // This reason preserves the fact that a copy was delivered.
		}
		status.SetCondition(condition(seedbed.WorkloadDispatched, metav1.ConditionFalse, reason, cause.Message, observation.Binding.Generation), now)
	}
	if cause == nil && observation.Copy != nil {
		status.SetCondition(condition(seedbed.WorkloadDispatched, metav1.ConditionTrue, seedbed.ReasonDelivered, "", copyGeneration(observation)), now)
	}
}

// setUnfinished overrides the spoke's last report where the hub knows better. reported means that the copy's status was mirrored.
func setUnfinished(w workload.Workload, status *workload.Status, stale conditions.Cause, reported bool, now time.Time) {
	if !reported {
		status.Message = ""
	}
	if stale.Reason != "" {
		status.SetCondition(condition(seedbed.WorkloadReady, metav1.ConditionUnknown, stale.Reason, stale.Message, status.ObservedGeneration), now)
		status.Message = stale.Message
	} else if status.ObservedGeneration == 0 && !reported {
		status.RemoveCondition(seedbed.WorkloadReady) // The condition is left over from an outage before the spoke's first report.
	}
	if cause := status.BlockingCondition(); cause != nil {
		status.Message = cause.Message
	}
	status.Phase = cmp.Or(status.Phase, workload.PhasePending)
	if w.Object().GetDeletionTimestamp() != nil {
		status.Phase = workload.PhaseTerminating
	}
}

func condition(conditionType string, status metav1.ConditionStatus, reason, message string, generation int64) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message, ObservedGeneration: generation}
}

func sortConditions(status *workload.Status) {
	slices.SortFunc(status.Conditions, func(a, b metav1.Condition) int { return cmp.Compare(a.Type, b.Type) })
}

// lostMessage explains that the copy is lost. It also points out a binding that was made for another object, as happens when a
// workload is created from an exported manifest.
func lostMessage(w workload.Workload, b binding.Binding) string {
	message := fmt.Sprintf("The copy on Seed %s was deleted on the spoke, and will not be started again", b.Seed)
	if _, restored := seedbed.RestoreMark(w.Object()); restored {
		message += ". This object was restored from a backup"
	} else if b.Origin != "" && b.Origin != string(w.Object().GetUID()) {
		message += fmt.Sprintf(`. This object was created with the binding of an earlier object, in the annotation %s. To start a new workload from an exported manifest, delete this object and use "seedbed apply", which leaves the binding out`, seedbed.BindingAnnotation)
	}
	return message
}

// SetBlocked sets a condition to False, to say why a workload is not placed, why its spec change is not
// admitted, or why it cannot move.
func SetBlocked(w workload.Workload, conditionType, reason, message string, now time.Time) {
	status := w.Status()
	status.SetCondition(condition(conditionType, metav1.ConditionFalse, reason, message, w.Object().GetGeneration()), now)
	setProbeValid(&status)
	if !w.Finished() && conditionType != seedbed.WorkloadMovable {
		status.Phase = cmp.Or(status.Phase, workload.PhasePending)
		status.Message = status.BlockingCondition().Message
		if reason == seedbed.ReasonBindingLost || reason == seedbed.ReasonSeedLeft { // The hub can no longer observe the copy.
			status.SetCondition(condition(seedbed.WorkloadReady, metav1.ConditionUnknown, reason, message, status.ObservedGeneration), now)
		}
	}
	sortConditions(&status)
	w.SetStatus(status)
}

// SetSeedLeft reports in a workload's status that its Seed has left the fleet.
func SetSeedLeft(w workload.Workload, seed string, now time.Time) {
	SetBlocked(w, seedbed.WorkloadPlaced, seedbed.ReasonSeedLeft, fmt.Sprintf(
		"Seed %s has left the fleet, and the workload may still run there. The hub will not place it again: to run it elsewhere, delete it and create it again", seed), now)
}
