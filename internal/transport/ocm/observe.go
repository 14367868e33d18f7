package ocm

import (
	"context"
	"encoding/json"

	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/parcel"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// shipment reads that of a subject on the ref's Seed.
func (t *Transport) shipment(ctx context.Context, reader client.Reader, ref transport.Ref, subject seedbed.ParcelSubject) (*Shipment, error) {
	cluster, err := t.clusterOf(ref.Binding.Seed)
	if err != nil {
		return nil, err
	}
	return read(ctx, reader, cluster, subject)
}

// copyIn returns the copy in the receipt, if that is the one that the shipment is about.
func (t *Transport) copyIn(s *Shipment, kind workload.Kind) workload.Workload {
	found := kind.New()
	obj := found.Object()
	if json.Unmarshal(s.Receipt.Copy, obj) != nil || obj.GetNamespace() != s.Namespace || obj.GetName() != s.Name || !workload.IsCopy(obj, t.options.FleetID, s.BindingID) {
		return nil
	}
	// An order that is under way cannot be called back.
	if s.Action == seedbed.ParcelWithdraw && (s.Done() || !s.Answered()) && obj.GetDeletionTimestamp() == nil {
		obj.SetDeletionTimestamp(&s.work.CreationTimestamp)
	}
	return found
}

// Observe implements transport.Transport.
func (t *Transport) Observe(ctx context.Context, ref transport.Ref) (workload.Workload, error) {
	s, err := t.shipment(ctx, t.client, ref, parcel.OfCopy(ref))
	if err != nil {
		return nil, err
	}
	return t.copyIn(s, ref.Kind), nil
}

// Namesake implements transport.Transport.
func (t *Transport) Namesake(ctx context.Context, ref transport.Ref) (workload.Workload, error) {
	copies, err := t.copies(ctx, ref, ref.Key.Name)
	if len(copies) == 0 {
		return nil, err
	}
	return copies[0], nil
}

// Neighbours implements transport.Transport.
func (t *Transport) Neighbours(ctx context.Context, ref transport.Ref) ([]workload.Workload, error) {
	return t.copies(ctx, ref, "")
}

func (t *Transport) copies(ctx context.Context, ref transport.Ref, name string) (copies []workload.Workload, err error) {
	cluster, err := t.clusterOf(ref.Binding.Seed)
	if err != nil {
		return nil, err
	}
	works := &workv1.ManifestWorkList{}
	err = t.client.List(ctx, works, About(cluster, ref.Kind.Name(), ref.Key.Namespace, name)...)
	for i := range works.Items {
		if found := t.copyIn(Open(&works.Items[i]), ref.Kind); found != nil {
			copies = append(copies, found)
		}
	}
	return copies, err
}

// Confirm implements transport.Transport. A missing work proves nothing, so it asks the seedlet anew.
func (t *Transport) Confirm(ctx context.Context, ref transport.Ref) (transport.Confirmation, error) {
	s, err := t.shipment(ctx, t.live, ref, parcel.OfCopy(ref))
	if err == nil && (s.Order == "" || (ref.Leaving && s.Action == seedbed.ParcelCreate)) {
		err = t.order(ctx, s, seedbed.ParcelReport, nil)
	}
	switch {
	case err != nil:
		return transport.Confirmation{}, err
	case t.copyIn(s, ref.Kind) != nil:
		return transport.Confirmation{Presence: transport.Present}, nil
	case s.Answered() && s.Receipt.Gone:
		return transport.Confirmation{Presence: transport.Gone}, nil
	case s.Answered() && s.Receipt.Remains != "":
		return transport.Confirmation{Detail: text.Message(s.Receipt.Remains)}, nil
	case s.Done():
		return transport.Confirmation{}, inTransit(s.work.Namespace)
	}
	return transport.Confirmation{}, s.outcome()
}
