// Package relocation decides whether a placed workload should go elsewhere. It is pure.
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
	// DefaultStartTimeout applies to a datacenter that sets none.
	DefaultStartTimeout = 2 * time.Minute
	// refusalTimeout is shorter, since no autoscaler cures a refusal.
	refusalTimeout = 30 * time.Second
	// A workload that starts nowhere tries maxTries places, and then, after rest, all over again.
	maxTries = 8
	rest     = 10 * time.Minute
)

// MoveDecision is a reason to move. The zero value is none.
type MoveDecision struct {
	// Cause begins a sentence for the workload's owner.
	Cause string
	// Avoid names the Seeds and slots that it must not go to.
	Avoid []string
	// Unstarted means that it has never run, and Abandon that its Seed is out of reach. With neither, that is being drained.
	Unstarted, Abandon bool
	// Held says why it must not go yet.
	Held *conditions.Cause
	// Wake is when to ask again though nothing has happened. Zero means never.
	Wake time.Duration
}

// DecideMove returns a workload's urge to leave its Seed.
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
	sent, start := status.Condition(seedbed.WorkloadDispatched), w.Start()
	var here, cause string
	switch {
	case sent == nil || workload.HasRun(w, b) || !seedstatus.Healthy(seed):
		return MoveDecision{}
	case start == workload.Refused, refused(sent):
		here, cause, timeout = b.Seed, "Seed %s has refused it for %s", min(timeout, refusalTimeout)
	case status.Delivered():
		here, cause = b.Seed+"/"+b.Datacenter, "Seed %s has found it no node in %s"
	default:
		return MoveDecision{}
	}

	waited := now.Sub(sent.LastTransitionTime.Time)
	urge := MoveDecision{Cause: fmt.Sprintf(cause, b.Seed, timeout), Avoid: []string{here}, Unstarted: true}
	switch {
	case waited < timeout:
		return MoveDecision{Wake: timeout - waited}
	case waited >= timeout+rest:
	case len(b.Tried)+1 >= maxTries:
		return MoveDecision{Wake: timeout + rest - waited}
	default:
		urge.Avoid, urge.Wake = append(urge.Avoid, b.Tried...), timeout+rest-waited
	}
	return urge
}

func refused(sent *metav1.Condition) bool {
	return sent.Status == metav1.ConditionFalse &&
		slices.Contains([]string{seedbed.ReasonSpokeRefused, seedbed.ReasonNameTaken, seedbed.ReasonNamespaceNotAdopted}, sent.Reason)
}

// Blocker says why a workload cannot leave its Seed, wherever there may be room, or returns nil.
func Blocker(w workload.Workload, b binding.Binding, seed *seedbed.Seed) error {
	switch access := seedstatus.AccessTo(b.Seed, seed); {
	case access.Doubt.Reason != "":
		return &conditions.Cause{Reason: access.Doubt.Reason, Message: "it cannot be stopped there: " + access.Doubt.Message}
	case access.Paused:
		return &conditions.Cause{Reason: seedbed.ReasonSeedPaused, Message: "the Seed is paused"}
	}
	return changePending(w, b)
}

func changePending(w workload.Workload, b binding.Binding) error {
	if workload.Admitted(w, b) {
		return nil
	}
	return &conditions.Cause{Reason: seedbed.ReasonChangePending, Message: "a change of its spec, or a resume, is held back: undo or mend that"}
}

// Blocker is the function of that name, or its like for a failover.
func (u MoveDecision) Blocker(w workload.Workload, b binding.Binding, seed *seedbed.Seed) error {
	switch {
	case !u.Abandon:
		return Blocker(w, b, seed)
	case u.Held != nil:
		return u.Held
	}
	return changePending(w, b)
}

// Loss names the data that the move would delete. Its error says that nobody has allowed that.
func (u MoveDecision) Loss(w workload.Workload, b binding.Binding, seed *seedbed.Seed, now time.Time) (string, error) {
	switch data := workload.DataOf(w, b, now); {
	case data == "", u.Unstarted:
		return "", nil
	case u.Abandon && !b.Failover.AcceptDataLoss:
		return "", &conditions.Cause{Reason: seedbed.ReasonHoldsData, Message: "a failover would lose its " + data + ", and it was placed without failover.acceptDataLoss"}
	case !u.Abandon && seed.Spec.Drain != seedbed.DrainMoveAndDeleteData:
		return "", &conditions.Cause{Reason: seedbed.ReasonHoldsData, Message: "a move would lose its " + data + ", and the drain lacks --delete-data"}
	default:
		return data, nil
	}
}

// StillOrdered reports whether a drain still asks for a move that has yet to begin.
func StillOrdered(move *seedbed.Move, mode seedbed.DrainMode) bool {
	return move.Unstarted || mode == seedbed.DrainMoveAndDeleteData || (mode == seedbed.DrainMove && move.Loses == "")
}
