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

// grantPatience is how long a seedlet may take to give the hub its rights in a new namespace.
const grantPatience = 10 * time.Second

// Supply implements transport.Transport.
func (t *Transport) Supply(ctx context.Context, ref transport.Ref, name seedbed.Reference, source func() (client.Object, error)) (transport.Holding, error) {
	spoke, err := t.spoke(ref)
	if err != nil {
		return transport.Nothing, err
	}
	namespace, err := t.ensureNamespace(ctx, spoke, ref)
	if err != nil {
		return transport.Nothing, err
	}
	found, err := readMetadata(ctx, spoke, ref, name)
	switch {
	case err != nil:
		return transport.Nothing, t.explainIn(namespace, ref, err)
	case reference.OnlyLent(name) && found == nil:
		return transport.Nothing, nil
	case reference.OnlyLent(name) && !ofApplication(found) && (t.mayUse(found) || (name.Kind == reference.ServiceAccount && t.made(namespace))):
		return transport.Lent, nil
	case found != nil && (!t.mayUse(found) || ofApplication(found)):
		return transport.Foreign, nil
	case found != nil && !t.made(found):
		return transport.Lent, nil
	}

	wanted, err := source()
	switch {
	case err != nil || (wanted == nil && found == nil):
		return transport.Nothing, err
	case wanted == nil:
		return transport.Supplied, nil
	case found != nil && reference.Later(found.Annotations[seedbed.DeliveryAnnotation], wanted.GetAnnotations()[seedbed.DeliveryAnnotation]):
		return transport.Later, nil
	}
	wanted.SetLabels(labels.Merge(wanted.GetLabels(), labels.Set{seedbed.FleetLabel: t.fleetID}))
	return transport.Supplied, explain(ref, put(ctx, spoke, found, wanted))
}

// ofApplication reports whether a seedlet made the object, for one workload alone.
func ofApplication(obj client.Object) bool { return obj.GetLabels()[seedbed.BindingIDLabel] != "" }

func put(ctx context.Context, spoke *connection.Spoke, found *metav1.PartialObjectMetadata, wanted client.Object) error {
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
	wanted.SetResourceVersion(found.ResourceVersion)
	wanted.SetFinalizers(found.Finalizers)
	err := spoke.Live.Update(ctx, wanted)
	if cause, ok := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid); !ok || cause.Field != "type" {
		return err
	}
	// The hub's Secret was made anew with another type, which no update can change.
	if err := spoke.Live.Delete(ctx, found, client.Preconditions{UID: &found.UID}); err != nil {
		return err
	}
	wanted.SetResourceVersion("")
	return put(ctx, spoke, nil, wanted)
}

// Retract implements transport.Transport.
func (t *Transport) Retract(ctx context.Context, ref transport.Ref, name seedbed.Reference) error {
	spoke, err := t.spoke(ref)
	if err != nil || reference.OnlyLent(name) {
		return err
	}
	namespace := &corev1.Namespace{}
	if err := spoke.Live.Get(ctx, client.ObjectKey{Name: ref.Key.Namespace}, namespace); err != nil || !t.mayUse(namespace) || namespace.DeletionTimestamp != nil {
		return explain(ref, client.IgnoreNotFound(err)) // the hub has no rights there
	}
	found, err := readMetadata(ctx, spoke, ref, name)
	if found != nil && t.made(found) && !ofApplication(found) {
		err = spoke.Live.Delete(ctx, found, client.Preconditions{UID: &found.UID})
	}
	return t.explainIn(namespace, ref, client.IgnoreNotFound(err))
}

// readMetadata returns nil if the name is free. The data of a spoke's own Secret never reaches the hub.
func readMetadata(ctx context.Context, spoke *connection.Spoke, ref transport.Ref, name seedbed.Reference) (*metav1.PartialObjectMetadata, error) {
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(name.Kind))
	if err := spoke.Live.Get(ctx, client.ObjectKey{Namespace: ref.Key.Namespace, Name: name.Name}, found); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return found, nil
}

// explainIn is explain for a call that rests on the rights that the seedlet grants in a namespace.
func (t *Transport) explainIn(namespace *corev1.Namespace, ref transport.Ref, err error) error {
	if apierrors.IsForbidden(err) && t.clock.Since(namespace.CreationTimestamp.Time).Abs() < grantPatience {
		return transport.ErrOutdated
	}
	return explain(ref, err)
}
