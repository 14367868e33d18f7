package seedstatus

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// HeartbeatInterval is how often a running hub confirms Seed and Fleet status.
const HeartbeatInterval = 30 * time.Second

// Status returns a Seed's status in the light of a report. With no report yet, as
// just after the hub starts, the conditions stand. Heartbeats and totals are untouched.
func Status(seed *seedbed.Seed, report *Report, now time.Time) seedbed.SeedStatus {
	next := seed.DeepCopy()
	status := &next.Status
	if report != nil {
		status.ObservedGeneration = report.Generation
		status.Credential = *report.Credential.DeepCopy()
		if _, restored := seedbed.RestoreMark(seed); status.ClusterID == "" && report.ClusterID != "" && report.Inherited && !restored {
			status.InheritedTime = metav1.NewTime(now).Rfc3339Copy()
		}
		status.ClusterID = cmp.Or(status.ClusterID, report.ClusterID)
		status.Versions.Cluster = cmp.Or(report.Versions.Cluster, status.Versions.Cluster)
		status.Versions.Seedlet = cmp.Or(report.Versions.Seedlet, status.Versions.Seedlet)
		if report.Capabilities != nil {
			status.Capabilities = *report.Capabilities.DeepCopy()
		}
		status.Conditions = conditionsOf(seed.Status.Conditions, report, metav1.NewTime(now).Rfc3339Copy())
	}
	status.Phase, status.Message = phase(next)
	return *status
}

func conditionsOf(stored map[seedbed.SeedConditionType]seedbed.SeedCondition, report *Report, now metav1.Time) map[seedbed.SeedConditionType]seedbed.SeedCondition {
	result := map[seedbed.SeedConditionType]seedbed.SeedCondition{}
	for _, conditionType := range ConditionTypes {
		condition := stored[conditionType]
		finding, checked := report.Findings[conditionType]
		wasTrue := condition.Status == metav1.ConditionTrue
		switch {
		case wasTrue && conditionType == seedbed.SeedClusterInitialized,
			wasTrue && conditionType == seedbed.SeedKubeconfigValid && !checked: // an outage says nothing against it
			finding = conditions.Cause{Status: condition.Status, Reason: condition.Reason, Message: condition.Message}
		case !checked:
			finding = conditions.Cause{Status: metav1.ConditionUnknown, Reason: seedbed.ReasonNotChecked}
		}
		if condition.Status != finding.Status {
			condition.LastTransitionTime, condition.LastHeartbeatTime = now, now
		}
		condition.Status, condition.Reason, condition.Message = finding.Status, finding.Reason, finding.Message
		result[conditionType] = condition
	}
	return result
}

func phase(seed *seedbed.Seed) (seedbed.SeedPhase, string) {
	switch {
	case seed.DeletionTimestamp != nil:
		return seedbed.SeedPhaseTerminating, fmt.Sprintf(
			`The Seed goes once no workload is bound to it: delete those labelled %s=%s, or run "seedbed leave %[2]s" with --keep-workloads or --force`,
			seedbed.SeedLabel, seed.Name)
	case Paused(seed):
		return seedbed.SeedPhasePaused, "Nothing is placed or dispatched until the annotation " + seedbed.SkipReconcilingAnnotation + " is removed"
	case Healthy(seed):
		return seedbed.SeedPhaseHealthy, ""
	}
	for _, conditionType := range ConditionTypes {
		switch condition := seed.Status.Conditions[conditionType]; {
		case condition.Status != metav1.ConditionFalse:
		case conditionType == seedbed.SeedKubeconfigValid:
			return seedbed.SeedPhaseInvalid, condition.Message
		default:
			return seedbed.SeedPhaseUnhealthy, condition.Message
		}
	}
	return seedbed.SeedPhaseUnhealthy, "Connecting to the spoke"
}

// Beat moves every condition's heartbeat to now.
func Beat(status *seedbed.SeedStatus, now time.Time) {
	for conditionType, condition := range status.Conditions {
		condition.LastHeartbeatTime = metav1.NewTime(now).Rfc3339Copy()
		status.Conditions[conditionType] = condition
	}
}

// UntilBeat returns how long until a heartbeat is due after last. Zero means now.
func UntilBeat(last metav1.Time, now time.Time) time.Duration {
	if last.After(now) {
		return 0 // written by a leader whose clock was ahead
	}
	return max(0, last.Add(HeartbeatInterval).Sub(now))
}
