package failover

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const (
	// DefaultStartTimeout applies to a datacenter that sets no startTimeout.
	DefaultStartTimeout = 2 * time.Minute
	// refusalTimeout applies when the spoke refuses the copy or its Pod. It is shorter, because no autoscaler can fix a refusal.
	refusalTimeout = 30 * time.Second
	// A workload that cannot start is tried in up to maxTries places. After retryPause, all places are tried again.
	maxTries   = 8
	retryPause = 10 * time.Minute
)

// MoveDecision says why a workload should leave its Seed. An empty Cause means that the workload should stay.
type MoveDecision struct {
	// Cause is the start of a sentence for the workload's owner, such as "Seed east is being drained".
	Cause string
	// Avoid lists where the workload must not go, each as "seed" or "seed/datacenter".
	Avoid []string
	// Unstarted means that the workload has never run. Failover means that its Seed is unreachable. If neither is set, the Seed is being drained.
	Unstarted, Failover bool
	// Blocked, if set, says why the failover must not start yet.
	Blocked *conditions.Cause
	// RequeueAfter is when the decision can change through the passing of time alone. Zero means never.
	RequeueAfter time.Duration
}

// DecideMove decides whether a workload should move because its Seed is being drained, or because it has not started in time.
func DecideMove(w workload.Workload, b binding.Binding, seed *seedbed.Seed, now time.Time) MoveDecision {
	if w.Finished() {
		return MoveDecision{}
	}
	if seed.Spec.Drain != "" {
		return MoveDecision{Cause: fmt.Sprintf("Seed %s is being drained", b.Seed), Avoid: []string{b.Seed}}
	}

	status, timeout := w.Status(), DefaultStartTimeout
	if declared := seed.Spec.Datacenters[b.Datacenter].StartTimeout; declared != nil {
		timeout = declared.Duration
	}
	dispatched, start := status.Condition(seedbed.WorkloadDispatched), w.StartState()
	var avoid, cause string
	switch {
	case dispatched == nil || workload.HasRun(w, b) || !seedstatus.Healthy(seed):
		return MoveDecision{}
	case start == workload.Refused, refused(dispatched):
		avoid, cause, timeout = b.Seed, "Seed %s has refused the workload for %s", min(timeout, refusalTimeout)
	case start == workload.Unscheduled && status.Delivered():
		avoid, cause = b.Seed+"/"+b.Datacenter, "No node on Seed %s could schedule the Pod within %s"
	default:
		return MoveDecision{}
	}

	waited := now.Sub(dispatched.LastTransitionTime.Time)
	decision := MoveDecision{Cause: fmt.Sprintf(cause, b.Seed, timeout), Avoid: []string{avoid}, Unstarted: true}
	switch {
	case waited < timeout:
		return MoveDecision{RequeueAfter: timeout - waited}
	case waited >= timeout+retryPause: // The places that were tried before are allowed again.
	case len(b.Tried)+1 >= maxTries:
		return MoveDecision{RequeueAfter: timeout + retryPause - waited}
	default:
		decision.Avoid, decision.RequeueAfter = append(decision.Avoid, b.Tried...), timeout+retryPause-waited
	}
	return decision
}

func refused(dispatched *metav1.Condition) bool {
	return dispatched.Status == metav1.ConditionFalse &&
		slices.Contains([]string{seedbed.ReasonSpokeRefused, seedbed.ReasonNameTaken, seedbed.ReasonNamespaceNotAdopted}, dispatched.Reason)
}

// CheckMovable returns an error that says why a workload cannot move off its Seed, whatever capacity other Seeds have, or nil.
func CheckMovable(w workload.Workload, b binding.Binding, seed *seedbed.Seed) error {
	switch access := seedstatus.AccessTo(b.Seed, seed); {
	case access.StaleCause.Reason != "":
		return conditions.Errorf(access.StaleCause.Reason, "the workload cannot be stopped there: %s", access.StaleCause.Message)
	case access.Paused:
		return seedPausedCause()
	}
	return checkAdmitted(w, b)
}

func seedPausedCause() *conditions.Cause {
	return conditions.Errorf(seedbed.ReasonSeedPaused, "the Seed is paused until an admin removes its annotation %s", seedbed.SkipReconcilingAnnotation)
}

func checkAdmitted(w workload.Workload, b binding.Binding) error {
	if workload.SpecAdmitted(w, b) { // A wake that waits for room is no obstacle, because a move starts the Sandbox.
		return nil
	}
	return conditions.Errorf(seedbed.ReasonChangePending, "a spec change or a resume of the workload has not been admitted: undo or fix that change")
}

// CheckMovable returns an error that says why the decision cannot be carried out now, or nil. Unlike a move, a failover does not
// need the Seed to be reachable.
func (d MoveDecision) CheckMovable(w workload.Workload, b binding.Binding, seed *seedbed.Seed) error {
	switch {
	case !d.Failover:
		return CheckMovable(w, b, seed)
	case d.Blocked != nil:
		return d.Blocked
	}
	return checkAdmitted(w, b)
}

// DataLoss describes the data that the move would delete. It returns an error if that loss has not been allowed.
func (d MoveDecision) DataLoss(w workload.Workload, b binding.Binding, seed *seedbed.Seed, now time.Time) (string, error) {
	switch data := workload.DataOf(w, b, now); {
	case data == "", d.Unstarted:
		return "", nil
	case d.Failover && !b.Failover.AcceptDataLoss:
		return "", conditions.Errorf(seedbed.ReasonHoldsData, "a failover would lose the workload's %s, and the workload was placed without failover.acceptDataLoss", data)
	case !d.Failover && seed.Spec.Drain != seedbed.DrainMoveAndDeleteData:
		return "", conditions.Errorf(seedbed.ReasonHoldsData, "a move would lose the workload's %s, and the drain was started without --delete-data", data)
	default:
		return data, nil
	}
}

// DrainStillRequests reports whether the drain mode still calls for a move whose copy has not been deleted yet. The move of a
// workload that never started does not depend on a drain.
func DrainStillRequests(move *seedbed.Move, mode seedbed.DrainMode) bool {
	return move.Unstarted || mode == seedbed.DrainMoveAndDeleteData || (mode == seedbed.DrainMove && move.Loses == "")
}
