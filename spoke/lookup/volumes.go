// Package volumes finds the volume claims of a copy on a spoke. A claim belongs to a binding, by a label, and has no owner
// reference. So it outlives a copy that is deleted on the spoke, and only the hub's order deletes it.
package lookup

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

const byBinding = "bindingID"

// IndexVolumeClaims prepares a seedlet's cache to list objects of that kind by SameBinding.
func IndexVolumeClaims(ctx context.Context, indexer client.FieldIndexer, kind client.Object) error {
	return indexer.IndexField(ctx, kind, byBinding, func(obj client.Object) []string { return []string{obj.GetLabels()[seedbed.BindingIDLabel]} })
}

// SameBinding selects, in an indexed cache, what bears the same binding id as obj.
func SameBinding(obj client.Object) []client.ListOption {
	return []client.ListOption{client.InNamespace(obj.GetNamespace()), client.MatchingFields{byBinding: obj.GetLabels()[seedbed.BindingIDLabel]}}
}

// VolumeClaims returns a copy's claims from the cache. It removes the owner reference from any that
// has one to the copy, by which the garbage collector would delete it with the copy.
func VolumeClaims(ctx context.Context, spoke client.Client, owner client.Object) ([]corev1.PersistentVolumeClaim, error) {
	if owner.GetLabels()[seedbed.BindingIDLabel] == "" {
		return nil, nil
	}
	list := &corev1.PersistentVolumeClaimList{}
	if err := spoke.List(ctx, list, SameBinding(owner)...); err != nil {
		return nil, err
	}
	for i := range list.Items {
		claim := &list.Items[i]
		if !metav1.IsControlledBy(claim, owner) {
			continue
		}
		before := client.MergeFromWithOptions(claim.DeepCopy(), client.MergeFromWithOptimisticLock{})
		claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
		if err := spoke.Patch(ctx, claim, before); err != nil {
			return nil, err
		}
	}
	return list.Items, nil
}

// UIDs returns the claims as a status reports them.
func UIDs(claims []corev1.PersistentVolumeClaim) map[string]types.UID {
	if len(claims) == 0 {
		return nil
	}
	uids := make(map[string]types.UID, len(claims))
	for i := range claims {
		uids[claims[i].Name] = claims[i].UID
	}
	return uids
}
