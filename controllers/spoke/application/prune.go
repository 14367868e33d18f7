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

// deleteParts deletes those of the parts that belong to this application, and removes each from the record once it is gone. It
// keeps PVCs, which hold data, and objects that are meant to outlive the application.
func (r *Reconciler) deleteParts(ctx context.Context, s *scope, parts rollout.Parts) error {
	for _, part := range slices.Backward(parts) {
		gone, err := r.deletePart(ctx, s, part)
		if err != nil {
			return refusalError("the deletion of "+part.String(), err)
		}
		if gone {
			s.Parts = slices.DeleteFunc(s.Parts, func(other *rollout.Part) bool { return other == part })
		} else {
			s.retry = time.Second
		}
	}
	return nil
}

func (r *Reconciler) deletePart(ctx context.Context, s *scope, part *rollout.Part) (gone bool, err error) {
	if part.Is("PersistentVolumeClaim", "CustomResourceDefinition") {
		return true, nil
	}
	live, err := r.read(ctx, part)
	if apierrors.IsForbidden(err) && plan.NeedsTrust(part.GroupVersionKind().GroupKind()) {
		if trusted, err := r.trusted(ctx, s); !trusted {
			log.FromContext(ctx).Info("Cannot delete an application's object, because the namespace is no longer trusted", "object", part.String())
			return true, err
		}
	}
	if live == nil || !plan.Owns(s.obj, live) {
		return true, err
	}
	if err := r.deleteObject(ctx, live, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
		return false, err
	}
	live, err = r.read(ctx, part)
	return live == nil, err
}

func (r *Reconciler) deleteObject(ctx context.Context, obj client.Object, options ...client.DeleteOption) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, obj, append(options, client.Preconditions{UID: new(obj.GetUID())})...))
}
