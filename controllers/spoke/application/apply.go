package application

import (
	"cmp"
	"context"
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
	// servedPatience is how long custom resources wait for a new CRD, before the rest goes on without them.
	servedPatience = 5 * time.Second
)

// applyDue applies what the open stages have due. A new spec is tried in full first, so that a refusal changes nothing.
func (r *Reconciler) applyDue(ctx context.Context, p *pass) (postponed error) {
	if !slices.ContainsFunc(p.Parts, (*rollout.Part).Due) {
		return nil
	}
	// Or else quick changes would pile up Pods that no quota counts.
	if p.Draining(p.changed, r.Clock.Now()) && slices.ContainsFunc(p.Parts, (*rollout.Part).Starts) {
		return conditions.Errorf(seedbed.PhaseDeploying, "Waiting for Pods of an earlier spec to stop")
	}
	if p.thorough {
		if err := r.rehearse(ctx, p); err != nil {
			return err
		}
	}
	if err := r.announce(ctx, p); err != nil {
		return err
	}
	for _, part := range p.Parts {
		if !part.Due() || part.Terminating() || (part.Item.Stage > p.Parts.Open() && (part.Changed() || part.Is("Job"))) {
			continue
		}
		// A custom resource may wait for a webhook that only the rest can bring up.
		if err := r.apply(ctx, p, part); part.Item.Definition != "" {
			postponed = cmp.Or(postponed, err)
		} else if err != nil {
			return err
		}
	}
	return postponed
}

func (r *Reconciler) rehearse(ctx context.Context, p *pass) error {
	for _, part := range p.Parts {
		if !part.Due() || part.Terminating() || part.Item.Definition != "" {
			continue
		}
		if err := r.fitClaims(ctx, p, part, client.DryRunAll); err != nil {
			return err
		}
		if _, err := r.send(ctx, part, client.DryRunAll); err != nil && !r.needsReplacing(ctx, part, err) {
			return refusalOf(part, err)
		}
		if err := r.checkPodFields(ctx, part); err != nil {
			return refusalOf(part, err)
		}
	}
	return nil
}

// announce guards the copy, and records each object before it is made, so that a crash loses track of none.
func (r *Reconciler) announce(ctx context.Context, p *pass) error {
	if !controllerutil.ContainsFinalizer(p.obj, seedbed.ApplicationFinalizer) {
		if err := r.writes.Patch(ctx, r.client, p.obj, func() { controllerutil.AddFinalizer(p.obj, seedbed.ApplicationFinalizer) }); err != nil {
			return err
		}
	}
	status := p.app.Progress()
	status.Objects = p.Parts.Record()
	return r.writeStatus(ctx, p, status)
}

func (r *Reconciler) apply(ctx context.Context, p *pass, part *rollout.Part) error {
	if part.State == seedbed.StateFailed && part.Live != nil {
		return refusalOf(part, r.replace(ctx, part))
	}
	if err := r.fitClaims(ctx, p, part); err != nil {
		return err
	}
	live, err := r.send(ctx, part)
	switch {
	case err != nil && r.needsReplacing(ctx, part, err):
		p.retry = time.Second
		return refusalOf(part, r.replace(ctx, part))
	case err != nil:
		return refusalOf(part, err)
	}
	if part.Applied(live); part.Is("CustomResourceDefinition") {
		patient, cancel := context.WithTimeout(ctx, servedPatience)
		defer cancel()
		_ = crds.AwaitServed(patient, r.live, r.client.RESTMapper(), part.Name) // its resources will say that it is not
	}
	return nil
}

// send applies a part, on the condition that its name is held by what look found there, or by nothing.
func (r *Reconciler) send(ctx context.Context, part *rollout.Part, options ...client.ApplyOption) (client.Object, error) {
	manifest, err := plan.Manifest(withoutTTL(part.Item.Object))
	if err != nil {
		return nil, err
	}
	if part.Live != nil {
		manifest.SetUID(part.Live.GetUID())
	} else {
		manifest.SetResourceVersion("1") // a create ignores it, and for any object that exists it is a conflict
	}
	if err := r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), append(options, fieldOwner, client.ForceOwnership)...); err != nil {
		return nil, err
	}
	live := newObject(part.GroupVersionKind())
	return live, runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, live)
}

// needsReplacing reports whether an object was refused only for a field that cannot change, and holds no data.
func (r *Reconciler) needsReplacing(ctx context.Context, part *rollout.Part, err error) bool {
	return apierrors.IsInvalid(err) && part.Live != nil && part.Is("StatefulSet", "Job", "Service", "Secret", "RoleBinding", "ClusterRoleBinding") &&
		apierrors.IsAlreadyExists(r.client.Create(ctx, part.Item.Object.DeepCopyObject().(client.Object), client.DryRunAll)) // validation comes first
}

// replace deletes the object, for a later pass to make anew. A StatefulSet leaves its Pods to the
// next, unless that has other claims, which it would try in vain to add to them.
func (r *Reconciler) replace(ctx context.Context, part *rollout.Part) error {
	policy := metav1.DeletePropagationForeground
	old, _ := plan.RunnerOf(part.Live)
	next, _ := plan.RunnerOf(part.Item.Object)
	if part.Is("StatefulSet") && slices.EqualFunc(old.Claims, next.Claims, func(a, b corev1.PersistentVolumeClaim) bool { return a.Name == b.Name }) {
		policy = metav1.DeletePropagationOrphan
	}
	return r.remove(ctx, part.Live, client.PropagationPolicy(policy))
}

func refusalOf(part *rollout.Part, err error) error {
	if meta.IsNoMatchError(err) {
		return conditions.Errorf(seedbed.ReasonSpokeRefused, "%s: waiting for the spoke to serve %s in the CRD %s", part.Item.Field, part.APIVersion, part.Item.Definition)
	}
	return refusal(part.Item.Field+": "+part.String(), err)
}

// refusal words an error for the application's owner. A conflict only means that something was out of date.
func refusal(what string, err error) error {
	if err == nil || apierrors.IsConflict(err) {
		return err
	}
	return conditions.Errorf(seedbed.ReasonSpokeRefused, "%s is refused by the spoke, and will be tried again: %s", what, reconciler.StableMessage(err))
}
