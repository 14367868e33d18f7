package workload

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// The phases that the hub itself gives a workload of any kind.
const (
	PhasePending     = "Pending"
	PhaseTerminating = "Terminating"
)

// Status is the part of a status that all kinds have.
type Status struct {
	ObservedGeneration int64
	Phase              string
	Message            string
	Conditions         []metav1.Condition
	// VolumeClaims has the UID of each claim on the spoke, by name. It must not be modified.
	VolumeClaims map[string]types.UID
}

// Condition returns the condition of that type, or nil.
func (s *Status) Condition(conditionType string) *metav1.Condition {
	return meta.FindStatusCondition(s.Conditions, conditionType)
}

// Set adds or updates a condition. Its transition time moves only with its status.
func (s *Status) Set(condition metav1.Condition, now time.Time) {
	condition.Message = text.Message(condition.Message)
	condition.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
	meta.SetStatusCondition(&s.Conditions, condition)
}

// Remove drops a condition.
func (s *Status) Remove(conditionType string) {
	meta.RemoveStatusCondition(&s.Conditions, conditionType)
}

// HubConditions are the types that only the hub may set, the most telling first.
var HubConditions = []string{
	seedbed.WorkloadWithdrawn, seedbed.WorkloadPlaced, seedbed.WorkloadAdmitted, seedbed.WorkloadDispatched,
	seedbed.WorkloadMovable, seedbed.WorkloadFinished, seedbed.WorkloadDataLost, seedbed.WorkloadDeadlineExtended,
}

// Obstacle returns the hub condition that holds the workload up, or nil. One that only cannot move is not held up.
func (s *Status) Obstacle() *metav1.Condition {
	for _, conditionType := range HubConditions {
		if c := s.Condition(conditionType); c != nil && c.Status == metav1.ConditionFalse && conditionType != seedbed.WorkloadMovable {
			return c
		}
	}
	return nil
}

// Delivered reports whether the hub has ever recorded a copy on the spoke.
func (s *Status) Delivered() bool {
	c := s.Condition(seedbed.WorkloadDispatched)
	return c != nil && (c.Status == metav1.ConditionTrue ||
		c.Reason == seedbed.ReasonUpdatePending || c.Reason == seedbed.ReasonCopyLost)
}

// PhaseUnknown stands, in views and totals, for the phase of a workload whose status cannot be trusted. It is never stored in a workload.
const PhaseUnknown = "Unknown"

// KnownPhase returns the phase to show and to count. A workload whose Seed is out of reach
// keeps its last phase in its status, and has Ready=Unknown.
func KnownPhase(w Workload) string {
	status := w.Status()
	if ready := status.Condition(seedbed.WorkloadReady); ready != nil && ready.Status == metav1.ConditionUnknown && !w.Finished() {
		return PhaseUnknown
	}
	return cmp.Or(status.Phase, PhasePending)
}

// View returns the status to show a person, which claims nothing that is not known. current says whether a hub keeps the status up to date.
func View(w Workload, current bool) Status {
	status := w.Status()
	last := cmp.Or(status.Phase, PhasePending)
	switch status.Phase = KnownPhase(w); {
	case !current && !w.Finished():
		status.Phase, status.Conditions, status.Message = PhaseUnknown, seedstatus.UnknownConditions(status.Conditions), "Last seen "+last
	case status.Phase == PhaseUnknown:
		status.Message = text.Join("Last seen "+last, status.Message)
	}
	return status
}
