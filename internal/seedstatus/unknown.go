package seedstatus

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// reasonNotCurrent is that of the conditions in a view of a hub whose status is not current. It is never stored.
const reasonNotCurrent = "NotCurrent"

// UnknownSeed returns a copy of a Seed as a view is to show it while the hub's status is not current.
func UnknownSeed(seed *seedbed.Seed) *seedbed.Seed {
	seed = seed.DeepCopy()
	seed.Status.Phase, seed.Status.Message = "Unknown", ""
	for conditionType, condition := range seed.Status.Conditions {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionUnknown, reasonNotCurrent, ""
		seed.Status.Conditions[conditionType] = condition
	}
	return seed
}

// UnknownConditions does the same for the conditions of a workload or a pool.
func UnknownConditions(conditions []metav1.Condition) []metav1.Condition {
	conditions = slices.Clone(conditions)
	for i := range conditions {
		conditions[i].Status, conditions[i].Reason, conditions[i].Message = metav1.ConditionUnknown, reasonNotCurrent, ""
	}
	return conditions
}
