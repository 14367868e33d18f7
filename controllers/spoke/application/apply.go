package application

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

const (
	fieldOwner = client.FieldOwner("seedbed")
	// crdServedTimeout is how long the seedlet waits for a new CRD to be served, before it applies the other objects.
	crdServedTimeout = 5 * time.Second
)

// applyDue applies the objects that are due, up to the first stage that is not done. A new spec is first tried as a dry run of
// all its objects, so that a refusal changes nothing.
func (r *Reconciler) applyDue(ctx context.Context, s *scope) (postponed error) {
	if !slices.ContainsFunc(s.Parts, (*rollout.Part).Due) {
		return nil
	}
	// Without this wait, quick changes would accumulate terminating Pods that no quota counts.
	if s.Draining(s.changed, r.Clock.Now()) && slices.ContainsFunc(s.Parts, (*rollout.Part).Starts) {
		return conditions.Errorf(seedbed.PhaseDeploying, "Waiting for Pods of an earlier spec to stop")
	}
	if s.readAll {
		if err := r.dryRun(ctx, s); err != nil {
			return err
		}
	}
	if err := r.recordBeforeApply(ctx, s); err != nil {
		return err
	}
	for _, part := range s.Parts {
		if !part.Due() || part.Terminating() || (part.Item.Stage > s.Parts.OpenStage() && (part.Changed() || part.Is("Job"))) {
			continue
		}
		// A custom resource may need a webhook that only the remaining objects can start, so its error is postponed.
		err := r.apply(ctx, s, part)
		if part.Item.CRDName != "" {
			postponed = cmp.Or(postponed, err)
		} else if err != nil {
			return err
		}
	}
	return postponed
}

func (r *Reconciler) dryRun(ctx context.Context, s *scope) error {
	for _, part := range s.Parts {
		if !part.Due() || part.Terminating() || part.Item.CRDName != "" {
			continue
		}
		if err := r.resizePVCs(ctx, s, part, client.DryRunAll); err != nil {
			return err
		}
		if _, err := r.applyOrRepair(ctx, part, true); err != nil && !r.needsReplacing(ctx, part, err) {
			return partRefusalError(part, err)
		}
		if err := r.checkPodFields(ctx, part); err != nil {
			return partRefusalError(part, err)
		}
	}
	return nil
}

// recordBeforeApply adds the finalizer, and records each object in the status before it is created, so that a crash loses track of none.
func (r *Reconciler) recordBeforeApply(ctx context.Context, s *scope) error {
	if !controllerutil.ContainsFinalizer(s.obj, seedbed.ApplicationFinalizer) {
		if err := r.writes.Patch(ctx, r.client, s.obj, func() { controllerutil.AddFinalizer(s.obj, seedbed.ApplicationFinalizer) }); err != nil {
			return err
		}
	}
	status := s.app.Progress()
	status.Objects = s.Parts.Record()
	return r.writeStatus(ctx, s, status)
}

func (r *Reconciler) apply(ctx context.Context, s *scope, part *rollout.Part) error {
	if part.State == seedbed.StateFailed && part.Live != nil {
		return partRefusalError(part, r.replace(ctx, part))
	}
	if err := r.resizePVCs(ctx, s, part); err != nil {
		return err
	}
	live, err := r.applyOrRepair(ctx, part, false)
	switch {
	case err != nil && r.needsReplacing(ctx, part, err):
		s.retry = time.Second
		return partRefusalError(part, r.replace(ctx, part))
	case err != nil:
		return partRefusalError(part, err)
	}
	part.CountRevert(live, r.Clock.Now())
	part.Applied(live)
	if part.Is("CustomResourceDefinition") {
		waitCtx, cancel := context.WithTimeout(ctx, crdServedTimeout)
		defer cancel()
		_ = crds.AwaitServed(waitCtx, r.live, r.client.RESTMapper(), part.Name) // Applying its resources reports a failure.
	}
	return nil
}

// serverSideApply applies a part. The precondition is that the object is still the one that observeParts found, or is still absent.
func (r *Reconciler) serverSideApply(ctx context.Context, part *rollout.Part, options ...client.ApplyOption) (client.Object, error) {
	manifest, err := plan.Manifest(withoutTTL(part.Item.Object))
	if err != nil {
		return nil, err
	}
	if part.Live != nil {
		manifest.SetUID(part.Live.GetUID())
	} else {
		// A create ignores this version, and for any existing object it causes a conflict.
		manifest.SetResourceVersion("1")
	}
	if err := r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), append(options, fieldOwner, client.ForceOwnership)...); err != nil {
		return nil, err
	}
	live := newObject(part.GroupVersionKind())
	return live, runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, live)
}

// immutableFields has, for each kind that holds no data, the fields that an API server names when it refuses to change an
// immutable one.
var immutableFields = map[string][]string{
	"StatefulSet":        {"spec", "spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	"Job":                {"spec.template", "spec.selector", "spec.completions", "spec.completionMode", "spec.podFailurePolicy"},
	"Service":            {"spec.clusterIP", "spec.clusterIPs", "spec.clusterIPs[0]", "spec.ipFamilies[0]", "spec.loadBalancerClass", "spec.healthCheckNodePort"},
	"Secret":             {"type", "data", "immutable"},
	"RoleBinding":        {"roleRef"},
	"ClusterRoleBinding": {"roleRef"},
}

// namesImmutableField reports whether an update of the part was refused for an immutable field.
func namesImmutableField(part *rollout.Part, err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsInvalid(err) && part.Is(part.Kind) && status.ErrStatus.Details != nil &&
		slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return slices.Contains(immutableFields[part.Kind], cause.Field) })
}

// needsReplacing reports whether an update was refused for an immutable field, and the object could be created anew.
func (r *Reconciler) needsReplacing(ctx context.Context, part *rollout.Part, err error) bool {
	return part.Live != nil && namesImmutableField(part, err) &&
		apierrors.IsAlreadyExists(r.client.Create(ctx, part.Item.Object.DeepCopyObject().(client.Object), client.DryRunAll)) // Validation runs before that check.
}

// replace deletes the object, so that a later reconcile creates it again. A StatefulSet leaves its Pods to its replacement. But
// if the replacement has other PVC templates, it could not add them to those Pods, so the Pods are deleted too.
func (r *Reconciler) replace(ctx context.Context, part *rollout.Part) error {
	policy := metav1.DeletePropagationForeground
	old, _ := plan.RunnerOf(part.Live)
	next, _ := plan.RunnerOf(part.Item.Object)
	if part.Is("StatefulSet") && slices.EqualFunc(old.PVCTemplates, next.PVCTemplates, func(a, b corev1.PersistentVolumeClaim) bool { return a.Name == b.Name }) {
		policy = metav1.DeletePropagationOrphan
	}
	return r.deleteObject(ctx, part.Live, client.PropagationPolicy(policy))
}

func partRefusalError(part *rollout.Part, err error) error {
	if meta.IsNoMatchError(err) {
		return conditions.Errorf(seedbed.ReasonSpokeRefused, "%s: waiting for the CRD %s to be installed on the spoke, and to serve %s", part.Item.Field, part.Item.CRDName, part.APIVersion)
	}
	return refusalError(part.Item.Field+": "+part.String(), err)
}

// refusalError turns an error into a message for the application's owner. It returns a conflict unchanged, because that only needs a
// retry.
func refusalError(what string, err error) error {
	if err == nil || apierrors.IsConflict(err) {
		return err
	}
	return conditions.Errorf(seedbed.ReasonSpokeRefused, "%s is refused by the spoke, and will be tried again: %s", what, reconciler.StableMessage(err))
}
