package ocm

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// Deliver implements transport.Transport.
func (t *Transport) Deliver(ctx context.Context, ref transport.Ref, observed, wanted workload.Workload) error {
	s, err := t.shipment(ctx, t.live, ref, parcel.OfCopy(ref))
	if err != nil {
		return err
	}
	found, action := t.copyIn(s, ref.Kind), seedbed.ParcelUpdate
	if (found == nil) != (observed == nil) || (found != nil && found.Object().GetDeletionTimestamp() != nil) {
		return transport.ErrOutdated
	}
	if observed == nil {
		action = seedbed.ParcelCreate
	}
	switch spent := s.Receipt.Arrived && found == nil; {
	case spent && !s.Receipt.Gone:
		return inTransit(s.work.Namespace)
	case spent && !workload.Repeatable(ref.Kind, wanted):
		return nil // it came and went between two answers
	case spent && s.Done():
		s.Order = "" // it takes a new one to make the copy again
	}
	if err := t.order(ctx, s, action, workload.Bare(ref.Kind, wanted).Object()); err != nil {
		return err
	}
	return cmp.Or(t.sendTerms(ctx, ref), s.outcome())
}

// SyncNamespace implements transport.Transport. Since the copy has been seen, it also takes back the order to
// create it, which the agent would repeat if the Parcel were deleted.
func (t *Transport) SyncNamespace(ctx context.Context, ref transport.Ref) error {
	s, err := t.shipment(ctx, t.client, ref, parcel.OfCopy(ref))
	if err == nil && s.Action == seedbed.ParcelCreate && s.Done() {
		err = t.order(ctx, s, seedbed.ParcelReport, nil)
	}
	if err != nil && !errors.Is(err, transport.ErrOutdated) { // a change of the work brings another pass
		return err
	}
	return t.sendTerms(ctx, ref)
}

// sendTerms does not wait: the seedlet holds back what is for a namespace until it has that one's terms.
func (t *Transport) sendTerms(ctx context.Context, ref transport.Ref) error {
	s, err := t.shipment(ctx, t.client, ref, parcel.OfNamespace(ref.Key.Namespace))
	if err != nil {
		return err
	}
	marked := &corev1.Namespace{}
	ref.Policy.Mark(marked)
	if err := t.order(ctx, s, seedbed.ParcelUpdate, marked); err != nil {
		return err
	}
	if err := s.outcome(); !transport.InTransit(err) {
		return err
	}
	return nil
}

// Withdraw implements transport.Transport.
func (t *Transport) Withdraw(ctx context.Context, ref transport.Ref, observed workload.Workload) error {
	s, err := t.shipment(ctx, t.live, ref, parcel.OfCopy(ref))
	if err != nil {
		return err
	}
	unchanged := metav1.Preconditions{UID: new(observed.Object().GetUID())}
	if ref.Binding.Next != nil {
		unchanged.ResourceVersion = new(observed.Object().GetResourceVersion())
	}
	if err := t.order(ctx, s, seedbed.ParcelWithdraw, parcel.Withdrawal{Preconditions: unchanged}); err != nil || !s.Answered() {
		return err
	}
	return s.outcome()
}

// DeleteVolumes implements transport.Transport. Under this order, the seedlet reports the copy as gone only once its claims are.
func (t *Transport) DeleteVolumes(ctx context.Context, ref transport.Ref) (remains string, err error) {
	s, err := t.shipment(ctx, t.live, ref, parcel.OfCopy(ref))
	if err == nil {
		err = t.order(ctx, s, seedbed.ParcelWithdraw, parcel.Withdrawal{Volumes: true})
	}
	if err != nil || (s.Answered() && s.Receipt.Gone) {
		return "", err
	}
	return "", cmp.Or(s.outcome(), inTransit(s.work.Namespace))
}

// Supply implements transport.Transport.
func (t *Transport) Supply(ctx context.Context, ref transport.Ref, name seedbed.Reference, source func() (client.Object, error)) (transport.Holding, error) {
	s, err := t.shipment(ctx, t.live, ref, parcel.OfReference(ref.Key.Namespace, name))
	var wanted client.Object
	if err == nil && !reference.OnlyLent(name) {
		wanted, err = source()
	}
	switch {
	case err != nil:
	case wanted != nil:
		err = t.order(ctx, s, seedbed.ParcelUpdate, wanted)
	case s.Action == seedbed.ParcelWithdraw && !s.Done():
		return transport.Nothing, nil // a new order would overtake that one
	default:
		err = t.order(ctx, s, seedbed.ParcelReport, nil)
	}
	if err != nil {
		return transport.Nothing, err
	}
	if err := cmp.Or(t.sendTerms(ctx, ref), s.outcome()); err != nil {
		t.await(s, ref)
		return transport.Nothing, err
	}
	return s.Receipt.Holding, nil
}

// Retract implements transport.Transport. The order outlasts the workload, so it does not wait.
func (t *Transport) Retract(ctx context.Context, ref transport.Ref, name seedbed.Reference) error {
	s, err := t.shipment(ctx, t.live, ref, parcel.OfReference(ref.Key.Namespace, name))
	if err != nil || (s.Action == seedbed.ParcelWithdraw && s.work.DeletionTimestamp != nil) {
		return err
	}
	return t.order(ctx, s, seedbed.ParcelWithdraw, nil)
}
