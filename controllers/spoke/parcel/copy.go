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

// remainsInterval is how often the seedlet checks whether the Pods of a deleted copy are gone.
const remainsInterval = time.Second

func (s *scope) ref(spoke *ownSpoke, kind workload.Kind) transport.Ref {
	return transport.Ref{
		Kind: kind, Key: client.ObjectKey{Namespace: s.Namespace, Name: s.Name},
		Binding: binding.Binding{Seed: spoke.seed, Binding: seedbed.Binding{ID: s.BindingID}},
	}
}

// reconcileCopy carries out a Parcel's request for a copy, once. For as long as the Parcel exists, it reports the copy in the receipt.
func (r *Reconciler) reconcileCopy(ctx context.Context, s *scope, spoke *ownSpoke, kind workload.Kind) error {
	ref := s.ref(spoke, kind)
	observed, err := spoke.Observe(ctx, ref)
	if err != nil {
		return err
	}
	s.receipt.Arrived = s.receipt.Arrived || observed != nil
	if !s.receipt.Arrived {
		ref.UnrecordedSince = s.created
	}
	var cause error
	if !s.receipt.Done {
		cause = r.act(ctx, s, spoke, ref, observed)
		if _, ok := errors.AsType[*conditions.Cause](cause); cause != nil && !ok {
			return cause
		}
		s.receipt.Done = cause == nil
	}
	if observed != nil && s.seedlet.Status.Capabilities.SandboxRuntime == seedbed.SandboxRuntimeExternal {
		if s.requeueAfter, err = spoke.CompleteStatus(ctx, ref, observed); err != nil {
			return transport.ErrOutdated // A receipt without the copy would say that there is none.
		}
	}
	if observed != nil {
		s.receipt.Copy, err = json.Marshal(observed.Object())
		return cmp.Or(err, cause)
	}
	s.confirm(ctx, spoke, ref)
	return cause
}

func (r *Reconciler) act(ctx context.Context, s *scope, spoke *ownSpoke, ref transport.Ref, observed workload.Workload) (err error) {
	switch {
	case s.Action == seedbed.ParcelReport:
		return nil
	case observed == nil && s.Action != seedbed.ParcelCreate:
		return s.awaitCache(ctx, spoke, ref)
	case observed != nil && observed.Object().GetDeletionTimestamp() != nil:
		return nil
	case s.Action == seedbed.ParcelWithdraw:
		return s.withdraw(ctx, spoke, ref, observed)
	}
	wanted := ref.Kind.New()
	if err := s.decode(wanted.Object()); err != nil {
		return err
	}
	// A Sandbox that was delivered once is not created again. And a request from a hub that was rolled back must not undo a later
	// one.
	if (observed == nil && s.receipt.Arrived && !workload.CanRecreate(ref.Kind, wanted)) || (observed != nil && workload.CopySequence(wanted) < workload.CopySequence(observed)) {
		return nil
	}
	if ref.Policy, err = r.namespacePolicy(ctx, s.Namespace); err != nil {
		return err
	}
	wanted.Object().SetNamespace(s.Namespace)
	wanted.Object().SetName(s.Name)
	err = spoke.Deliver(ctx, ref, observed, wanted)
	s.receipt.Arrived = s.receipt.Arrived || err == nil
	return err
}

// awaitCache returns ErrOutdated if the copy exists although the cache lacks it, so that the request is retried and not
// dropped.
func (s *scope) awaitCache(ctx context.Context, spoke *ownSpoke, ref transport.Ref) error {
	confirmation, err := spoke.Confirm(ctx, ref)
	if confirmation.Presence == transport.Present {
		return transport.ErrOutdated
	}
	return err
}

func (s *scope) withdraw(ctx context.Context, spoke *ownSpoke, ref transport.Ref, observed workload.Workload) error {
	var unchanged parcel.Withdrawal
	if err := s.decode(&unchanged); err != nil {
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

// confirm reports what remains of a copy that is not in the cache. It returns no error, because the receipt of a request that
// was carried out must be written in any case.
func (s *scope) confirm(ctx context.Context, spoke *ownSpoke, ref transport.Ref) {
	confirmation, err := spoke.Confirm(ctx, ref)
	s.receipt.Gone, s.receipt.Remains = err == nil && confirmation.Presence == transport.Gone, confirmation.Detail
	var withdrawal parcel.Withdrawal
	if s.receipt.Gone && s.Action == seedbed.ParcelWithdraw && s.decode(&withdrawal) == nil && withdrawal.Volumes {
		if s.receipt.Remains, err = spoke.DeletePVCs(ctx, ref); err != nil {
			s.receipt.Remains = err.Error()
		}
		s.receipt.Gone = s.receipt.Remains == ""
	}
	if !s.receipt.Gone {
		s.requeueAfter = remainsInterval
	}
}
