package direct

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// SyncNamespace implements transport.Transport.
func (t *Transport) SyncNamespace(ctx context.Context, ref transport.Ref) error {
	spoke, err := t.spoke(ref)
	if err != nil {
		return err
	}
	namespace := &corev1.Namespace{}
	if err := spoke.GetCache().Get(ctx, client.ObjectKey{Name: ref.Key.Namespace}, namespace, client.UnsafeDisableDeepCopy); err != nil {
		return client.IgnoreNotFound(err)
	}
	return t.applyPolicy(ctx, spoke, ref, namespace)
}

// ensureNamespace creates the copy's namespace on the spoke if it is missing. It succeeds only if the hub may use the namespace
// and, if the hub created the namespace, the namespace policy is enforced there.
func (t *Transport) ensureNamespace(ctx context.Context, spoke *connection.Spoke, ref transport.Ref) (*corev1.Namespace, error) {
	name := ref.Key.Namespace
	namespace := &corev1.Namespace{}
	err := spoke.GetCache().Get(ctx, client.ObjectKey{Name: name}, namespace)
	if apierrors.IsNotFound(err) {
		namespace.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: map[string]string{seedbed.FleetLabel: t.fleetID}}
		// The namespace is created without the policy's annotation, which applyPolicy adds below. The seedlet lets the hub patch
		// a namespace only after it has created the NetworkPolicy there, so no copy can be created before the NetworkPolicy.
		ref.Policy.ApplyToNamespace(namespace)
		namespace.Annotations = nil
		err = spoke.Live.Create(ctx, namespace)
	}
	if apierrors.IsAlreadyExists(err) {
		namespace = &corev1.Namespace{}
		err = spoke.Live.Get(ctx, client.ObjectKey{Name: name}, namespace)
	}
	if err != nil {
		return nil, translateError(ref, err)
	}
	if !t.mayUse(namespace) {
		return nil, conditions.Errorf(seedbed.ReasonNamespaceNotAdopted,
			"Seed %s has a namespace %s that this fleet did not create: the spoke's admin can allow its use with the label %s=true",
			ref.Binding.Seed, name, seedbed.AdoptedLabel)
	}
	return namespace, t.applyPolicy(ctx, spoke, ref, namespace)
}

// applyPolicy writes the namespace policy to a namespace that this fleet created. An adopted namespace stays as the spoke's admin
// configured it.
func (t *Transport) applyPolicy(ctx context.Context, spoke *connection.Spoke, ref transport.Ref, namespace *corev1.Namespace) error {
	if !t.createdByFleet(namespace) || namespace.DeletionTimestamp != nil {
		return nil
	}
	updated := namespace.DeepCopy()
	ref.Policy.ApplyToNamespace(updated)
	if maps.Equal(updated.Labels, namespace.Labels) && maps.Equal(updated.Annotations, namespace.Annotations) {
		return nil
	}
	return t.translateErrorIn(namespace, ref, spoke.Live.Patch(ctx, updated, client.MergeFrom(namespace)))
}

func (t *Transport) createdByFleet(obj client.Object) bool {
	return obj.GetLabels()[seedbed.FleetLabel] == t.fleetID
}

// mayUse reports whether this fleet created an object, or the spoke's admin has labelled the object as adopted.
func (t *Transport) mayUse(obj client.Object) bool {
	return t.createdByFleet(obj) || obj.GetLabels()[seedbed.AdoptedLabel] == "true"
}
