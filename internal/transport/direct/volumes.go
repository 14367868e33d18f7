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

// slowDeletion is how long a claim may take to go before the hub looks for the Pods that hold it.
const slowDeletion = 2 * time.Second

// DeleteVolumes implements transport.Transport.
func (t *Transport) DeleteVolumes(ctx context.Context, ref transport.Ref) (remains string, err error) {
	spoke, err := t.spoke(ref)
	if err != nil {
		return "", err
	}
	claims := &metav1.PartialObjectMetadataList{}
	claims.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaimList"))
	err = spoke.Live.List(ctx, claims, client.InNamespace(ref.Key.Namespace), client.MatchingLabels{seedbed.FleetLabel: t.fleetID, seedbed.BindingIDLabel: ref.Binding.ID})
	if apierrors.IsForbidden(err) { // as in a namespace that is gone, or no longer adopted
		log.FromContext(ctx).Info("The spoke does not let the hub delete claims in this namespace, so any that remain are its admin's to delete", "seed", ref.Binding.Seed, "binding", ref.Binding.ID)
		return "", nil
	}
	if err != nil || len(claims.Items) == 0 {
		return "", explain(ref, err)
	}
	for i := range claims.Items {
		if claim := &claims.Items[i]; claim.DeletionTimestamp == nil {
			claim.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"))
			if err := spoke.Live.Delete(ctx, claim.DeepCopy(), client.Preconditions{UID: &claim.UID}); client.IgnoreNotFound(err) != nil {
				return "", explain(ref, err)
			}
		}
	}
	return t.describeRemaining(ctx, spoke, ref, &claims.Items[0])
}

// describeRemaining names a claim that is being deleted and, if that takes long, what holds it.
func (t *Transport) describeRemaining(ctx context.Context, spoke *connection.Spoke, ref transport.Ref, claim *metav1.PartialObjectMetadata) (string, error) {
	remains := fmt.Sprintf("claim %s is still there", claim.Name)
	if claim.DeletionTimestamp == nil || t.clock.Since(claim.DeletionTimestamp.Time).Abs() < slowDeletion {
		return remains, nil
	}
	pods := &corev1.PodList{}
	if err := spoke.Live.List(ctx, pods, client.InNamespace(claim.Namespace), client.Limit(500)); err != nil {
		return "", explain(ref, err)
	}
	var users []string
	for i := range pods.Items {
		if slices.ContainsFunc(pods.Items[i].Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
		}) {
			users = append(users, pods.Items[i].Name)
		}
	}
	if len(users) > 0 {
		return remains + ", because it is mounted by Pod " + progress.Some(users), nil
	}
	return remains + ", with the finalizers " + strings.Join(claim.Finalizers, ", "), nil
}
