package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/reconciling"
)

// Reporter writes the status of hub workloads.
type Reporter struct {
	Client   client.Client
	Recorder events.EventRecorder
	Writes   *reconciling.Writes
}

// Report applies change to the workload's status, and writes it if it differs. A
// new obstacle, and nothing else, also gives an Event.
func (r Reporter) Report(ctx context.Context, w Workload, change func()) error {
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
	return nil
}
