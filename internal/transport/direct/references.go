package direct

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// rbacGracePeriod is how long a seedlet may take to grant the hub its permissions in a new namespace.
const rbacGracePeriod = 10 * time.Second

// SyncReference implements transport.Transport.
func (t *Transport) SyncReference(ctx context.Context, ref transport.Ref, name seedbed.Reference, source func() (client.Object, error)) (transport.ReferenceState, error) {
	spoke, err := t.spoke(ref)
	if err != nil {
		return transport.ReferenceAbsent, err
	}
	namespace, err := t.ensureNamespace(ctx, spoke, ref)
	if err != nil {
		return transport.ReferenceAbsent, err
	}
	found, err := readMetadata(ctx, spoke, ref, name)
	switch {
	case err != nil:
		return transport.ReferenceAbsent, t.translateErrorIn(namespace, ref, err)
	case reference.NeverSent(name) && found == nil:
		return transport.ReferenceAbsent, nil
	case reference.NeverSent(name) && !ownedByApplication(found) && (t.mayUse(found) || (name.Kind == reference.ServiceAccount && t.createdByFleet(namespace))):
		return transport.ReferenceAdopted, nil
	case found != nil && (!t.mayUse(found) || ownedByApplication(found)):
		return transport.ReferenceForbidden, nil
	case found != nil && !t.createdByFleet(found):
		return transport.ReferenceAdopted, nil
	}

	wanted, err := source()
	switch {
	case err != nil || (wanted == nil && found == nil):
		return transport.ReferenceAbsent, err
	case wanted == nil:
		return transport.ReferenceSynced, nil
	case found != nil && reference.IsNewer(found.Annotations[seedbed.DeliveryAnnotation], wanted.GetAnnotations()[seedbed.DeliveryAnnotation]):
		return transport.ReferenceNewer, nil
	}
	wanted.SetLabels(labels.Merge(wanted.GetLabels(), labels.Set{seedbed.FleetLabel: t.fleetID}))
	return transport.ReferenceSynced, translateError(ref, createOrUpdate(ctx, spoke, found, wanted))
}

// ownedByApplication reports whether the seedlet created the object for one application. No other workload may use such an
// object.
func ownedByApplication(obj client.Object) bool { return obj.GetLabels()[seedbed.BindingIDLabel] != "" }

// createOrUpdate writes wanted to the spoke, unless the spoke already has that version. found is the spoke's object, or nil.
func createOrUpdate(ctx context.Context, spoke *connection.Spoke, found *metav1.PartialObjectMetadata, wanted client.Object) error {
	if found == nil {
		err := spoke.Live.Create(ctx, wanted)
		if apierrors.IsAlreadyExists(err) {
			return transport.ErrOutdated
		}
		return err
	}
	if found.Annotations[seedbed.DeliveryAnnotation] == wanted.GetAnnotations()[seedbed.DeliveryAnnotation] {
		return nil
	}
	err := update(ctx, spoke, found, wanted)
	if cause, ok := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid); !ok || cause.Field != "type" {
		return err
	}
	// The hub's Secret was recreated with another type. The type is immutable, so the spoke's Secret must be recreated too.
	if err := spoke.Live.Delete(ctx, found, client.Preconditions{UID: &found.UID}); err != nil {
		return err
	}
	return createOrUpdate(ctx, spoke, nil, wanted)
}

// DeleteReference implements transport.Transport.
func (t *Transport) DeleteReference(ctx context.Context, ref transport.Ref, name seedbed.Reference) error {
	spoke, err := t.spoke(ref)
	if err != nil || reference.NeverSent(name) {
		return err
	}
	namespace := &corev1.Namespace{}
	if err := spoke.Live.Get(ctx, client.ObjectKey{Name: ref.Key.Namespace}, namespace); err != nil || !t.mayUse(namespace) || namespace.DeletionTimestamp != nil {
		// The hub has no permissions in such a namespace.
		return translateError(ref, client.IgnoreNotFound(err))
	}
	found, err := readMetadata(ctx, spoke, ref, name)
	if found != nil && t.createdByFleet(found) && !ownedByApplication(found) {
		err = spoke.Live.Delete(ctx, found, client.Preconditions{UID: &found.UID})
	}
	return t.translateErrorIn(namespace, ref, client.IgnoreNotFound(err))
}

// readMetadata returns the metadata of a referenced object on the spoke, or nil if there is no such object. It reads only
// metadata, so that the data of a spoke's own Secret never reaches the hub.
func readMetadata(ctx context.Context, spoke *connection.Spoke, ref transport.Ref, name seedbed.Reference) (*metav1.PartialObjectMetadata, error) {
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(name.Kind))
	if err := spoke.Live.Get(ctx, client.ObjectKey{Namespace: ref.Key.Namespace, Name: name.Name}, found); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return found, nil
}

// translateErrorIn is translateError for a call that needs the permissions which the seedlet grants in a namespace. In a new
// namespace, Forbidden only means that the call should be retried.
func (t *Transport) translateErrorIn(namespace *corev1.Namespace, ref transport.Ref, err error) error {
	if apierrors.IsForbidden(err) && t.clock.Since(namespace.CreationTimestamp.Time).Abs() < rbacGracePeriod {
		return transport.ErrOutdated
	}
	return translateError(ref, err)
}
