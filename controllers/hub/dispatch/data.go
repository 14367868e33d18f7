package dispatch

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/deletion"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// mayHavePVCs reports whether a lost copy may have left PVCs behind on the spoke.
func (s *scope) mayHavePVCs() bool {
	// The status normally confirms that the binding is this workload's own. A restore writes the status only after it has created
	// the object, so the restore mark counts as confirmation too.
	_, fromBackup := seedbed.RestoreMark(s.workload.Object())
	return workload.MayHavePVCs(s.workload, s.ref.Binding) && s.observation.Runtime != seedbed.SandboxRuntimeExternal &&
		(fromBackup || !recovery.BindingUnconfirmed(s.workload))
}

// deletePVCs asks the spoke to delete the PVCs of a copy that is gone. It returns nil once the PVCs are gone too.
func (r *Reconciler) deletePVCs(ctx context.Context, s *scope) error {
	switch {
	case !s.ref.Binding.Data.Volumes:
		return nil
	case s.access.Paused:
		return seedPausedCause(s.ref)
	}
	// Unless the hub deleted the copy, nothing has recorded the deletion of the data yet.
	if last, _ := r.spokeWrites.last(s.ref); last.delivery != withdrawal {
		if recovery.BindingUnconfirmed(s.workload) {
			return nil // The PVCs may belong to another workload, so they are left as orphans.
		}
		if err := r.recordDataDeletion(ctx, s); err != nil {
			return err
		}
	}
	remaining, err := r.Transport.DeletePVCs(ctx, s.ref)
	if err != nil || remaining == "" {
		return err
	}
	return copyRemainsError(s.ref, remaining)
}

// recordDataDeletion creates a DataDeletion if the hub is about to delete data that the owner did not explicitly ask to delete.
func (r *Reconciler) recordDataDeletion(ctx context.Context, s *scope) error {
	data, cause, err := r.unrequestedDataLoss(ctx, s)
	if cause == "" {
		return err
	}
	isNew, err := deletion.RecordDataDeletion(ctx, r.client, s.ref, data, cause, r.Clock.Now())
	if isNew && s.deleting() { // A move already gets an Event, from its DataLost condition.
		r.statusWriter.Recorder.Eventf(s.workload.Object(), nil, corev1.EventTypeWarning, "DataDeleted", "Delete", "%s. The hub is deleting the workload's %s on Seed %s", cause, data, s.ref.Binding.Seed)
	}
	return err
}

// unrequestedDataLoss describes the data that is deleted with the copy, and the reason. The cause is empty if there is no data,
// or if the workload was deleted before it expired.
func (r *Reconciler) unrequestedDataLoss(ctx context.Context, s *scope) (data, cause string, err error) {
	w, b := s.workload, s.ref.Binding
	if !s.deleting() {
		if b.Next.Loses != "" {
			_, cause = statussync.MoveCause(b)
		}
		return b.Next.Loses, cause, nil
	}
	if data = workload.DataOf(w, b, r.Clock.Now()); data == "" {
		return "", "", nil
	}
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: s.ref.Key.Namespace}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return "", "", client.IgnoreNotFound(err)
	}
	policy, _ := deletion.LifetimePolicyOf(namespace) // Placement reports a malformed policy.
	if end, rule := policy.DeletionTime(w); !end.IsZero() && !end.After(r.Clock.Now()) {
		cause = fmt.Sprintf("The workload expired at %s, as set by %s", end.UTC().Format(time.RFC3339), rule)
	}
	return data, cause, nil
}
