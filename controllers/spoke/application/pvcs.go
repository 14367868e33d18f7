package application

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
)

// resizePVCs checks that the PVCs of a StatefulSet belong to this application, and resizes them, which a StatefulSet does not
// do.
func (r *Reconciler) resizePVCs(ctx context.Context, s *scope, part *rollout.Part, options ...client.PatchOption) error {
	for _, wanted := range plan.PVCsOf(part.Item.Object) {
		found, what := &corev1.PersistentVolumeClaim{}, "PersistentVolumeClaim "+wanted.Name
		switch err := r.live.Get(ctx, client.ObjectKeyFromObject(&wanted), found); {
		case apierrors.IsNotFound(err):
			continue
		case err != nil:
			return refusalError(what, err)
		case !plan.Owns(s.obj, found):
			return nameTakenError(part.Item, what)
		}
		fitted := found.DeepCopy()
		fitted.Spec.Resources, fitted.Spec.StorageClassName = wanted.Spec.Resources, cmp.Or(wanted.Spec.StorageClassName, found.Spec.StorageClassName)
		if equality.Semantic.DeepEqual(fitted, found) {
			continue
		}
		if err := r.client.Patch(ctx, fitted, client.MergeFrom(found), options...); err != nil {
			return refusalError(part.Item.Field+": "+what, err)
		}
	}
	return nil
}

// reconcileUnusedPVCs lists the PVCs that nothing mounts, and deletes those of them that the owner has named in an annotation.
func (r *Reconciler) reconcileUnusedPVCs(ctx context.Context, s *scope) error {
	used := sets.New[string]()
	for _, part := range s.Parts {
		if part.Item == nil {
			continue
		}
		if part.Is("PersistentVolumeClaim") {
			used.Insert(part.Name)
		}
		for _, pvc := range plan.PVCsOf(part.Item.Object) {
			used.Insert(pvc.Name)
		}
	}
	toDelete := text.List(s.obj.GetAnnotations()[seedbed.DeleteClaimsAnnotation])
	s.UnusedPVCs = []string{}
	for i := range s.pvcs {
		pvc := &s.pvcs[i]
		named := slices.Contains(toDelete, pvc.Name)
		spared, err := r.markStaleDeletion(ctx, pvc, named, used.Has(pvc.Name))
		switch {
		case err != nil:
			return err
		case used.Has(pvc.Name), pvc.DeletionTimestamp != nil:
		case !named || spared || !s.Parts.RolledOut():
			s.UnusedPVCs = append(s.UnusedPVCs, pvc.Name)
		default:
			if err := r.deleteObject(ctx, pvc); err != nil {
				return refusalError("the deletion of PersistentVolumeClaim "+pvc.Name, err)
			}
		}
	}
	slices.Sort(s.UnusedPVCs)
	return nil
}

// ignoreDeletionAnnotation marks a PVC that was in use while it was named for deletion. That request was meant for an earlier PVC of
// the same name, so it must not delete this one later.
const ignoreDeletionAnnotation = "seedbed.dev/spared"

// markStaleDeletion sets or removes ignoreDeletionAnnotation, and reports whether the PVC has it. The annotation stays until the PVC is no longer
// named.
func (r *Reconciler) markStaleDeletion(ctx context.Context, pvc *corev1.PersistentVolumeClaim, named, used bool) (bool, error) {
	was, before := metav1.HasAnnotation(pvc.ObjectMeta, ignoreDeletionAnnotation), client.MergeFrom(pvc.DeepCopy())
	switch is := named && (used || was); {
	case is == was:
		return was, nil
	case is:
		metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, ignoreDeletionAnnotation, "")
	default:
		delete(pvc.Annotations, ignoreDeletionAnnotation)
	}
	return !was, r.client.Patch(ctx, pvc, before)
}
