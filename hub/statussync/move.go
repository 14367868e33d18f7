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

// setMoving reports that the workload is being stopped for a move, whatever its copy last reported.
func setMoving(status *workload.Status, observation Observation, now time.Time) {
	b := observation.Binding
	message := fmt.Sprintf("Moving from Seed %s to Seed %s, datacenter %s", b.Seed, b.Next.Seed, b.Next.Datacenter)
	if observation.DispatchError != nil {
		message = text.Join(message, observation.DispatchError.Message)
	}
	status.Phase, status.Message = workload.PhasePending, text.Message(message)
	status.RemoveCondition(seedbed.WorkloadMovable)
	status.SetCondition(condition(seedbed.WorkloadPlaced, metav1.ConditionFalse, seedbed.ReasonMoving, message, b.Generation), now)
	ready := metav1.ConditionFalse
	if observation.StaleCause.Reason != "" {
		ready = metav1.ConditionUnknown
	}
	status.SetCondition(condition(seedbed.WorkloadReady, ready, seedbed.ReasonMoving, message, status.ObservedGeneration), now)
}

// ResetAfterMove clears the status of a moving workload whose old copy is gone or abandoned, and records any data loss.
func ResetAfterMove(kind workload.Kind, w workload.Workload, b binding.Binding, now time.Time) {
	status := w.Status()
	status.ObservedGeneration, status.VolumeClaims = 0, nil
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool {
		return c.Type != seedbed.WorkloadPlaced && c.Type != seedbed.WorkloadReady && c.Type != seedbed.WorkloadDataLost
	})
	if b.Next.Loses != "" {
		reason, cause := MoveCause(b)
		recordDataLoss(&status, reason, fmt.Sprintf("%s. The workload lost its %s there, and starts empty on Seed %s (attempt %d)", cause, b.Next.Loses, b.Next.Seed, b.Attempt+1), now)
	}
	status.SetCondition(condition(seedbed.WorkloadDispatched, metav1.ConditionFalse, seedbed.ReasonMoving,
		fmt.Sprintf("The copy on Seed %s is gone, or was abandoned because that Seed is unreachable", b.Seed), b.Generation), now)
	setMoving(&status, Observation{Binding: b}, now)
	sortConditions(&status)
	w.SetStatusFrom(kind.New())
	w.SetStatus(status)
}

// MoveCause says why a move deletes data, as a condition reason and as a sentence.
func MoveCause(b binding.Binding) (reason, cause string) {
	if b.Next.Abandon {
		return seedbed.ReasonFailedOver, fmt.Sprintf("The workload was failed over from Seed %s, which was unreachable", b.Seed)
	}
	return seedbed.ReasonMoved, fmt.Sprintf("An admin drained Seed %s with --delete-data", b.Seed)
}

// WasReset reports whether ResetAfterMove has cleared the status, and dispatch has reported nothing since. Placement starts no
// move while that is true. For a moving workload, it therefore means that the old copy of the current move is gone.
func WasReset(w workload.Workload) bool {
	status := w.Status()
	dispatched := status.Condition(seedbed.WorkloadDispatched)
	return dispatched != nil && dispatched.Reason == seedbed.ReasonMoving
}
