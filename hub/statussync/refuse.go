package statussync

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Refuse says in a workload's status why it is not placed, or a change is not admitted, or it cannot move.
func Refuse(w workload.Workload, conditionType, reason, message string, now time.Time) {
	status := w.Status()
	status.Set(condition(conditionType, metav1.ConditionFalse, reason, message, w.Object().GetGeneration()), now)
	if !w.Finished() && conditionType != seedbed.WorkloadMovable {
		status.Phase = cmp.Or(status.Phase, workload.PhasePending)
		status.Message = status.Obstacle().Message
		if reason == seedbed.ReasonBindingLost || reason == seedbed.ReasonSeedLeft { // the copy is out of sight
			status.Set(condition(seedbed.WorkloadReady, metav1.ConditionUnknown, reason, message, status.ObservedGeneration), now)
		}
	}
	sortConditions(&status)
	w.SetStatus(status)
}

// Left says in a workload's status that its Seed has gone without it.
func Left(w workload.Workload, seed string, now time.Time) {
	Refuse(w, seedbed.WorkloadPlaced, seedbed.ReasonSeedLeft, fmt.Sprintf(
		"Seed %s has left the fleet, and this may still run there. It is not placed again: to run it elsewhere, delete it and create it anew", seed), now)
}
