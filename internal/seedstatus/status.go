// Package seedstatus computes a Seed's status from a transport's report on the spoke, and answers questions about that status. It
// also checks whether a hub is leading, because no status on the hub is current otherwise.
package seedstatus

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// ConditionTypes lists the conditions that decide a Seed's health. Each comes after the conditions that it depends on.
var ConditionTypes = []seedbed.SeedConditionType{
	seedbed.SeedKubeconfigValid, seedbed.SeedReachable, seedbed.SeedClusterInitialized, seedbed.SeedResourcesReconciled,
}

// AllConditionTypes also has Linked, without which a Seed can still run workloads.
var AllConditionTypes = append(slices.Clip(ConditionTypes), seedbed.SeedLinked)

// Phases lists a Seed's phases, with the most severe first.
var Phases = []seedbed.SeedPhase{
	seedbed.SeedPhaseInvalid, seedbed.SeedPhaseUnhealthy, seedbed.SeedPhaseTerminating, seedbed.SeedPhasePaused, seedbed.SeedPhaseHealthy,
}

// Report is the result of a transport's latest check of a spoke. A field or a condition that could not be checked is left empty.
type Report struct {
	// Generation is the generation of the Seed that was checked.
	Generation int64
	Conditions map[seedbed.SeedConditionType]conditions.Cause
	Credential seedbed.CredentialStatus
	ClusterID  string
	// Inherited means that another hub has controlled the spoke before.
	Inherited    bool
	Versions     seedbed.SeedVersions
	Capabilities *seedbed.Capabilities
	// Nodes is meaningful only if Capabilities is set.
	Nodes *seedbed.NodeReport
}

// HeartbeatInterval is how often a running hub updates the heartbeat times in the status of each Seed and of the Fleet.
const HeartbeatInterval = 30 * time.Second

// Compute returns a Seed's status, updated from a report. If report is nil, as it is just after the hub starts, the stored
// conditions are kept. Totals are not changed, and neither is the heartbeat of a condition whose status stays the same.
func Compute(seed *seedbed.Seed, report *Report, now time.Time) seedbed.SeedStatus {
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
	for _, conditionType := range AllConditionTypes {
		condition := stored[conditionType]
		cause, checked := report.Conditions[conditionType]
		wasTrue := condition.Status == metav1.ConditionTrue
		switch {
		// ClusterInitialized stays True once it is True. KubeconfigValid stays True while it cannot be checked, because an outage
		// does not show that the kubeconfig is invalid. Linked is tried just after a hub has connected, and stays True for that moment.
		case wasTrue && conditionType == seedbed.SeedClusterInitialized,
			wasTrue && conditionType == seedbed.SeedKubeconfigValid && !checked,
			wasTrue && conditionType == seedbed.SeedLinked && !checked && report.Conditions[seedbed.SeedReachable].Status == metav1.ConditionTrue:
			cause = conditions.Cause{Status: condition.Status, Reason: condition.Reason, Message: condition.Message}
		case !checked:
			cause = conditions.Cause{Status: metav1.ConditionUnknown, Reason: seedbed.ReasonNotChecked}
		}
		if condition.Status != cause.Status {
			condition.LastTransitionTime, condition.LastHeartbeatTime = now, now
		}
		condition.Status, condition.Reason, condition.Message = cause.Status, cause.Reason, cause.Message
		result[conditionType] = condition
	}
	return result
}

func phase(seed *seedbed.Seed) (seedbed.SeedPhase, string) {
	switch {
	case seed.DeletionTimestamp != nil && seed.Status.Conditions[seedbed.SeedKubeconfigValid].Status == metav1.ConditionFalse:
		return seedbed.SeedPhaseTerminating, fmt.Sprintf(
			`The hub cannot delete the Seed's workloads without a valid credential: run "seedbed join %s" to give it one, or "seedbed leave %[1]s --force" to give up`, seed.Name)
	case seed.DeletionTimestamp != nil:
		return seedbed.SeedPhaseTerminating, fmt.Sprintf(
			`The Seed is deleted once no workload is bound to it: delete the workloads labelled %s=%s, or run "seedbed leave %[2]s" with --keep-workloads or --force`,
			seedbed.SeedLabel, seed.Name)
	case Paused(seed):
		return seedbed.SeedPhasePaused, "No workload is placed on the Seed or dispatched to it until the annotation " + seedbed.SkipReconcilingAnnotation + " is removed"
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

// SetHeartbeat sets the heartbeat time of every condition to now.
func SetHeartbeat(status *seedbed.SeedStatus, now time.Time) {
	for conditionType, condition := range status.Conditions {
		condition.LastHeartbeatTime = metav1.NewTime(now).Rfc3339Copy()
		status.Conditions[conditionType] = condition
	}
}

// UntilHeartbeat returns the time until the next heartbeat is due, given the last heartbeat. Zero means that a heartbeat is due now.
func UntilHeartbeat(last metav1.Time, now time.Time) time.Duration {
	if last.After(now) {
		return 0 // A leader whose clock was ahead wrote the last heartbeat.
	}
	return max(0, last.Add(HeartbeatInterval).Sub(now))
}
