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

// fitClaims checks the claims that a StatefulSet would mount, and resizes them, which it would not.
func (r *Reconciler) fitClaims(ctx context.Context, p *pass, part *rollout.Part, options ...client.PatchOption) error {
	for _, wanted := range plan.ClaimsOf(part.Item.Object) {
		found, what := &corev1.PersistentVolumeClaim{}, "PersistentVolumeClaim "+wanted.Name
		switch err := r.live.Get(ctx, client.ObjectKeyFromObject(&wanted), found); {
		case apierrors.IsNotFound(err):
			continue
		case err != nil:
			return refusal(what, err)
		case !plan.Owns(p.obj, found):
			return taken(part.Item, what)
		}
		fitted := found.DeepCopy()
		fitted.Spec.Resources, fitted.Spec.StorageClassName = wanted.Spec.Resources, cmp.Or(wanted.Spec.StorageClassName, found.Spec.StorageClassName)
		if equality.Semantic.DeepEqual(fitted, found) {
			continue
		}
		if err := r.client.Patch(ctx, fitted, client.MergeFrom(found), options...); err != nil {
			return refusal(part.Item.Field+": "+what, err)
		}
	}
	return nil
}

// tendClaims notes the claims that nothing mounts, and deletes only those that the owner has named.
func (r *Reconciler) tendClaims(ctx context.Context, p *pass) error {
	used := sets.New[string]()
	for _, part := range p.Parts {
		if part.Item == nil {
			continue
		}
		if part.Is("PersistentVolumeClaim") {
			used.Insert(part.Name)
		}
		for _, claim := range plan.ClaimsOf(part.Item.Object) {
			used.Insert(claim.Name)
		}
	}
	doomed := text.List(p.obj.GetAnnotations()[seedbed.DeleteClaimsAnnotation])
	p.UnusedClaims = []string{}
	for i := range p.claims {
		claim := &p.claims[i]
		named := slices.Contains(doomed, claim.Name)
		spared, err := r.spare(ctx, claim, named, used.Has(claim.Name))
		switch {
		case err != nil:
			return err
		case used.Has(claim.Name), claim.DeletionTimestamp != nil:
		case !named || spared || !p.Parts.RolledOut():
			p.UnusedClaims = append(p.UnusedClaims, claim.Name)
		default:
			if err := r.remove(ctx, claim); err != nil {
				return refusal("the deletion of PersistentVolumeClaim "+claim.Name, err)
			}
		}
	}
	slices.Sort(p.UnusedClaims)
	return nil
}

// sparedAnnotation is on a claim that was in use while it was named for deletion. That request was for an earlier claim of its name.
const sparedAnnotation = "seedbed.dev/spared"

// spare keeps that mark, until the claim is no longer named.
func (r *Reconciler) spare(ctx context.Context, claim *corev1.PersistentVolumeClaim, named, used bool) (bool, error) {
	was, before := metav1.HasAnnotation(claim.ObjectMeta, sparedAnnotation), client.MergeFrom(claim.DeepCopy())
	switch is := named && (used || was); {
	case is == was:
		return was, nil
	case is:
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, sparedAnnotation, "")
	default:
		delete(claim.Annotations, sparedAnnotation)
	}
	return !was, r.client.Patch(ctx, claim, before)
}
