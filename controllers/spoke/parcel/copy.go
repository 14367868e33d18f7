package parcel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// remainsInterval is how often the Pods of a deleted copy are looked for.
const remainsInterval = time.Second

func (p *pass) ref(spoke *ownSpoke, kind workload.Kind) transport.Ref {
	return transport.Ref{
		Kind: kind, Key: client.ObjectKey{Namespace: p.Namespace, Name: p.Name},
		Binding: binding.Binding{Seed: spoke.seed, Binding: seedbed.Binding{ID: p.BindingID}},
	}
}

// carry does what is ordered of a copy, once, and reports on it for as long as the Parcel lasts.
func (r *Reconciler) carry(ctx context.Context, p *pass, spoke *ownSpoke, kind workload.Kind) error {
	ref := p.ref(spoke, kind)
	observed, err := spoke.Observe(ctx, ref)
	if err != nil {
		return err
	}
	if p.receipt.Arrived = p.receipt.Arrived || observed != nil; !p.receipt.Arrived {
		ref.UnrecordedSince = p.created
	}
	var obstacle error
	if !p.receipt.Done {
		obstacle = r.act(ctx, p, spoke, ref, observed)
		if _, ok := errors.AsType[*conditions.Cause](obstacle); obstacle != nil && !ok {
			return obstacle
		}
		p.receipt.Done = obstacle == nil
	}
	if observed != nil {
		p.receipt.Copy, err = json.Marshal(observed.Object())
		return cmp.Or(err, obstacle)
	}
	p.confirm(ctx, spoke, ref)
	return obstacle
}

func (r *Reconciler) act(ctx context.Context, p *pass, spoke *ownSpoke, ref transport.Ref, observed workload.Workload) (err error) {
	switch {
	case p.Action == seedbed.ParcelReport:
		return nil
	case observed == nil && p.Action != seedbed.ParcelCreate:
		return p.awaitCache(ctx, spoke, ref)
	case observed != nil && observed.Object().GetDeletionTimestamp() != nil:
		return nil
	case p.Action == seedbed.ParcelWithdraw:
		return p.withdraw(ctx, spoke, ref, observed)
	}
	wanted := ref.Kind.New()
	if err := p.decode(wanted.Object()); err != nil {
		return err
	}
	// An order from a hub that has been rolled back must not undo a later one.
	if (observed == nil && p.receipt.Arrived && !workload.Repeatable(ref.Kind, wanted)) || (observed != nil && workload.SequenceHeld(wanted) < workload.SequenceHeld(observed)) {
		return nil
	}
	if ref.Policy, err = r.terms(ctx, p.Namespace); err != nil {
		return err
	}
	wanted.Object().SetNamespace(p.Namespace)
	wanted.Object().SetName(p.Name)
	err = spoke.Deliver(ctx, ref, observed, wanted)
	p.receipt.Arrived = p.receipt.Arrived || err == nil
	return err
}

// awaitCache keeps an order from being dropped for a copy that is only missing from the cache.
func (p *pass) awaitCache(ctx context.Context, spoke *ownSpoke, ref transport.Ref) error {
	confirmation, err := spoke.Confirm(ctx, ref)
	if confirmation.Presence == transport.Present {
		return transport.ErrOutdated
	}
	return err
}

func (p *pass) withdraw(ctx context.Context, spoke *ownSpoke, ref transport.Ref, observed workload.Workload) error {
	var unchanged parcel.Withdrawal
	if err := p.decode(&unchanged); err != nil {
		return err
	}
	obj := observed.Object()
	if ptr.Deref(unchanged.UID, "") != obj.GetUID() || ptr.Deref(unchanged.ResourceVersion, obj.GetResourceVersion()) != obj.GetResourceVersion() {
		return &conditions.Cause{Reason: seedbed.ReasonCopyRemains, Message: "The copy has changed since the hub saw it"}
	}
	if unchanged.ResourceVersion != nil {
		ref.Binding.Next = &seedbed.Move{}
	}
	return spoke.Withdraw(ctx, ref, observed)
}

// confirm says what is left of a copy that is not in the cache. It never fails, since an order that was done must be recorded.
func (p *pass) confirm(ctx context.Context, spoke *ownSpoke, ref transport.Ref) {
	confirmation, err := spoke.Confirm(ctx, ref)
	p.receipt.Gone, p.receipt.Remains = err == nil && confirmation.Presence == transport.Gone, confirmation.Detail
	var order parcel.Withdrawal
	if p.receipt.Gone && p.Action == seedbed.ParcelWithdraw && p.decode(&order) == nil && order.Volumes {
		if p.receipt.Remains, err = spoke.DeleteVolumes(ctx, ref); err != nil {
			p.receipt.Remains = err.Error()
		}
		p.receipt.Gone = p.receipt.Remains == ""
	}
	if !p.receipt.Gone {
		p.again = remainsInterval
	}
}
