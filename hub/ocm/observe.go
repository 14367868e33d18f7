package ocm

import (
	"cmp"
	"context"
	"encoding/json"

	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// shipment reads that of a subject on the ref's Seed.
func (t *Transport) shipment(ctx context.Context, reader client.Reader, ref transport.Ref, subject seedbed.ParcelSubject) (*Delivery, error) {
	cluster, err := t.clusterOf(ref.Binding.Seed)
	if err != nil {
		return nil, err
	}
	return read(ctx, reader, cluster, subject)
}

// copyIn returns the copy in the receipt, if that is the one that the shipment is about.
func (t *Transport) copyIn(s *Delivery, kind workload.Kind) workload.Workload {
	found := kind.New()
	obj := found.Object()
	if json.Unmarshal(s.Receipt.Copy, obj) != nil || obj.GetNamespace() != s.Namespace || obj.GetName() != s.Name || !workload.IsCopy(obj, t.options.FleetID, s.BindingID) {
		return nil
	}
	if s.Action == seedbed.ParcelWithdraw && (s.Done() || !s.Answered()) {
		s.condemn(obj)
	}
	return found
}

// condemn shows a copy as being deleted while an order to do that may yet take effect, so that no move is called off.
func (s *Delivery) condemn(obj client.Object) {
	obj.SetDeletionTimestamp(cmp.Or(obj.GetDeletionTimestamp(), &s.work.CreationTimestamp))
}

// Observe implements transport.Transport.
func (t *Transport) Observe(ctx context.Context, ref transport.Ref) (workload.Workload, error) {
	s, err := t.shipment(ctx, t.client, ref, parcel.OfCopy(ref))
	if err != nil {
		return nil, err
	}
	found, refusal := t.copyIn(s, ref.Kind), s.Receipt.Obstacle
	// The seedlet tries again what the spoke has refused, unless the copy has changed.
	if found != nil && ref.Binding.Next != nil && s.Action == seedbed.ParcelWithdraw && refusal != nil && refusal.Reason != seedbed.ReasonCopyRemains {
		s.condemn(found.Object())
	}
	return found, nil
}

// GetByName implements transport.Transport.
func (t *Transport) GetByName(ctx context.Context, ref transport.Ref) (workload.Workload, error) {
	copies, err := t.copies(ctx, ref, ref.Key.Name)
	if len(copies) == 0 {
		return nil, err
	}
	return copies[0], nil
}

// List implements transport.Transport.
func (t *Transport) List(ctx context.Context, ref transport.Ref) ([]workload.Workload, error) {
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
	if err == nil && (s.Order == "" || (s.Action == seedbed.ParcelCreate && (ref.Leaving || s.wouldRunAgain(ref.Kind)))) {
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

// wouldRunAgain reports whether the order to create is for a copy that has arrived once, and must not run a second time.
// An order for one that may be made again has to stand, or the agent would see it only by chance.
func (s *Delivery) wouldRunAgain(kind workload.Kind) bool {
	wanted := kind.New()
	return s.Receipt.Arrived && (json.Unmarshal([]byte(s.Content), wanted.Object()) != nil || !workload.Repeatable(kind, wanted))
}
