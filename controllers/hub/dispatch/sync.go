package dispatch

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// syncCopy makes any writes that the spoke needs, and fills in s.observation for the status update.
func (r *Reconciler) syncCopy(ctx context.Context, s *scope) error {
	if s.access.Unreachable {
		return transport.ErrNotConnected
	}

	var err error
	if s.observation.Copy, err = r.Transport.Observe(ctx, s.ref); err != nil {
		return err
	}
	if s.observation.Runtime == seedbed.SandboxRuntimeExternal && s.observation.Copy != nil && !s.deleting() {
		if s.podRecheckAfter, err = r.Transport.CompleteStatus(ctx, s.ref, s.observation.Copy); err != nil {
			return err
		}
	}
	if err := r.Recovery.Inspect(ctx, s.ref.Binding.Seed); err != nil {
		return err
	}
	if s.observation.Copy != nil {
		err = r.recordCopyState(ctx, s)
	} else {
		err = r.checkSuperseded(ctx, s)
	}
	switch {
	case err != nil:
		return err
	case s.state == binding.Deleting:
		return r.deleteCopy(ctx, s)
	case s.state == binding.Moving:
		return r.reconcileMoving(ctx, s)
	case s.observation.Copy == nil && s.workload.Finished():
		return nil
	case s.observation.Copy == nil && r.wasDelivered(s):
		return r.confirmLoss(ctx, s)
	case s.observation.Copy != nil && !s.access.Paused:
		namespaceErr := r.Transport.SyncNamespace(ctx, s.ref)
		deliverErr := r.deliver(ctx, s)
		return cmp.Or(namespaceErr, deliverErr)
	}
	return r.deliver(ctx, s)
}

// unreachableCause returns the dispatch error to report while the Seed is unreachable, or nil if there is nothing to send.
func (s *scope) unreachableCause() *conditions.Cause {
	status := s.workload.Status()
	sent := status.Condition(seedbed.WorkloadDispatched)
	if s.state == binding.Bound && (s.workload.Finished() || (sent != nil && sent.Status == metav1.ConditionTrue && sent.ObservedGeneration == s.ref.Binding.Generation)) {
		return nil
	}
	return &conditions.Cause{Reason: s.access.StaleCause.Reason, Message: s.access.StaleCause.Message}
}

func (s *scope) deleting() bool { return s.workload.Object().GetDeletionTimestamp() != nil }

func (r *Reconciler) wasDelivered(s *scope) bool {
	_, sent := r.spokeWrites.last(s.ref)
	status := s.workload.Status()
	return sent || status.Delivered() || s.ref.Binding.Restored
}

// confirmLoss asks the spoke's API server whether the copy is gone, because its absence from a cache proves nothing.
func (r *Reconciler) confirmLoss(ctx context.Context, s *scope) error {
	if last, ok := r.spokeWrites.last(s.ref); ok && r.Clock.Now().Before(last.quietUntil) {
		return nil
	}
	confirmation, err := r.Transport.Confirm(ctx, s.ref)
	switch {
	case err != nil:
		return err
	case confirmation.Presence == transport.Present:
		return transport.ErrOutdated
	case confirmation.Presence == transport.Unknown:
		s.observation.StaleCause = conditions.False(seedbed.ReasonCopyUnreadable,
			"The copy on Seed %s was deleted or lost its seedbed.dev labels, but %s", s.ref.Binding.Seed, confirmation.Detail)
		s.requeueAfter = r.backoff.When(reconcile.Request{NamespacedName: s.ref.Key})
		return nil
	case r.Kind.RunsOnce():
		return r.handleLostSandbox(ctx, s)
	}
	return r.deliver(ctx, s)
}

// handleLostSandbox fails a Sandbox whose copy was deleted on the spoke, unless the Sandbox has PVCs there. A Sandbox with PVCs
// gets a new copy, which is always paused, so that its owner can resume it with the same data.
func (r *Reconciler) handleLostSandbox(ctx context.Context, s *scope) error {
	b := s.ref.Binding
	if !s.mayHavePVCs() {
		s.observation.Lost = true
		return nil
	}
	if seen, _ := s.workload.(workload.Pausable).Interruptions(); b.Interruptions <= seen || !workload.CanRecreate(r.Kind, s.workload) {
		b.Interruptions = max(b.Interruptions, seen) + 1
		return r.applyPatch(ctx, s, workloadPatch{binding: b, pause: true})
	}
	s.observation.StaleCause = conditions.False(seedbed.ReasonCopyLost, "The copy on Seed %s was deleted on the spoke. The hub is creating a paused copy with the same PVCs", b.Seed)
	return r.deliver(ctx, s)
}

func (r *Reconciler) deleteCopy(ctx context.Context, s *scope) error {
	observed := s.observation.Copy
	switch {
	case observed == nil:
		return r.confirmGone(ctx, s)
	case observed.Object().GetDeletionTimestamp() != nil:
		return copyRemainsError(s.ref, deletionDetail(observed))
	case r.spokeWrites.justSent(s.ref, withdrawal, r.Clock.Now()):
		return nil
	case s.access.Paused:
		s.observation.DispatchError = seedPausedCause(s.ref)
		return nil
	}
	if err := r.recordDataDeletion(ctx, s); err != nil {
		return err
	}
	if err := r.Transport.Withdraw(ctx, s.ref, observed); err != nil {
		return err
	}
	r.spokeWrites.record(s.ref, withdrawal, r.Clock.Now())
	return nil
}

// confirmGone sets s.copyGone once the spoke confirms that the copy is gone, and its PVCs and unused references are deleted too.
func (r *Reconciler) confirmGone(ctx context.Context, s *scope) error {
	confirmation, err := r.Transport.Confirm(ctx, s.ref)
	switch {
	case err != nil:
		return err
	case confirmation.Presence == transport.Present:
		return transport.ErrOutdated
	case confirmation.Presence == transport.Unknown:
		return copyRemainsError(s.ref, confirmation.Detail)
	}
	if err := r.deletePVCs(ctx, s); err != nil {
		return err
	}
	err = r.releaseReferences(ctx, s, s.ref.Binding.AllReferences())
	s.copyGone = err == nil
	return err
}

// deletionDetail describes what a terminating copy is waiting for. The spoke's message says so only once the spoke has seen the deletion.
func deletionDetail(c workload.Workload) string {
	status := c.Status()
	if ready := status.Condition(seedbed.WorkloadReady); ready != nil && ready.Reason == workload.PhaseTerminating && status.Message != "" {
		return text.Clip(status.Message, text.MaxMessage/2)
	}
	return text.Clip("the copy is terminating, and has the finalizers "+strings.Join(c.Object().GetFinalizers(), ", "), text.MaxMessage/2)
}

func seedPausedCause(ref transport.Ref) *conditions.Cause {
	return conditions.Errorf(seedbed.ReasonSeedPaused, "Seed %s is paused: the workload waits until an admin removes the Seed's annotation %s", ref.Binding.Seed, seedbed.SkipReconcilingAnnotation)
}

func copyRemainsError(ref transport.Ref, detail string) error {
	return conditions.Errorf(seedbed.ReasonCopyRemains, "Waiting for the copy on Seed %s to be gone: %s", ref.Binding.Seed, detail)
}
