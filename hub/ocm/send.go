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
	d, err := t.deliveryFor(ctx, t.live, ref, parcel.OfCopy(ref))
	if err != nil {
		return err
	}
	found, action := t.copyIn(d, ref.Kind), seedbed.ParcelUpdate
	if (found == nil) != (observed == nil) || (found != nil && found.Object().GetDeletionTimestamp() != nil) {
		return transport.ErrOutdated
	}
	if observed == nil {
		action = seedbed.ParcelCreate
	}
	switch vanished := d.Receipt.Arrived && found == nil; {
	case vanished && !d.Receipt.Gone:
		return inTransit(d.work.Namespace)
	case vanished && !workload.CanRecreate(ref.Kind, wanted):
		return nil // The copy was created and deleted between two receipts, and must not run again.
	case vanished && d.Done():
		d.Order = "" // Only a new instruction makes the seedlet create the copy again.
	}
	if err := t.instruct(ctx, d, action, workload.SpecAndMetadata(ref.Kind, wanted).Object()); err != nil {
		return err
	}
	return cmp.Or(t.sendNamespacePolicy(ctx, ref), d.outcome())
}

// SyncNamespace implements transport.Transport. It is called once the copy has been seen, so it also replaces the instruction to
// create the copy. Otherwise, if the Parcel were deleted, the work agent would restore it and the copy would be created again.
func (t *Transport) SyncNamespace(ctx context.Context, ref transport.Ref) error {
	d, err := t.deliveryFor(ctx, t.client, ref, parcel.OfCopy(ref))
	if err == nil && d.Action == seedbed.ParcelCreate && d.Done() {
		err = t.instruct(ctx, d, seedbed.ParcelReport, nil)
	}
	// A conflict can be ignored, because the change of the work triggers another reconcile.
	if err != nil && !errors.Is(err, transport.ErrOutdated) {
		return err
	}
	return t.sendNamespacePolicy(ctx, ref)
}

// sendNamespacePolicy sends the policy of the workload's namespace. It need not wait for the receipt, because the seedlet acts on
// no Parcel for a namespace until it has that namespace's policy.
func (t *Transport) sendNamespacePolicy(ctx context.Context, ref transport.Ref) error {
	d, err := t.deliveryFor(ctx, t.client, ref, parcel.OfNamespace(ref.Key.Namespace))
	if err != nil {
		return err
	}
	namespace := &corev1.Namespace{}
	ref.Policy.ApplyToNamespace(namespace)
	if err := t.instruct(ctx, d, seedbed.ParcelUpdate, namespace); err != nil {
		return err
	}
	if err := d.outcome(); !transport.InTransit(err) {
		return err
	}
	return nil
}

// Withdraw implements transport.Transport.
func (t *Transport) Withdraw(ctx context.Context, ref transport.Ref, observed workload.Workload) error {
	d, err := t.deliveryFor(ctx, t.live, ref, parcel.OfCopy(ref))
	if err != nil {
		return err
	}
	unchanged := metav1.Preconditions{UID: new(observed.Object().GetUID())}
	if ref.Binding.Next != nil {
		unchanged.ResourceVersion = new(observed.Object().GetResourceVersion())
	}
	if err := t.instruct(ctx, d, seedbed.ParcelWithdraw, parcel.Withdrawal{Preconditions: unchanged}); err != nil || !d.Answered() {
		return err
	}
	return d.outcome()
}

// DeletePVCs implements transport.Transport. Under this instruction, the seedlet reports the copy as gone only once its PVCs
// are gone too.
func (t *Transport) DeletePVCs(ctx context.Context, ref transport.Ref) (remains string, err error) {
	d, err := t.deliveryFor(ctx, t.live, ref, parcel.OfCopy(ref))
	if err == nil {
		err = t.instruct(ctx, d, seedbed.ParcelWithdraw, parcel.Withdrawal{Volumes: true})
	}
	if err != nil || (d.Answered() && d.Receipt.Gone) {
		return "", err
	}
	return "", cmp.Or(d.outcome(), inTransit(d.work.Namespace))
}

// SyncReference implements transport.Transport.
func (t *Transport) SyncReference(ctx context.Context, ref transport.Ref, name seedbed.Reference, source func() (client.Object, error)) (transport.ReferenceState, error) {
	d, err := t.deliveryFor(ctx, t.live, ref, parcel.OfReference(ref.Key.Namespace, name))
	var wanted client.Object
	if err == nil && !reference.NeverSent(name) {
		wanted, err = source()
	}
	switch {
	case err != nil:
	case wanted != nil:
		err = t.instruct(ctx, d, seedbed.ParcelUpdate, wanted)
	case d.Action == seedbed.ParcelWithdraw && !d.Done():
		return transport.ReferenceAbsent, nil // A new instruction would cancel the pending deletion.
	default:
		err = t.instruct(ctx, d, seedbed.ParcelReport, nil)
	}
	if err != nil {
		return transport.ReferenceAbsent, err
	}
	if err := cmp.Or(t.sendNamespacePolicy(ctx, ref), d.outcome()); err != nil {
		t.requeueOnChange(d, ref)
		return transport.ReferenceAbsent, err
	}
	return d.Receipt.ReferenceState, nil
}

// DeleteReference implements transport.Transport. It need not wait for the receipt, because the instruction outlives the workload.
func (t *Transport) DeleteReference(ctx context.Context, ref transport.Ref, name seedbed.Reference) error {
	d, err := t.deliveryFor(ctx, t.live, ref, parcel.OfReference(ref.Key.Namespace, name))
	if err != nil || (d.Action == seedbed.ParcelWithdraw && d.work.DeletionTimestamp != nil) {
		return err
	}
	return t.instruct(ctx, d, seedbed.ParcelWithdraw, nil)
}
