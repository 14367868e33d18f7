package dispatch

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// workloadPatch holds the changes that the hub must store on a workload before it acts on the copy or mirrors its status.
type workloadPatch struct {
	binding binding.Binding
	// pause sets spec.paused.
	pause bool
	// retire takes the workload out of its pool.
	retire bool
	// rolledBack means that the copy has a newer spec than the workload, so the hub's etcd was rolled back.
	rolledBack bool
}

// recordCopyState stores on the workload the facts that only its copy shows, such as PVCs, an extended deadline or an
// interruption. It returns errRequeue if there was anything to store.
func (r *Reconciler) recordCopyState(ctx context.Context, s *scope) error {
	w, c, b := s.workload, s.observation.Copy, s.ref.Binding
	patch := workloadPatch{binding: b}
	patch.binding.Data = workload.ObservedData(c, b)
	if !s.deleting() {
		if patch.rolledBack = recovery.CopyIsAhead(c, w, b); patch.rolledBack {
			patch.binding = recovery.CatchUp(c, patch.binding)
			if !workload.HasRevision(c, w.Revision()) {
				patch.binding.Diverged = w.Revision()
			}
		}
		patch.binding.Extension = workload.ExtensionFromCopy(c, w, patch.binding)
		patch.retire = workload.IsUnclaimedMember(w.Object()) && (recovery.ClaimedOnlyOnSpoke(c, w) || r.Recovery.MayBeRolledBack(w.Object(), b.Seed))
		if count := newInterruption(c, w, patch.binding, r.Clock.Now()); count > 0 {
			patch.binding.Interruptions, patch.pause = count, true
		}
	}
	if !patch.retire && !patch.pause && !patch.rolledBack && patch.binding.Data == b.Data && equality.Semantic.DeepEqual(patch.binding.Extension, b.Extension) {
		return nil
	}
	return r.applyPatch(ctx, s, patch)
}

// newInterruption returns the copy's count of interruptions if the hub has not yet set spec.paused for the latest one, and
// otherwise zero. It also returns zero for a workload whose deadline has passed, because that workload is about to be deleted.
func newInterruption(c, w workload.Workload, b binding.Binding, now time.Time) int32 {
	paused, ok := c.(workload.Pausable)
	if !ok {
		return 0
	}
	count, current := paused.Interruptions()
	if deadline := workload.EffectiveDeadline(w, b); !current || count <= b.Interruptions || (deadline != nil && !now.Before(deadline.Time)) {
		return 0
	}
	return count
}

// applyPatch stores the changes in one patch, and returns errRequeue if that succeeds. The patch is rate limited, like every
// write to the hub that a spoke can cause.
func (r *Reconciler) applyPatch(ctx context.Context, s *scope, patch workloadPatch) error {
	w, now := s.workload, r.Clock.Now()
	if r.hubWriteLimiter.exhausted(s.ref, now) {
		s.requeueAfter = time.Second
		return errRequeue
	}
	r.hubWriteLimiter.spend(s.ref, now)
	event := binding.Update
	if patch.rolledBack && s.state == binding.Moving { // The move was decided before the rollback, so it is outdated.
		event = binding.CancelMove
	}
	err := r.writes.TryPatch(ctx, r.client, w.Object(), func() error {
		if patch.pause {
			workload.EditSpec(w, &patch.binding, w.(workload.Pausable).Pause)
		}
		if patch.retire {
			recovery.Retire(w, s.observation.Copy, patch.binding, now)
		}
		if patch.rolledBack {
			recovery.KeepNetworkRule(w, s.observation.Copy, &patch.binding)
			delete(w.Object().GetAnnotations(), seedbed.OverwriteCopyAnnotation) // The owner set this annotation for an earlier copy.
		}
		return patch.binding.Transition(w.Object(), event)
	})
	return cmp.Or(err, errRequeue)
}

// checkSuperseded must run before dispatch acts on a copy that is missing or unreachable. After a rollback, the workload may have
// moved since the etcd snapshot was taken. Its binding then becomes Recovering, so that placement looks for the newer copy.
// checkSuperseded returns errRequeue unless a newer copy is ruled out.
func (r *Reconciler) checkSuperseded(ctx context.Context, s *scope) error {
	obj := s.workload.Object()
	switch {
	case s.deleting():
		return nil
	case !r.Recovery.InspectionDone(obj):
		s.requeueAfter = recovery.InspectionPollInterval
		return errRequeue
	case !r.Recovery.Superseded(obj):
		return nil
	}
	if err := r.transition(ctx, s, s.ref.Binding, binding.DetectRollback); err != nil {
		return err
	}
	r.Recovery.ForgetSuperseded(obj)
	return errRequeue
}
