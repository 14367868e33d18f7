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

// hadClaims reports whether a copy that is lost may have had claims that would outlive it.
func (p *scope) hadClaims() bool {
	// A restore writes the status, which proves the binding, only after it has created the object.
	_, fromBackup := seedbed.RestoreMark(p.workload.Object())
	return workload.HasVolumes(p.workload, p.ref.Binding) && p.facts.Runtime != seedbed.SandboxRuntimeExternal &&
		(fromBackup || !recovery.Unproven(p.workload))
}

// deleteVolumes orders the deletion of the claims of a copy that is gone. It returns nil once they are gone too.
func (r *Reconciler) deleteVolumes(ctx context.Context, p *scope) error {
	switch {
	case !p.ref.Binding.Data.Volumes:
		return nil
	case p.access.Paused:
		return paused(p.ref)
	}
	if last, _ := r.sent.last(p.ref); last.delivery != withdrawal { // the copy had gone by itself
		if recovery.Unproven(p.workload) {
			return nil // any claims stay, as orphans
		}
		if err := r.recordDeletion(ctx, p); err != nil {
			return err
		}
	}
	left, err := r.Transport.DeleteVolumes(ctx, p.ref)
	if err != nil || left == "" {
		return err
	}
	return remains(p.ref, left)
}

// recordDeletion leaves a record for the owner, if data is about to go that they have not just asked to delete.
func (r *Reconciler) recordDeletion(ctx context.Context, p *scope) error {
	data, cause, err := r.unaskedDeletion(ctx, p)
	if cause == "" {
		return err
	}
	isNew, err := deletion.RecordDataDeletion(ctx, r.client, p.ref, data, cause, r.Clock.Now())
	if isNew && p.deleting() { // a move has the Event of its condition DataLost
		r.reporter.Recorder.Eventf(p.workload.Object(), nil, corev1.EventTypeWarning, "DataDeleted", "Delete", "%s. The hub deletes its %s on Seed %s", cause, data, p.ref.Binding.Seed)
	}
	return err
}

func (r *Reconciler) unaskedDeletion(ctx context.Context, p *scope) (data, cause string, err error) {
	w, b := p.workload, p.ref.Binding
	if !p.deleting() {
		if b.Next.Loses != "" {
			_, cause = statussync.MoveCause(b)
		}
		return b.Next.Loses, cause, nil
	}
	if data = workload.DataOf(w, b, r.Clock.Now()); data == "" {
		return "", "", nil
	}
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: p.ref.Key.Namespace}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return "", "", client.IgnoreNotFound(err)
	}
	policy, _ := deletion.LifetimePolicyOf(namespace) // placement reports a malformed one
	if end, rule := policy.Ending(w); !end.IsZero() && !end.After(r.Clock.Now()) {
		cause = fmt.Sprintf("Its time ran out at %s, by %s", end.UTC().Format(time.RFC3339), rule)
	}
	return data, cause, nil
}
