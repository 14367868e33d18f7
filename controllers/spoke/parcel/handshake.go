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

// meet writes the Seedlet's spec for the hub, and answers with the Seedlet.
func (r *Reconciler) meet(ctx context.Context, p *pass) error {
	defer func() {
		p.receipt.Seedlet = &seedbed.Seedlet{ObjectMeta: metav1.ObjectMeta{Generation: p.seedlet.Generation}, Spec: p.seedlet.Spec, Status: p.seedlet.Status}
	}()
	if _, other := handshake.OtherFleet(p.seedlet, p.fleetID); other {
		return nil
	}
	if p.Action == seedbed.ParcelWithdraw {
		if p.receipt.Done {
			return nil
		}
		return r.setSpec(ctx, p, handshake.Released(&p.seedlet.Spec))
	}

	var order parcel.Handshake
	if err := p.decode(&order); err != nil {
		return err
	}
	if !p.receipt.Done || p.seedlet.Spec.FleetID == "" {
		system := &corev1.Namespace{}
		if err := r.client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil || string(system.UID) != order.ClusterID {
			return cmp.Or[error](err, &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "This Seed is another cluster"})
		}
		order.Spec.FormerHubs = handshake.FormerHubs(&p.seedlet.Spec, order.Spec.HubID)
		if err := r.setSpec(ctx, p, order.Spec); err != nil {
			return err
		}
	}
	return r.list(ctx, p, order.Survey)
}

func (r *Reconciler) setSpec(ctx context.Context, p *pass, spec seedbed.SeedletSpec) (err error) {
	if updated := p.seedlet.DeepCopy(); !equality.Semantic.DeepEqual(updated.Spec, spec) {
		updated.Spec = spec
		if err = r.asHub.Update(ctx, updated); err == nil {
			p.seedlet = updated
		}
	}
	if p.receipt.Done = err == nil; apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "The spoke refuses the Seedlet's spec, which will be tried again: " + reconciler.StableMessage(err)}
	}
	return err
}

// list answers a survey, once it is known which kinds the spoke serves.
func (r *Reconciler) list(ctx context.Context, p *pass, survey *parcel.Survey) error {
	if p.seedlet.Status.LastHeartbeatTime.IsZero() {
		return transport.ErrOutdated
	}
	spoke, err := r.local.open(ctx, p.fleetID, p.seedlet)
	if err != nil || survey == nil {
		return err
	}
	all, err := r.inventory(ctx, spoke)
	all = slices.DeleteFunc(all, func(subject seedbed.ParcelSubject) bool { return subject.BindingID <= survey.After })
	p.receipt.Inventory = all[:min(len(all), parcel.PageSize)]
	return err
}

// inventory lists the copies, in order of binding, and those that an earlier hub's order may yet create. The hub then replaces that order.
func (r *Reconciler) inventory(ctx context.Context, spoke *ownSpoke) (all []seedbed.ParcelSubject, err error) {
	parcels := &seedbed.ParcelList{}
	if err := r.client.List(ctx, parcels, client.MatchingLabels{seedbed.FleetLabel: spoke.fleetID}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range parcels.Items {
		if order := &parcels.Items[i].Spec; order.Action == seedbed.ParcelCreate {
			all = append(all, order.ParcelSubject)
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
