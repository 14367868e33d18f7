package mirror

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Refuse says in a workload's status why it is not placed, or a change is not admitted.
func Refuse(w workload.Workload, conditionType, reason, message string, now time.Time) {
	status := w.Status()
	status.Set(condition(conditionType, metav1.ConditionFalse, reason, message, w.Object().GetGeneration()), now)
	if !w.Finished() {
		status.Phase = cmp.Or(status.Phase, workload.PhasePending)
		status.Message = status.Obstacle().Message
		if reason == seedbed.ReasonBindingLost {
			status.Set(condition(seedbed.WorkloadReady, metav1.ConditionUnknown, reason, message, status.ObservedGeneration), now)
		}
	}
	sortConditions(&status)
	w.SetStatus(status)
}
