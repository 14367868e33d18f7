package ocm

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// deliveryFor reads the Delivery of a subject on the ref's Seed.
func (t *Transport) deliveryFor(ctx context.Context, reader client.Reader, ref transport.Ref, subject seedbed.ParcelSubject) (*Delivery, error) {
	cluster, err := t.clusterOf(ref.Binding.Seed)
	if err != nil {
		return nil, err
	}
	return readDelivery(ctx, reader, cluster, subject)
}

// copyIn returns the copy that the receipt reports, or nil if there is none or it is not the delivery's subject.
func (t *Transport) copyIn(d *Delivery, kind workload.Kind) workload.Workload {
	found := kind.New()
	obj := found.Object()
	if json.Unmarshal(d.Receipt.Copy, obj) != nil || obj.GetNamespace() != d.Namespace || obj.GetName() != d.Name || !workload.IsCopy(obj, t.options.FleetID, d.BindingID) {
		return nil
	}
	if d.Action == seedbed.ParcelWithdraw && (d.Done() || !d.Answered()) {
		d.markDeleting(obj)
	}
	return found
}

// markDeleting makes a copy appear as being deleted. It is used while an instruction to delete the copy may still take effect, so
// that the hub does not cancel a move in the meantime.
func (d *Delivery) markDeleting(obj client.Object) {
	obj.SetDeletionTimestamp(cmp.Or(obj.GetDeletionTimestamp(), &d.work.CreationTimestamp))
}

// Observe implements transport.Transport.
func (t *Transport) Observe(ctx context.Context, ref transport.Ref) (workload.Workload, error) {
	d, err := t.deliveryFor(ctx, t.client, ref, parcel.OfCopy(ref))
	if err != nil {
		return nil, err
	}
	found, refusal := t.copyIn(d, ref.Kind), d.Receipt.Cause
	// The seedlet retries a deletion that the spoke has refused, unless the copy has changed. So the deletion may still happen.
	if found != nil && ref.Binding.Next != nil && d.Action == seedbed.ParcelWithdraw && refusal != nil && refusal.Reason != seedbed.ReasonCopyRemains {
		d.markDeleting(found.Object())
	}
	return found, nil
}

// CompleteStatus implements transport.Transport. The seedlet has already done that for the copy in a receipt.
func (t *Transport) CompleteStatus(context.Context, transport.Ref, workload.Workload) (time.Duration, error) {
	return 0, nil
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
	err = t.client.List(ctx, works, MatchingSubject(cluster, ref.Kind.Name(), ref.Key.Namespace, name)...)
	for i := range works.Items {
		if found := t.copyIn(DeliveryOf(&works.Items[i]), ref.Kind); found != nil {
			copies = append(copies, found)
		}
	}
	return copies, err
}

// Confirm implements transport.Transport. A missing work does not prove that the copy is gone, so Confirm then asks the seedlet
// for a report.
func (t *Transport) Confirm(ctx context.Context, ref transport.Ref) (transport.Confirmation, error) {
	d, err := t.deliveryFor(ctx, t.live, ref, parcel.OfCopy(ref))
	if err == nil && (d.Order == "" || (d.Action == seedbed.ParcelCreate && (ref.Leaving || d.wouldRunAgain(ref.Kind)))) {
		err = t.instruct(ctx, d, seedbed.ParcelReport, nil)
	}
	switch {
	case err != nil:
		return transport.Confirmation{}, err
	case t.copyIn(d, ref.Kind) != nil:
		return transport.Confirmation{Presence: transport.Present}, nil
	case d.Answered() && d.Receipt.Gone:
		return transport.Confirmation{Presence: transport.Gone}, nil
	case d.Answered() && d.Receipt.Remains != "":
		return transport.Confirmation{Detail: text.Message(d.Receipt.Remains)}, nil
	case d.Done():
		return transport.Confirmation{}, inTransit(d.work.Namespace)
	}
	return transport.Confirmation{}, d.outcome()
}

// wouldRunAgain reports whether the instruction to create is for a copy that has already existed, and must not run a second time.
// The instruction for a copy that may be created again must stay in place, or the work agent might never see it.
func (d *Delivery) wouldRunAgain(kind workload.Kind) bool {
	wanted := kind.New()
	return d.Receipt.Arrived && (json.Unmarshal([]byte(d.Content), wanted.Object()) != nil || !workload.CanRecreate(kind, wanted))
}
