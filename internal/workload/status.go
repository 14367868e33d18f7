package workload

import (
	"cmp"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// The phases that the hub itself sets on a workload of any kind.
const (
	PhasePending     = "Pending"
	PhaseTerminating = "Terminating"
)

// Status holds the status fields that all workload kinds have.
type Status struct {
	ObservedGeneration int64
	Phase              string
	Message            string
	Conditions         []metav1.Condition
	// VolumeClaims maps the name of each PVC on the spoke to its UID. The map must not be modified.
	VolumeClaims map[string]types.UID
}

// statusDecodeError turns the Unreadable.Status of an object into the result of Workload.StatusError.
func statusDecodeError(message string) error {
	if message == "" {
		return nil
	}
	return errors.New("status: " + message)
}

// Condition returns the condition of the given type, or nil.
func (s *Status) Condition(conditionType string) *metav1.Condition {
	return meta.FindStatusCondition(s.Conditions, conditionType)
}

// SetCondition adds or updates a condition. The transition time changes only if the condition's status does.
func (s *Status) SetCondition(condition metav1.Condition, now time.Time) {
	condition.Message = text.Message(condition.Message)
	condition.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
	meta.SetStatusCondition(&s.Conditions, condition)
}

// RemoveCondition deletes the condition of the given type.
func (s *Status) RemoveCondition(conditionType string) {
	meta.RemoveStatusCondition(&s.Conditions, conditionType)
}

// HubConditions lists the condition types that only the hub may set. They are in the order in which they best explain why a
// workload is waiting.
var HubConditions = []string{
	seedbed.WorkloadWithdrawn, seedbed.WorkloadPlaced, seedbed.WorkloadAdmitted, seedbed.WorkloadDispatched,
	seedbed.WorkloadMovable, seedbed.WorkloadFinished, seedbed.WorkloadDataLost, seedbed.WorkloadDeadlineExtended,
}

// BlockingCondition returns the first False hub condition, which says why the workload is waiting, or nil. Movable is skipped, because a
// workload that cannot move still runs.
func (s *Status) BlockingCondition() *metav1.Condition {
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

// PhaseUnknown is shown and counted in place of the phase of a workload whose status may be stale. It is never stored in a
// workload.
const PhaseUnknown = "Unknown"

// KnownPhase returns the phase to show and to count. It returns PhaseUnknown for an unfinished workload with Ready=Unknown, such
// as one whose Seed is unreachable, because the stored phase is then only the last one seen.
func KnownPhase(w Workload) string {
	status := w.Status()
	if ready := status.Condition(seedbed.WorkloadReady); ready != nil && ready.Status == metav1.ConditionUnknown && !w.Finished() {
		return PhaseUnknown
	}
	return cmp.Or(status.Phase, PhasePending)
}

// DisplayStatus returns the status to show to a user, with anything that may be stale marked as unknown. current says whether a hub is
// running, and so keeps the stored status up to date.
func DisplayStatus(w Workload, current bool) Status {
	status := w.Status()
	last := cmp.Or(status.Phase, PhasePending)
	status.Phase = KnownPhase(w)
	switch {
	case !current && !w.Finished():
		status.Phase, status.Conditions, status.Message = PhaseUnknown, seedstatus.UnknownConditions(status.Conditions), "Last seen "+last
	case status.Phase == PhaseUnknown:
		status.Message = text.Join("Last seen "+last, status.Message)
	}
	return status
}
