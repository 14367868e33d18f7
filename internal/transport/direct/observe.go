package direct

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Observe implements transport.Transport.
func (t *Transport) Observe(ctx context.Context, ref transport.Ref) (workload.Workload, error) {
	found, err := t.GetByName(ctx, ref)
	if err != nil || !t.isBindingCopy(found, ref) {
		return nil, err
	}
	return found, nil
}

// GetByName implements transport.Transport.
func (t *Transport) GetByName(ctx context.Context, ref transport.Ref) (workload.Workload, error) {
	spoke, err := t.spoke(ref)
	if err != nil {
		return nil, err
	}
	return read(ctx, spoke.GetCache(), ref)
}

// List implements transport.Transport.
func (t *Transport) List(ctx context.Context, ref transport.Ref) ([]workload.Workload, error) {
	spoke, err := t.spoke(ref)
	if err != nil {
		return nil, err
	}
	return workload.ListCached(ctx, spoke.GetCache(), ref.Kind, client.InNamespace(ref.Key.Namespace))
}

// Confirm implements transport.Transport.
func (t *Transport) Confirm(ctx context.Context, ref transport.Ref) (transport.Confirmation, error) {
	spoke, err := t.spoke(ref)
	if err != nil {
		return transport.Confirmation{}, err
	}
	// This is checked before the reads. Otherwise a create request could take effect after the reads, and no longer count as in
	// flight by the time of the check.
	createInFlight := t.inFlight.pending(ref)

	found, err := read(ctx, spoke.Live, ref)
	switch {
	case err != nil:
		return transport.Confirmation{}, translateError(ref, err)
	case t.isBindingCopy(found, ref):
		return transport.Confirmation{Presence: transport.Present}, nil
	case createInFlight:
		return transport.Confirmation{Detail: "an unanswered request to create the copy may still arrive"}, nil
	}

	pods := &metav1.PartialObjectMetadataList{}
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if err := spoke.Live.List(ctx, pods, ref.Kind.PodListOptions(ref.Key, ref.Binding.ID)...); err != nil {
		return transport.Confirmation{}, translateError(ref, err)
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; mayBelongTo(ref, pod, found) {
			return transport.Confirmation{Detail: fmt.Sprintf("Pod %s is still there", pod.Name)}, nil
		}
	}
	return transport.Confirmation{Presence: transport.Gone}, nil
}

// mayBelongTo reports whether a Pod may belong to the binding's copy. A Pod without a binding id is assumed to belong to the
// copy, unless it is controlled by sameName, which is the object that has the copy's name now.
func mayBelongTo(ref transport.Ref, pod client.Object, sameName workload.Workload) bool {
	if id, labelled := pod.GetLabels()[seedbed.BindingIDLabel]; labelled {
		return id == ref.Binding.ID
	}
	return sameName == nil || !metav1.IsControlledBy(pod, sameName.Object())
}

func (t *Transport) isBindingCopy(found workload.Workload, ref transport.Ref) bool {
	return found != nil && workload.IsCopy(found.Object(), t.fleetID, ref.Binding.ID)
}

// read returns the object that has the copy's kind, namespace and name, whoever created it, or nil if there is none.
func read(ctx context.Context, reader client.Reader, ref transport.Ref) (workload.Workload, error) {
	found := ref.Kind.New()
	err := reader.Get(ctx, ref.Key, found.Object())
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}
