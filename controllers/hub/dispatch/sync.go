package dispatch

import (
	"cmp"
	"context"
	"fmt"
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

// sync makes the writes, if any, that the spoke needs, and gathers the facts for status.
func (r *Reconciler) sync(ctx context.Context, p *scope) error {
	if p.access.Unreachable {
		return transport.ErrNotConnected
	}

	var err error
	if p.facts.Copy, err = r.Transport.Observe(ctx, p.ref); err != nil {
		return err
	}
	if err := r.Recovery.Inspect(ctx, p.ref.Binding.Seed); err != nil {
		return err
	}
	if p.facts.Copy != nil {
		err = r.amend(ctx, p)
	} else {
		err = r.checkSuperseded(ctx, p)
	}
	switch {
	case err != nil:
		return err
	case p.state == binding.Deleting:
		return r.withdraw(ctx, p)
	case p.state == binding.Moving:
		return r.vacate(ctx, p)
	case p.facts.Copy == nil && p.workload.Finished():
		return nil
	case p.facts.Copy == nil && r.delivered(p):
		return r.confirmLoss(ctx, p)
	case p.facts.Copy != nil && !p.access.Paused:
		return cmp.Or(r.Transport.SyncNamespace(ctx, p.ref), r.deliver(ctx, p))
	}
	return r.deliver(ctx, p)
}

// outage is the obstacle, if the workload has anything to send, of a Seed that cannot be called.
func (p *scope) outage() *conditions.Cause {
	status := p.workload.Status()
	sent := status.Condition(seedbed.WorkloadDispatched)
	if p.state == binding.Bound && (p.workload.Finished() || (sent != nil && sent.Status == metav1.ConditionTrue && sent.ObservedGeneration == p.ref.Binding.Generation)) {
		return nil
	}
	return &conditions.Cause{Reason: p.access.Doubt.Reason, Message: p.access.Doubt.Message}
}

func (p *scope) deleting() bool { return p.workload.Object().GetDeletionTimestamp() != nil }

func (r *Reconciler) delivered(p *scope) bool {
	_, sent := r.sent.last(p.ref)
	status := p.workload.Status()
	return sent || status.Delivered() || p.ref.Binding.Restored
}

// confirmLoss asks the spoke, because a copy that is missing from a cache proves nothing.
func (r *Reconciler) confirmLoss(ctx context.Context, p *scope) error {
	if last, ok := r.sent.last(p.ref); ok && r.Clock.Now().Before(last.quietUntil) {
		return nil
	}
	confirmation, err := r.Transport.Confirm(ctx, p.ref)
	switch {
	case err != nil:
		return err
	case confirmation.Presence == transport.Present:
		return transport.ErrOutdated
	case confirmation.Presence == transport.Unknown:
		p.facts.Doubt = conditions.False(seedbed.ReasonCopyUnreadable,
			"The copy on Seed %s was deleted or lost its seedbed.dev labels, but %s", p.ref.Binding.Seed, confirmation.Detail)
		p.retry = r.backoff.When(reconcile.Request{NamespacedName: p.ref.Key})
		return nil
	case r.Kind.RunsOnce():
		return r.replaceLost(ctx, p)
	}
	return r.deliver(ctx, p)
}

// replaceLost fails a Sandbox whose copy was deleted on the spoke, unless it has volumes there.
// That one gets a new copy, always paused, so that its owner can resume it on the same claims.
func (r *Reconciler) replaceLost(ctx context.Context, p *scope) error {
	b := p.ref.Binding
	if !p.hadClaims() {
		p.facts.Lost = true
		return nil
	}
	if seen, _ := p.workload.(workload.Pausable).Interruptions(); b.Interruptions <= seen || !workload.Repeatable(r.Kind, p.workload) {
		b.Interruptions = max(b.Interruptions, seen) + 1
		return r.write(ctx, p, amendment{binding: b, pause: true})
	}
	p.facts.Doubt = conditions.False(seedbed.ReasonCopyLost, "The copy on Seed %s was deleted there. A paused one is being made, on the same volumes", b.Seed)
	return r.deliver(ctx, p)
}

func (r *Reconciler) withdraw(ctx context.Context, p *scope) error {
	observed := p.facts.Copy
	switch {
	case observed == nil:
		return r.confirmGone(ctx, p)
	case observed.Object().GetDeletionTimestamp() != nil:
		return remains(p.ref, awaited(observed))
	case r.sent.recently(p.ref, withdrawal, r.Clock.Now()):
		return nil
	case p.access.Paused:
		p.facts.Obstacle = paused(p.ref)
		return nil
	}
	if err := r.recordDeletion(ctx, p); err != nil {
		return err
	}
	if err := r.Transport.Withdraw(ctx, p.ref, observed); err != nil {
		return err
	}
	r.sent.record(p.ref, withdrawal, r.Clock.Now())
	return nil
}

func (r *Reconciler) confirmGone(ctx context.Context, p *scope) error {
	confirmation, err := r.Transport.Confirm(ctx, p.ref)
	switch {
	case err != nil:
		return err
	case confirmation.Presence == transport.Present:
		return transport.ErrOutdated
	case confirmation.Presence == transport.Unknown:
		return remains(p.ref, confirmation.Detail)
	}
	if err := r.deleteVolumes(ctx, p); err != nil {
		return err
	}
	err = r.retract(ctx, p, p.ref.Binding.Held())
	p.gone = err == nil
	return err
}

// awaited says what a copy that is being deleted waits for.
func awaited(c workload.Workload) string {
	if status := c.Status(); strings.HasPrefix(status.Message, "Waiting for") {
		return text.Clip(status.Message, text.MaxMessage/2)
	}
	return text.Clip("it is shutting down, and has the finalizers "+strings.Join(c.Object().GetFinalizers(), ", "), text.MaxMessage/2)
}

func paused(ref transport.Ref) *conditions.Cause {
	return &conditions.Cause{Reason: seedbed.ReasonSeedPaused, Message: fmt.Sprintf(
		"Seed %s is paused: this waits until an admin removes its annotation %s", ref.Binding.Seed, seedbed.SkipReconcilingAnnotation)}
}

func remains(ref transport.Ref, detail string) error {
	return &conditions.Cause{Reason: seedbed.ReasonCopyRemains, Message: fmt.Sprintf(
		"Waiting for the copy on Seed %s to be gone: %s", ref.Binding.Seed, detail)}
}
