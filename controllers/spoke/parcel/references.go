package parcel

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// The seedlet may not watch references, so it polls them. It polls more often for a reference that a workload may be waiting
// for.
const (
	recheckInterval = time.Minute
	awaitedInterval = 5 * time.Second
)

// namespacePolicy returns a namespace's policy. It returns ErrOutdated until the Parcel for that namespace has arrived.
func (r *Reconciler) namespacePolicy(ctx context.Context, namespace string) (tenancy.Policy, error) {
	held, marked := &seedbed.Parcel{}, &corev1.Namespace{}
	if err := r.client.Get(ctx, requestFor(parcel.OfNamespace(namespace)).NamespacedName, held); apierrors.IsNotFound(err) {
		return tenancy.Policy{}, transport.ErrOutdated
	} else if err != nil {
		return tenancy.Policy{}, err
	}
	if err := (&scope{ParcelSpec: held.Spec}).decode(marked); err != nil {
		return tenancy.Policy{}, err
	}
	return tenancy.PolicyOf(marked)
}

func (r *Reconciler) reconcileNamespace(ctx context.Context, s *scope, spoke *ownSpoke) (err error) {
	if len(spoke.kinds) == 0 {
		return transport.ErrOutdated
	}
	ref := s.ref(spoke, spoke.kinds[0])
	if ref.Policy, err = r.namespacePolicy(ctx, s.Namespace); err == nil {
		err = spoke.SyncNamespace(ctx, ref)
	}
	s.receipt.Done, s.requeueAfter = err == nil, recheckInterval
	return err
}

func (r *Reconciler) reconcileReference(ctx context.Context, s *scope, spoke *ownSpoke) (err error) {
	if len(spoke.kinds) == 0 {
		return transport.ErrOutdated
	}
	ref, name := s.ref(spoke, spoke.kinds[0]), seedbed.Reference{Kind: s.Kind, Name: s.Name}
	if s.Action == seedbed.ParcelWithdraw {
		if !s.receipt.Done {
			err = spoke.DeleteReference(ctx, ref, name)
		}
		s.receipt.Done = err == nil
		return err
	}

	if ref.Policy, err = r.namespacePolicy(ctx, s.Namespace); err != nil {
		return err
	}
	s.receipt.ReferenceState, err = spoke.SyncReference(ctx, ref, name, s.source)
	s.receipt.Done, s.requeueAfter = err == nil, awaitedInterval
	if s.receipt.ReferenceState == transport.ReferenceSynced || s.receipt.ReferenceState == transport.ReferenceAdopted {
		s.requeueAfter = recheckInterval
	}
	return err
}

// source returns the ConfigMap, Secret or ServiceAccount in the Parcel, or nil.
func (s *scope) source() (client.Object, error) {
	obj := map[string]client.Object{
		reference.ConfigMap: &corev1.ConfigMap{}, reference.Secret: &corev1.Secret{}, reference.ServiceAccount: &corev1.ServiceAccount{},
	}[s.Kind]
	if obj == nil || s.Content == "" {
		return nil, nil
	}
	err := s.decode(obj)
	obj.SetNamespace(s.Namespace)
	obj.SetName(s.Name)
	return obj, err
}
