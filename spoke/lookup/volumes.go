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

// IndexByBinding adds the index that SameBinding needs, for objects of one kind.
func IndexByBinding(ctx context.Context, indexer client.FieldIndexer, kind client.Object) error {
	return indexer.IndexField(ctx, kind, byBinding, func(obj client.Object) []string { return []string{obj.GetLabels()[seedbed.BindingIDLabel]} })
}

// SameBinding selects the cached objects that have the same binding id as obj.
func SameBinding(obj client.Object) []client.ListOption {
	return OfBinding(obj.GetNamespace(), obj.GetLabels()[seedbed.BindingIDLabel])
}

// OfBinding selects the cached objects that have the given binding id.
func OfBinding(namespace, id string) []client.ListOption {
	return []client.ListOption{client.InNamespace(namespace), client.MatchingFields{byBinding: id}}
}

// PVCs returns a copy's PVCs from the cache. A PVC belongs to a binding by a label, and must have no owner reference to
// the copy. So it outlives a copy that is deleted on the spoke, and only the hub deletes it. VolumeClaims removes such an owner
// reference if it finds one.
func PVCs(ctx context.Context, spoke client.Client, owner client.Object) ([]corev1.PersistentVolumeClaim, error) {
	if owner.GetLabels()[seedbed.BindingIDLabel] == "" {
		return nil, nil
	}
	list := &corev1.PersistentVolumeClaimList{}
	if err := spoke.List(ctx, list, SameBinding(owner)...); err != nil {
		return nil, err
	}
	for i := range list.Items {
		pvc := &list.Items[i]
		if !metav1.IsControlledBy(pvc, owner) {
			continue
		}
		before := client.MergeFromWithOptions(pvc.DeepCopy(), client.MergeFromWithOptimisticLock{})
		pvc.OwnerReferences = slices.DeleteFunc(pvc.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
		if err := spoke.Patch(ctx, pvc, before); err != nil {
			return nil, err
		}
	}
	return list.Items, nil
}

// UIDs returns the UID of each PVC by name, as a status reports them.
func UIDs(pvcs []corev1.PersistentVolumeClaim) map[string]types.UID {
	if len(pvcs) == 0 {
		return nil
	}
	uids := make(map[string]types.UID, len(pvcs))
	for i := range pvcs {
		uids[pvcs[i].Name] = pvcs[i].UID
	}
	return uids
}
