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

// The seedlet may not watch what workloads refer to, so it looks again: sooner at what one may be waiting for.
const (
	recheckInterval = time.Minute
	awaitedInterval = 5 * time.Second
)

// terms returns ErrOutdated until the namespace's own Parcel has arrived.
func (r *Reconciler) terms(ctx context.Context, namespace string) (tenancy.Policy, error) {
	held, marked := &seedbed.Parcel{}, &corev1.Namespace{}
	if err := r.client.Get(ctx, requestFor(parcel.OfNamespace(namespace)).NamespacedName, held); apierrors.IsNotFound(err) {
		return tenancy.Policy{}, transport.ErrOutdated
	} else if err != nil {
		return tenancy.Policy{}, err
	}
	if err := (&pass{ParcelSpec: held.Spec}).decode(marked); err != nil {
		return tenancy.Policy{}, err
	}
	return tenancy.PolicyOf(marked)
}

func (r *Reconciler) enclose(ctx context.Context, p *pass, spoke *ownSpoke) (err error) {
	if len(spoke.kinds) == 0 {
		return transport.ErrOutdated
	}
	ref := p.ref(spoke, spoke.kinds[0])
	if ref.Policy, err = r.terms(ctx, p.Namespace); err == nil {
		err = spoke.SyncNamespace(ctx, ref)
	}
	p.receipt.Done, p.again = err == nil, recheckInterval
	return err
}

func (r *Reconciler) supply(ctx context.Context, p *pass, spoke *ownSpoke) (err error) {
	if len(spoke.kinds) == 0 {
		return transport.ErrOutdated
	}
	ref, name := p.ref(spoke, spoke.kinds[0]), seedbed.Reference{Kind: p.Kind, Name: p.Name}
	if p.Action == seedbed.ParcelWithdraw {
		if !p.receipt.Done {
			err = spoke.Retract(ctx, ref, name)
		}
		p.receipt.Done = err == nil
		return err
	}

	if ref.Policy, err = r.terms(ctx, p.Namespace); err != nil {
		return err
	}
	p.receipt.Holding, err = spoke.Supply(ctx, ref, name, p.source)
	p.receipt.Done, p.again = err == nil, awaitedInterval
	if p.receipt.Holding == transport.Supplied || p.receipt.Holding == transport.Lent {
		p.again = recheckInterval
	}
	return err
}

// source returns the object in the Parcel, or nil.
func (p *pass) source() (client.Object, error) {
	obj := map[string]client.Object{
		reference.ConfigMap: &corev1.ConfigMap{}, reference.Secret: &corev1.Secret{}, reference.ServiceAccount: &corev1.ServiceAccount{},
	}[p.Kind]
	if obj == nil || p.Content == "" {
		return nil, nil
	}
	err := p.decode(obj)
	obj.SetNamespace(p.Namespace)
	obj.SetName(p.Name)
	return obj, err
}
