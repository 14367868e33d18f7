// Package mirror works out a bound workload's status on the hub. It is pure.
package statussync

import (
	"cmp"
	"fmt"
	"slices"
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
	// Copy is nil if none is in sight.
	Copy workload.Workload
	// Lost means that the copy once arrived, that the spoke now says it is not
	// there, and that it must not be made again.
	Lost bool
	// Obstacle is what keeps the copy from being delivered, or withdrawn.
	Obstacle *conditions.Cause
	// Doubt says why the copy's status cannot be trusted.
	Doubt conditions.Cause
	// Runtime is what runs the Seed's Sandboxes.
	Runtime seedbed.SandboxRuntime
	// SeedDead means that an admin has said so, and the workload may fail over whatever its policy.
	SeedDead bool
}

// Apply brings the workload's status in line with the facts. Applied again with
// the same facts, at any later time, it changes nothing.
func Apply(w workload.Workload, facts Observation, now time.Time) {
	if facts.Binding.Next != nil && w.Object().GetDeletionTimestamp() == nil && !w.Finished() {
		status := w.Status()
		setMoving(&status, facts, now)
		sortConditions(&status)
		w.SetStatus(status)
		return
	}
	doubt := facts.Doubt
	reported, err := takeCopyStatus(w, facts, now)
	if err != nil {
		doubt = conditions.False(seedbed.ReasonCopyUnreadable, "The copy on Seed %s cannot be read: %v", facts.Binding.Seed, err)
	}
	if doubt.Reason == seedbed.ReasonSeedUnreachable && !facts.Binding.Failover.Moves() && !facts.SeedDead && !workload.IsUnclaimedMember(w.Object()) {
		doubt.Message += ". With no failover in its PlacementPolicy, this waits for the Seed to return"
	}
	if facts.Lost {
		w.(workload.Failable).Fail(lostMessage(w, facts.Binding))
	}

	status := w.Status()
	setPlaced(w, &status, facts.Binding, now)
	setDispatched(w, &status, facts, now)
	setExtension(w, &status, facts.Binding, now)
	switch generation := w.Object().GetGeneration(); {
	case facts.Lost:
		status.Set(condition(seedbed.WorkloadDispatched, metav1.ConditionFalse, seedbed.ReasonCopyLost, status.Message, generation), now)
		status.Set(condition(seedbed.WorkloadReady, metav1.ConditionFalse, seedbed.ReasonCopyLost, status.Message, generation), now)
	case !w.Finished():
		setUnfinished(w, &status, doubt, reported, now)
	case status.Condition(seedbed.WorkloadWithdrawn) != nil:
		status.Message = status.Obstacle().Message
	}
	if w.Finished() {
		setFinished(&status, now)
		if facts.Copy == nil && doubt.Reason == "" { // a copy goes only after its Pod
			status.Remove(seedbed.WorkloadPodStopping)
		}
	}
	sortConditions(&status)
	w.SetStatus(status)
}

// setFinished dates the end by the hub's clock, and corrects a runtime that leaves Ready as it was.
func setFinished(status *workload.Status, now time.Time) {
	reason := agents.ReasonFailed
	if status.Phase == agents.ReasonSucceeded {
		reason = agents.ReasonSucceeded
	}
	status.Set(condition(seedbed.WorkloadFinished, metav1.ConditionTrue, reason, "", status.ObservedGeneration), now)
	if ready := status.Condition(seedbed.WorkloadReady); ready == nil || ready.Status != metav1.ConditionFalse {
		ended := status.Condition(seedbed.WorkloadFinished).LastTransitionTime.Time
		status.Set(condition(seedbed.WorkloadReady, metav1.ConditionFalse, reason, "It has ended", status.ObservedGeneration), ended)
	}
}

func setPlaced(w workload.Workload, status *workload.Status, b binding.Binding, now time.Time) {
	status.Set(condition(seedbed.WorkloadPlaced, metav1.ConditionTrue, seedbed.ReasonBound,
		fmt.Sprintf("Placed on Seed %s, datacenter %s", b.Seed, b.Datacenter), b.Generation), now)
	if workload.Admitted(w, b) {
		status.Remove(seedbed.WorkloadAdmitted)
	}
}

func setDispatched(w workload.Workload, status *workload.Status, facts Observation, now time.Time) {
	obstacle := facts.Obstacle
	switch {
	case obstacle != nil && w.Object().GetDeletionTimestamp() != nil:
		status.Set(condition(seedbed.WorkloadWithdrawn, metav1.ConditionFalse, obstacle.Reason, obstacle.Message, w.Object().GetGeneration()), now)
		obstacle = nil
	case obstacle != nil:
		reason := obstacle.Reason
		if facts.Copy != nil || status.Delivered() {
			reason = seedbed.ReasonUpdatePending // which keeps on record that a copy arrived
		}
		status.Set(condition(seedbed.WorkloadDispatched, metav1.ConditionFalse, reason, obstacle.Message, facts.Binding.Generation), now)
	}
	if obstacle == nil && facts.Copy != nil {
		status.Set(condition(seedbed.WorkloadDispatched, metav1.ConditionTrue, seedbed.ReasonDelivered, "", generationHeld(facts)), now)
	}
}

// setUnfinished adds what the hub knows better than the spoke's last word.
func setUnfinished(w workload.Workload, status *workload.Status, doubt conditions.Cause, reported bool, now time.Time) {
	if !reported {
		status.Message = ""
	}
	if doubt.Reason != "" {
		status.Set(condition(seedbed.WorkloadReady, metav1.ConditionUnknown, doubt.Reason, doubt.Message, status.ObservedGeneration), now)
		status.Message = doubt.Message
	} else if status.ObservedGeneration == 0 && !reported {
		status.Remove(seedbed.WorkloadReady) // left from an outage before the spoke ever spoke
	}
	if obstacle := status.Obstacle(); obstacle != nil {
		status.Message = obstacle.Message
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

// lostMessage also names a binding that was made for another object, which an exported manifest brings with it.
func lostMessage(w workload.Workload, b binding.Binding) string {
	message := fmt.Sprintf("The copy on Seed %s was deleted there, and will not be started again", b.Seed)
	if _, restored := seedbed.RestoreMark(w.Object()); restored {
		message += ". This object was restored from a backup"
	} else if b.Origin != "" && b.Origin != string(w.Object().GetUID()) {
		message += fmt.Sprintf(`. This object was created with an earlier one's binding, in the annotation %s. To start a new one from an exported manifest, delete this and use "seedbed apply", which leaves the binding out`, seedbed.BindingAnnotation)
	}
	return message
}
