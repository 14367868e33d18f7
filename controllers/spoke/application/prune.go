package application

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

// discard deletes each of the parts that is this application's, and drops from the record those that are gone.
// It leaves claims, which hold data, and what was made to outlast the application.
func (r *Reconciler) discard(ctx context.Context, p *pass, parts rollout.Parts) error {
	for _, part := range slices.Backward(parts) {
		gone, err := r.delete(ctx, p, part)
		if err != nil {
			return refusal("the deletion of "+part.String(), err)
		}
		if gone {
			p.Parts = slices.DeleteFunc(p.Parts, func(other *rollout.Part) bool { return other == part })
		} else {
			p.retry = time.Second
		}
	}
	return nil
}

func (r *Reconciler) delete(ctx context.Context, p *pass, part *rollout.Part) (gone bool, err error) {
	if part.Is("PersistentVolumeClaim", "CustomResourceDefinition") {
		return true, nil
	}
	live, err := r.read(ctx, part)
	if apierrors.IsForbidden(err) && plan.IsPower(part.GroupVersionKind().GroupKind()) {
		if trusted, err := r.trusted(ctx, p); !trusted {
			log.FromContext(ctx).Info("Leaving an object behind, since the namespace is no longer trusted", "object", part.String())
			return true, err
		}
	}
	if live == nil || !plan.Owns(p.obj, live) {
		return true, err
	}
	if err := r.remove(ctx, live, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
		return false, err
	}
	live, err = r.read(ctx, part)
	return live == nil, err
}

func (r *Reconciler) remove(ctx context.Context, obj client.Object, options ...client.DeleteOption) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, obj, append(options, client.Preconditions{UID: new(obj.GetUID())})...))
}
