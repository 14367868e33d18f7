package statussync

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// setMoving says that the workload is being stopped, whatever its copy last said.
func setMoving(status *workload.Status, facts Observation, now time.Time) {
	b := facts.Binding
	message := fmt.Sprintf("Moving from Seed %s to Seed %s, datacenter %s", b.Seed, b.Next.Seed, b.Next.Datacenter)
	if facts.Obstacle != nil {
		message = text.Join(message, facts.Obstacle.Message)
	}
	status.Phase, status.Message = workload.PhasePending, text.Message(message)
	status.Remove(seedbed.WorkloadMovable)
	status.Set(condition(seedbed.WorkloadPlaced, metav1.ConditionFalse, seedbed.ReasonMoving, message, b.Generation), now)
	ready := metav1.ConditionFalse
	if facts.Doubt.Reason != "" {
		ready = metav1.ConditionUnknown
	}
	status.Set(condition(seedbed.WorkloadReady, ready, seedbed.ReasonMoving, message, status.ObservedGeneration), now)
}

// Restart clears the status of a moving workload whose copy is gone.
func Restart(kind workload.Kind, w workload.Workload, b binding.Binding, now time.Time) {
	status := w.Status()
	status.ObservedGeneration, status.VolumeClaims = 0, nil
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool {
		return c.Type != seedbed.WorkloadPlaced && c.Type != seedbed.WorkloadReady && c.Type != seedbed.WorkloadDataLost
	})
	if b.Next.Loses != "" {
		reason, cause := MoveCause(b)
		noteLoss(&status, reason, fmt.Sprintf("%s. It lost its %s there, and starts empty on Seed %s (attempt %d)", cause, b.Next.Loses, b.Next.Seed, b.Attempt+1), now)
	}
	status.Set(condition(seedbed.WorkloadDispatched, metav1.ConditionFalse, seedbed.ReasonMoving,
		fmt.Sprintf("The copy on Seed %s is gone, or was given up because that Seed is unreachable", b.Seed), b.Generation), now)
	setMoving(&status, Observation{Binding: b}, now)
	sortConditions(&status)
	w.TakeStatus(kind.New())
	w.SetStatus(status)
}

// MoveCause says on whose order a move deletes data, as a reason and as a sentence.
func MoveCause(b binding.Binding) (reason, cause string) {
	if b.Next.Abandon {
		return seedbed.ReasonFailedOver, fmt.Sprintf("It was failed over from Seed %s, which was out of reach", b.Seed)
	}
	return seedbed.ReasonMoved, fmt.Sprintf("An admin drained Seed %s with --delete-data", b.Seed)
}

// Vacated reports whether Restart has cleared the status, and dispatch has reported nothing since. Placement starts
// no move while that is so. For a workload that is moving, it therefore means that the present move's copy is gone.
func Vacated(w workload.Workload) bool {
	status := w.Status()
	dispatched := status.Condition(seedbed.WorkloadDispatched)
	return dispatched != nil && dispatched.Reason == seedbed.ReasonMoving
}
