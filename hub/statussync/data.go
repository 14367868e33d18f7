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

// Bounds on the claims that a spoke can put into one status on the hub.
const (
	maxClaims    = 1000
	maxClaimName = 253
	maxUID       = 36
)

// takeClaims replaces the claims in the status with those that the spoke reports. It notes each
// that has gone or been replaced, unless its owner asked for that.
func takeClaims(w workload.Workload, status *workload.Status, reported map[string]types.UID, b binding.Binding, now time.Time) {
	var lost []string
	ordered := text.List(w.Object().GetAnnotations()[seedbed.DeleteClaimsAnnotation])
	for _, name := range slices.Sorted(maps.Keys(status.VolumeClaims)) {
		if uid := status.VolumeClaims[name]; reported[name] != uid && !slices.Contains(ordered, name) {
			lost = append(lost, fmt.Sprintf("%s (UID %s)", name, uid))
		}
	}
	if len(lost) > 0 && w.Object().GetDeletionTimestamp() == nil {
		noteLoss(status, seedbed.ReasonVolumeDeleted, fmt.Sprintf(
			"The volume claim %s was deleted on Seed %s, and its data is lost. A Pod that mounts it now gets an empty volume", progress.Some(lost), b.Seed), now)
	}

	status.VolumeClaims = nil
	for _, name := range slices.Sorted(maps.Keys(reported)) {
		if len(status.VolumeClaims) == maxClaims || len(name) > maxClaimName || len(reported[name]) > maxUID {
			continue
		}
		if status.VolumeClaims == nil {
			status.VolumeClaims = map[string]types.UID{}
		}
		status.VolumeClaims[name] = reported[name]
	}
}

// noteLoss puts a loss ahead of any earlier ones in the condition DataLost, which nothing removes.
func noteLoss(status *workload.Status, reason, message string, now time.Time) {
	if earlier := status.Condition(seedbed.WorkloadDataLost); earlier != nil {
		if strings.HasPrefix(earlier.Message, message) {
			return
		}
		message += EarlierLosses + earlier.Message
		status.Remove(seedbed.WorkloadDataLost) // so that its time is that of the latest loss
	}
	status.Set(condition(seedbed.WorkloadDataLost, metav1.ConditionTrue, reason, message, 0), now)
}

// setExtension shows the deadline that counts, if the spec has another.
func setExtension(w workload.Workload, status *workload.Status, b binding.Binding, now time.Time) {
	if !workload.Extended(w, b) {
		status.Remove(seedbed.WorkloadDeadlineExtended)
		return
	}
	message := "Its copy has no deadline, so spec.shutdownTime does not count"
	if to := b.Extension.To; to != nil {
		message = "It is deleted at " + to.UTC().Format(time.RFC3339) + ", the time that its copy has, and not at spec.shutdownTime"
	}
	status.Set(condition(seedbed.WorkloadDeadlineExtended, metav1.ConditionTrue, seedbed.ReasonSetOnSpoke, message+". A new spec.shutdownTime would count again", b.Generation), now)
}
