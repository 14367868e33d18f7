package direct

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// slowDeletionThreshold is how long a PVC may be terminating before the hub looks for the Pods that still use it.
const slowDeletionThreshold = 2 * time.Second

// DeletePVCs implements transport.Transport.
func (t *Transport) DeletePVCs(ctx context.Context, ref transport.Ref) (remains string, err error) {
	spoke, err := t.spoke(ref)
	if err != nil {
		return "", err
	}
	pvcs := &metav1.PartialObjectMetadataList{}
	pvcs.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaimList"))
	err = spoke.Live.List(ctx, pvcs, client.InNamespace(ref.Key.Namespace), client.MatchingLabels{seedbed.FleetLabel: t.fleetID, seedbed.BindingIDLabel: ref.Binding.ID})
	// The hub has no permissions in a namespace that has been deleted, or that is no longer adopted.
	if apierrors.IsForbidden(err) {
		log.FromContext(ctx).Info("The spoke does not let the hub delete PVCs in this namespace, so the spoke's admin must delete any that remain", "seed", ref.Binding.Seed, "binding", ref.Binding.ID)
		return "", nil
	}
	if err != nil || len(pvcs.Items) == 0 {
		return "", translateError(ref, err)
	}
	for i := range pvcs.Items {
		if pvc := &pvcs.Items[i]; pvc.DeletionTimestamp == nil {
			pvc.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"))
			if err := spoke.Live.Delete(ctx, pvc.DeepCopy(), client.Preconditions{UID: &pvc.UID}); client.IgnoreNotFound(err) != nil {
				return "", translateError(ref, err)
			}
		}
	}
	return t.describeRemaining(ctx, spoke, ref, &pvcs.Items[0])
}

// describeRemaining names a PVC that is being deleted. If the deletion is slow, it also names the Pods or finalizers that block
// it.
func (t *Transport) describeRemaining(ctx context.Context, spoke *connection.Spoke, ref transport.Ref, pvc *metav1.PartialObjectMetadata) (string, error) {
	remains := fmt.Sprintf("PVC %s is still there", pvc.Name)
	if pvc.DeletionTimestamp == nil || t.clock.Since(pvc.DeletionTimestamp.Time).Abs() < slowDeletionThreshold {
		return remains, nil
	}
	pods := &corev1.PodList{}
	if err := spoke.Live.List(ctx, pods, client.InNamespace(pvc.Namespace), client.Limit(500)); err != nil {
		return "", translateError(ref, err)
	}
	var users []string
	for i := range pods.Items {
		if slices.ContainsFunc(pods.Items[i].Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == pvc.Name
		}) {
			users = append(users, pods.Items[i].Name)
		}
	}
	if len(users) > 0 {
		return remains + ", because it is mounted by Pod " + progress.Some(users), nil
	}
	return remains + ", with the finalizers " + strings.Join(pvc.Finalizers, ", "), nil
}
