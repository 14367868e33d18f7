package direct

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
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
	return t.mark(ctx, spoke, ref, namespace)
}

// ensureNamespace returns once the namespace is the hub's to use and, if the hub made it, guarded.
func (t *Transport) ensureNamespace(ctx context.Context, spoke *connection.Spoke, ref transport.Ref) (*corev1.Namespace, error) {
	name := ref.Key.Namespace
	namespace := &corev1.Namespace{}
	err := spoke.GetCache().Get(ctx, client.ObjectKey{Name: name}, namespace)
	if apierrors.IsNotFound(err) {
		namespace.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: map[string]string{seedbed.FleetLabel: t.fleetID}}
		// The annotation is left for mark to add. The right to do that comes only after the seedlet has made the NetworkPolicy.
		ref.Policy.Mark(namespace)
		namespace.Annotations = nil
		err = spoke.Live.Create(ctx, namespace)
	}
	if apierrors.IsAlreadyExists(err) {
		namespace = &corev1.Namespace{}
		err = spoke.Live.Get(ctx, client.ObjectKey{Name: name}, namespace)
	}
	if err != nil {
		return nil, explain(ref, err)
	}
	if !t.mayUse(namespace) {
		return nil, obstacle(seedbed.ReasonNamespaceNotAdopted,
			"Seed %s has a namespace %s that this fleet did not create: its admin can allow its use with the label %s=true",
			ref.Binding.Seed, name, seedbed.AdoptedLabel)
	}
	return namespace, t.mark(ctx, spoke, ref, namespace)
}

// mark leaves an adopted namespace as its admin has it.
func (t *Transport) mark(ctx context.Context, spoke *connection.Spoke, ref transport.Ref, namespace *corev1.Namespace) error {
	if !t.made(namespace) || namespace.DeletionTimestamp != nil {
		return nil
	}
	marked := namespace.DeepCopy()
	if ref.Policy.Mark(marked); maps.Equal(marked.Labels, namespace.Labels) && maps.Equal(marked.Annotations, namespace.Annotations) {
		return nil
	}
	return t.explainIn(namespace, ref, spoke.Live.Patch(ctx, marked, client.MergeFrom(namespace)))
}

func (t *Transport) made(obj client.Object) bool {
	return obj.GetLabels()[seedbed.FleetLabel] == t.fleetID
}

func (t *Transport) mayUse(obj client.Object) bool {
	return t.made(obj) || obj.GetLabels()[seedbed.AdoptedLabel] == "true"
}
