package parcel

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// reconcileHandshake writes the Seedlet's spec on behalf of the hub, and puts the Seedlet in the receipt.
func (r *Reconciler) reconcileHandshake(ctx context.Context, s *scope) error {
	defer func() {
		s.receipt.Seedlet = &seedbed.Seedlet{ObjectMeta: metav1.ObjectMeta{Generation: s.seedlet.Generation}, Spec: s.seedlet.Spec, Status: s.seedlet.Status}
	}()
	if _, other := handshake.CheckOtherFleet(s.seedlet, s.fleetID); other {
		return nil
	}
	if s.Action == seedbed.ParcelWithdraw {
		if s.receipt.Done {
			return nil
		}
		return r.setSpec(ctx, s, handshake.ReleasedSpec(&s.seedlet.Spec))
	}

	var request parcel.Handshake
	if err := s.decode(&request); err != nil {
		return err
	}
	if !s.receipt.Done || s.seedlet.Spec.FleetID == "" {
		system := &corev1.Namespace{}
		if err := r.client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil || string(system.UID) != request.ClusterID {
			return cmp.Or[error](err, &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "The Parcel was meant for another cluster than this one"})
		}
		request.Spec.FormerHubs = handshake.FormerHubs(&s.seedlet.Spec, request.Spec.HubID)
		if err := r.setSpec(ctx, s, request.Spec); err != nil {
			return err
		}
	}
	return r.list(ctx, s, request.Survey)
}

func (r *Reconciler) setSpec(ctx context.Context, s *scope, spec seedbed.SeedletSpec) (err error) {
	if updated := s.seedlet.DeepCopy(); !equality.Semantic.DeepEqual(updated.Spec, spec) {
		updated.Spec = spec
		if err = r.asHub.Update(ctx, updated); err == nil {
			s.seedlet = updated
		}
	}
	s.receipt.Done = err == nil
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "The spoke refuses the Seedlet's spec, which will be tried again: " + reconciler.StableMessage(err)}
	}
	return err
}

// list answers the hub's request for one page of the inventory. It waits for the first heartbeat, which says which kinds the
// spoke serves.
func (r *Reconciler) list(ctx context.Context, s *scope, survey *parcel.Survey) error {
	if s.seedlet.Status.LastHeartbeatTime.IsZero() {
		return transport.ErrOutdated
	}
	spoke, err := r.local.open(ctx, s.fleetID, s.seedlet)
	if err != nil || survey == nil {
		return err
	}
	all, err := r.inventory(ctx, spoke)
	all = slices.DeleteFunc(all, func(subject seedbed.ParcelSubject) bool { return subject.BindingID <= survey.After })
	s.receipt.Inventory = all[:min(len(all), parcel.PageSize)]
	return err
}

// inventory lists the copies, sorted by binding id. It includes copies that a Parcel from an earlier hub may still create, so
// that the present hub replaces that Parcel.
func (r *Reconciler) inventory(ctx context.Context, spoke *ownSpoke) (all []seedbed.ParcelSubject, err error) {
	parcels := &seedbed.ParcelList{}
	if err := r.client.List(ctx, parcels, client.MatchingLabels{seedbed.FleetLabel: spoke.fleetID}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range parcels.Items {
		if spec := &parcels.Items[i].Spec; spec.Action == seedbed.ParcelCreate {
			all = append(all, spec.ParcelSubject)
		}
	}
	for _, kind := range spoke.kinds {
		copies, err := spoke.List(ctx, transport.Ref{Kind: kind, Binding: binding.Binding{Seed: spoke.seed}})
		if err != nil {
			return nil, err
		}
		for _, found := range copies {
			all = append(all, subjectOf(kind, found))
		}
	}
	slices.SortFunc(all, func(a, b seedbed.ParcelSubject) int { return cmp.Compare(a.BindingID, b.BindingID) })
	return slices.Compact(all), nil
}
