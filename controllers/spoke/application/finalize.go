package application

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

// finalize lets the copy go once only its claims are left, and meanwhile says what else is. The
// deletion may not be the hub's, and the hub deletes the claims itself if it is.
func (r *Reconciler) finalize(ctx context.Context, p *pass) error {
	if !controllerutil.ContainsFinalizer(p.obj, seedbed.ApplicationFinalizer) {
		return nil
	}
	switch err := r.dismantle(ctx, p); {
	case errors.As(err, &p.Problem):
		p.Parts = rollout.Match(nil, p.app.Progress().Objects) // so that each pass checks them all
		return r.report(ctx, p)
	case err != nil:
		return err
	}
	return client.IgnoreNotFound(r.writes.Patch(ctx, r.client, p.obj, func() { controllerutil.RemoveFinalizer(p.obj, seedbed.ApplicationFinalizer) }))
}

// dismantle goes in waves. Webhooks could refuse the rest, and custom resources may need the Pods to finalize them.
func (r *Reconciler) dismantle(ctx context.Context, p *pass) error {
	for _, inWave := range []func(*rollout.Part) bool{
		func(part *rollout.Part) bool {
			return part.Is("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
		},
		func(part *rollout.Part) bool { return !part.Is(part.Kind) },
		func(*rollout.Part) bool { return true },
	} {
		wave := slices.DeleteFunc(slices.Clone(p.Parts), func(part *rollout.Part) bool { return !inWave(part) })
		if err := r.discard(ctx, p, wave); err != nil {
			return err
		}
		if left := slices.IndexFunc(p.Parts, inWave); left >= 0 {
			return remains(p.Parts[left].String())
		}
	}
	// The garbage collector takes the Pods that have an owner.
	for i := range p.Pods {
		if pod := &p.Pods[i]; metav1.GetControllerOf(pod) == nil {
			if err := r.remove(ctx, pod.DeepCopy()); err != nil {
				return err
			}
		}
	}
	if len(p.Pods) > 0 {
		return remains("Pod " + p.Pods[0].Name)
	}
	return nil
}

func remains(what string) error {
	return conditions.Errorf(workload.PhaseTerminating, "Waiting for %s to be gone", what)
}
