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

// finalize deletes the application's objects, and removes the finalizer once only the PVCs are left. Until then the status says
// what remains. It keeps the PVCs, because someone other than the hub may have deleted the copy. The hub deletes them itself.
func (r *Reconciler) finalize(ctx context.Context, s *scope) error {
	if !controllerutil.ContainsFinalizer(s.obj, seedbed.ApplicationFinalizer) {
		return nil
	}
	switch err := r.deleteAllParts(ctx, s); {
	case errors.As(err, &s.Problem):
		// All recorded objects stay in the status, so that each reconcile checks them all again.
		s.Parts = rollout.Match(nil, s.app.Progress().Objects)
		return r.updateStatus(ctx, s)
	case err != nil:
		return err
	}
	return client.IgnoreNotFound(r.writes.Patch(ctx, r.client, s.obj, func() { controllerutil.RemoveFinalizer(s.obj, seedbed.ApplicationFinalizer) }))
}

// deleteAllParts deletes the objects in three waves. Webhooks go first, because they could refuse the other deletions. Custom
// resources go next, because the application's Pods may have to finalize them.
func (r *Reconciler) deleteAllParts(ctx context.Context, s *scope) error {
	for _, inWave := range []func(*rollout.Part) bool{
		func(part *rollout.Part) bool {
			return part.Is("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
		},
		func(part *rollout.Part) bool { return !part.Is(part.Kind) },
		func(*rollout.Part) bool { return true },
	} {
		wave := slices.DeleteFunc(slices.Clone(s.Parts), func(part *rollout.Part) bool { return !inWave(part) })
		if err := r.deleteParts(ctx, s, wave); err != nil {
			return err
		}
		if left := slices.IndexFunc(s.Parts, inWave); left >= 0 {
			return remainsError(s.Parts[left].String())
		}
	}
	// The garbage collector deletes the Pods that have an owner.
	for i := range s.Pods {
		if pod := &s.Pods[i]; metav1.GetControllerOf(pod) == nil {
			if err := r.deleteObject(ctx, pod.DeepCopy()); err != nil {
				return err
			}
		}
	}
	if len(s.Pods) > 0 {
		return remainsError("Pod " + s.Pods[0].Name)
	}
	return nil
}

func remainsError(what string) error {
	return conditions.Errorf(workload.PhaseTerminating, "Waiting for %s to be gone", what)
}
