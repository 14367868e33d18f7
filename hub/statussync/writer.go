package statussync

import (
	"context"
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

// EarlierLosses separates the latest loss from those before it, in the message of DataLost.
const EarlierLosses = ". Earlier: "

// Report applies change to the workload's status, and writes it if it differs. A
// new obstacle also gives an Event, as does news of the workload's data.
func (r Writer) Report(ctx context.Context, w workload.Workload, change func()) error {
	obj := w.Object()
	before, statusBefore := obj.DeepCopyObject(), w.Status()
	change()
	if equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	if err := r.Writes.UpdateStatus(ctx, r.Client, obj); err != nil {
		return err
	}
	status := w.Status()
	was, is := statusBefore.Obstacle(), status.Obstacle()
	if is != nil && obj.GetDeletionTimestamp() == nil && (was == nil || was.Reason != is.Reason) {
		r.Recorder.Eventf(obj, nil, corev1.EventTypeWarning, is.Reason, "Reconcile", "%s", is.Message)
	}
	for _, conditionType := range []string{seedbed.WorkloadDataLost, seedbed.ApplicationDataKept, agents.ConditionInterrupted} {
		was, is := statusBefore.Condition(conditionType), status.Condition(conditionType)
		if is == nil || is.Reason == agents.ReasonExpired || (was != nil && was.Message == is.Message) {
			continue
		}
		news, _, _ := strings.Cut(is.Message, EarlierLosses)
		r.Recorder.Eventf(obj, nil, corev1.EventTypeWarning, conditionType, "Reconcile", "%s", news)
		log.FromContext(ctx).Info(news, "condition", conditionType)
	}
	return nil
}
