package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// deliver creates or updates the copy and its references.
func (r *Reconciler) deliver(ctx context.Context, s *scope) error {
	observed, b := s.observation.Copy, s.ref.Binding
	admitted, delivery := workload.Admitted(s.workload, b), workload.DesiredDigest(s.workload, b, r.FleetID)
	switch {
	case observed == nil && !admitted:
		return nil // Placement will admit the spec, or report why it cannot.
	case observed != nil && observed.Object().GetDeletionTimestamp() != nil:
		return nil
	case !admitted && admissionRefused(s.workload) && b.Diverged == "":
		sendErr := r.sendWithoutSpec(ctx, s)
		followErr := r.syncReferences(ctx, s) // A changed Secret is synced even if that write failed.
		return cmp.Or(sendErr, followErr)
	case !admitted, observed != nil && workload.DeliveredDigest(observed) == delivery:
		return r.syncReferences(ctx, s)
	case r.spokeWrites.justSent(s.ref, delivery, r.Clock.Now()):
		return nil
	case s.access.Paused:
		s.observation.DispatchError = seedPausedCause(s.ref)
		return nil
	}

	err := r.prepareReferences(ctx, s)
	specBlocked := conditions.FromError(err).Reason != ""
	if err == nil {
		err = r.sendSpec(ctx, s, delivery)
		specBlocked = slices.Contains([]string{seedbed.ReasonSpokeRefused, seedbed.ReasonNameTaken}, conditions.FromError(err).Reason)
	}
	if specBlocked {
		timersErr := r.sendWithoutSpec(ctx, s)
		return cmp.Or(timersErr, err)
	}
	return err
}

// sendSpec sends the admitted spec. If the spoke refuses the spec, further attempts back off.
func (r *Reconciler) sendSpec(ctx context.Context, s *scope, delivery string) error {
	var err, refusal error
	s.requeueAfter, refusal = r.refusals.Try(s.ref.Key, delivery, r.Clock.Now(), func() error {
		var wanted workload.Workload
		if wanted, err = r.newCopy(ctx, s); err == nil {
			r.annotateReferenceVersions(s, wanted)
			err = r.send(ctx, s, wanted)
		}
		if cause, ok := errors.AsType[*conditions.Cause](err); ok {
			return cause
		}
		return nil
	})
	if err := cmp.Or(refusal, err); err != nil {
		return err
	}
	r.spokeWrites.record(s.ref, delivery, r.Clock.Now())
	return nil
}

// sendWithoutSpec keeps the timers of an existing copy current while a spec change cannot be sent.
func (r *Reconciler) sendWithoutSpec(ctx context.Context, s *scope) error {
	if s.observation.Copy == nil || s.access.Paused {
		return nil
	}
	return r.send(ctx, s, workload.Clone(r.Kind, s.observation.Copy))
}

// send is the only function that creates or updates a copy, so every write carries the effective timers.
func (r *Reconciler) send(ctx context.Context, s *scope, wanted workload.Workload) error {
	workload.SyncTimers(wanted, s.workload, s.ref.Binding, r.Clock.Now())
	if observed := s.observation.Copy; observed != nil && equality.Semantic.DeepEqual(wanted.Object(), observed.Object()) {
		return nil
	}
	return r.Transport.Deliver(ctx, s.ref, s.observation.Copy, wanted)
}

func admissionRefused(w workload.Workload) bool {
	status := w.Status()
	return status.Condition(seedbed.WorkloadAdmitted) != nil
}

// prepareReferences sends the references to the spoke before the copy that needs them is written.
func (r *Reconciler) prepareReferences(ctx context.Context, s *scope) error {
	if s.observation.Copy == nil {
		if err := r.References.CheckAccount(ctx, s.ref); err != nil {
			return err
		}
		return r.References.Prepare(ctx, s.ref, nil)
	}
	copyBinding, _ := binding.Of(s.observation.Copy.Object())
	return r.References.Prepare(ctx, s.ref, copyBinding.NeededReferences())
}

func (r *Reconciler) newCopy(ctx context.Context, s *scope) (workload.Workload, error) {
	b := s.ref.Binding
	resolved, template, err := r.Templates.Resolve(ctx, r.Kind, s.workload, b.Template)
	if err != nil {
		return nil, err
	}
	if err := r.Templates.Save(ctx, template); err != nil {
		return nil, err
	}
	if err := resolved.PrepareForSpoke(); err != nil {
		return nil, conditions.Errorf(seedbed.ReasonSpokeRefused, "%v", err)
	}
	wanted := workload.NewCopy(r.Kind, resolved, b, r.FleetID)
	if err := workload.AdaptToRuntime(wanted, s.observation.Copy, s.seed, b); err != nil {
		return nil, conditions.Errorf(seedbed.ReasonSpokeRefused, "%v", err)
	}
	return wanted, nil
}

// annotateReferenceVersions records the versions of an application's references on its copy, and reports whether they have
// changed. The seedlet may not watch Secrets, so it learns of a changed Secret from this annotation.
func (r *Reconciler) annotateReferenceVersions(s *scope, c workload.Workload) bool {
	annotations, versions := c.Object().GetAnnotations(), r.References.Versions(s.ref)
	if _, ok := c.(workload.Application); !ok || versions == "" || annotations[seedbed.SuppliedAnnotation] == versions {
		return false
	}
	c.Object().SetAnnotations(labels.Merge(annotations, labels.Set{seedbed.SuppliedAnnotation: versions}))
	return true
}

// syncReferences sends changed references to the spoke, and releases the references that only an earlier spec used.
func (r *Reconciler) syncReferences(ctx context.Context, s *scope) error {
	b := s.ref.Binding
	if s.access.Paused || len(b.AllReferences()) == 0 {
		return nil
	}
	if len(b.Former) > 0 && refsync.FormerUnused(s.workload, b) {
		if err := r.releaseReferences(ctx, s, b.Former); err != nil {
			return err
		}
		b.Former = nil
		return r.transition(ctx, s, b, binding.Update)
	}
	s.recheckAfter = refsync.RecheckInterval
	err := r.References.Sync(ctx, s.ref)
	if _, ok := errors.AsType[*conditions.Cause](err); ok && s.workload.Finished() {
		return nil // A finished workload is not waiting for its references.
	}
	if wanted := workload.Clone(r.Kind, s.observation.Copy); err == nil && r.annotateReferenceVersions(s, wanted) {
		return r.send(ctx, s, wanted)
	}
	return err
}

func (r *Reconciler) releaseReferences(ctx context.Context, s *scope, names []seedbed.Reference) error {
	if len(names) > 0 && s.access.Paused {
		return seedPausedCause(s.ref)
	}
	return r.References.Release(ctx, s.ref, names)
}
