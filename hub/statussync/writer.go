package statussync

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Writer writes the status of hub workloads.
type Writer struct {
	Client   client.Client
	Recorder events.EventRecorder
	Writes   *reconciler.WriteTracker
}

// EarlierLosses separates the latest loss from earlier losses in the message of the DataLost condition.
const EarlierLosses = ". Earlier: "

// failureReasons has, by condition type, the reasons from a spoke that also get an Event.
var failureReasons = map[string][]string{
	agents.ConditionReady:     {agents.ReasonPodCreateFailed},
	agents.ConditionUpgrading: {agents.ReasonPreUpgradeFailed, agents.ReasonUpgradePodFailed, agents.ReasonPostUpgradeFailed},
}

// Update applies change to the workload's status, and writes the status if it differs. It emits an Event when the workload is
// blocked or fails to start for a new reason, and when a condition about data or an interruption has a new message.
func (sw Writer) Update(ctx context.Context, w workload.Workload, change func()) error {
	obj := w.Object()
	before, statusBefore := obj.DeepCopyObject(), w.Status()
	change()
	if equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	if err := sw.Writes.UpdateStatus(ctx, sw.Client, obj); err != nil {
		return err
	}
	status := w.Status()
	previous, current := statusBefore.BlockingCondition(), status.BlockingCondition()
	if current != nil && obj.GetDeletionTimestamp() == nil && (previous == nil || previous.Reason != current.Reason) {
		sw.Recorder.Eventf(obj, nil, corev1.EventTypeWarning, current.Reason, "Reconcile", "%s", current.Message)
	}
	for conditionType, failures := range failureReasons {
		previous, current := statusBefore.Condition(conditionType), status.Condition(conditionType)
		if current != nil && slices.Contains(failures, current.Reason) && (previous == nil || previous.Reason != current.Reason) {
			sw.Recorder.Eventf(obj, nil, corev1.EventTypeWarning, current.Reason, "Reconcile", "%s", current.Message)
		}
	}
	for _, conditionType := range []string{seedbed.WorkloadDataLost, seedbed.ApplicationDataKept, agents.ConditionInterrupted} {
		previous, current := statusBefore.Condition(conditionType), status.Condition(conditionType)
		if current == nil || current.Reason == agents.ReasonExpired || (previous != nil && previous.Message == current.Message) {
			continue
		}
		latest, _, _ := strings.Cut(current.Message, EarlierLosses)
		sw.Recorder.Eventf(obj, nil, corev1.EventTypeWarning, conditionType, "Reconcile", "%s", latest)
		log.FromContext(ctx).Info(latest, "condition", conditionType)
	}
	return nil
}
