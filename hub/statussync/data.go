package statussync

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// These constants limit the PVCs that a spoke can put into one workload's status on the hub.
const (
	maxPVCs          = 1000
	maxPVCNameLength = 253
	maxUIDLength     = 36
)

// syncPVCs replaces the PVCs in the status with the PVCs that the spoke reports. It records a data loss for each PVC that has
// disappeared or been replaced, unless the owner asked for its deletion.
func syncPVCs(w workload.Workload, status *workload.Status, reported map[string]types.UID, b binding.Binding, now time.Time) {
	var lost []string
	requested := text.List(w.Object().GetAnnotations()[seedbed.DeleteClaimsAnnotation])
	for _, name := range slices.Sorted(maps.Keys(status.VolumeClaims)) {
		if uid := status.VolumeClaims[name]; reported[name] != uid && !slices.Contains(requested, name) {
			lost = append(lost, fmt.Sprintf("%s (UID %s)", name, uid))
		}
	}
	if len(lost) > 0 && w.Object().GetDeletionTimestamp() == nil {
		recordDataLoss(status, seedbed.ReasonVolumeDeleted, fmt.Sprintf(
			"The PVC %s was deleted on Seed %s, and its data is lost. A Pod that mounts it now gets an empty volume", progress.Some(lost), b.Seed), now)
	}

	status.VolumeClaims = nil
	for _, name := range slices.Sorted(maps.Keys(reported)) {
		if len(status.VolumeClaims) == maxPVCs || len(name) > maxPVCNameLength || len(reported[name]) > maxUIDLength {
			continue
		}
		if status.VolumeClaims == nil {
			status.VolumeClaims = map[string]types.UID{}
		}
		status.VolumeClaims[name] = reported[name]
	}
}

// recordDataLoss puts a loss in front of any earlier losses in the message of the DataLost condition. That
// condition is never removed.
func recordDataLoss(status *workload.Status, reason, message string, now time.Time) {
	if earlier := status.Condition(seedbed.WorkloadDataLost); earlier != nil {
		if strings.HasPrefix(earlier.Message, message) {
			return
		}
		message += EarlierLosses + earlier.Message
		status.RemoveCondition(seedbed.WorkloadDataLost) // This makes lastTransitionTime the time of the latest loss.
	}
	status.SetCondition(condition(seedbed.WorkloadDataLost, metav1.ConditionTrue, reason, message, 0), now)
}

// setExtension reports the effective deadline if it differs from spec.shutdownTime.
func setExtension(w workload.Workload, status *workload.Status, b binding.Binding, now time.Time) {
	if !workload.HasExtension(w, b) {
		status.RemoveCondition(seedbed.WorkloadDeadlineExtended)
		return
	}
	message := "The Sandbox's copy has no deadline, so spec.shutdownTime does not apply"
	if to := b.Extension.To; to != nil {
		message = "The Sandbox will be deleted at " + to.UTC().Format(time.RFC3339) + ", the deadline of its copy, and not at spec.shutdownTime"
	}
	status.SetCondition(condition(seedbed.WorkloadDeadlineExtended, metav1.ConditionTrue, seedbed.ReasonSetOnSpoke, message+". A new value of spec.shutdownTime would take effect", b.Generation), now)
}
