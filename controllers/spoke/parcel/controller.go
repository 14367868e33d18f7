// Package courier carries out the Parcels that Open Cluster Management brings to a spoke. It acts
// as the hub's account, through the direct transport, so both ways follow the same rules.
package parcel

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/daemon"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// +kubebuilder:rbac:groups=seedbed.dev,resources=parcels,verbs=get;list;watch
// +kubebuilder:rbac:groups=seedbed.dev,resources=parcels/status,verbs=update
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=parcels.seedbed.dev,verbs=get;update
// +kubebuilder:rbac:groups="",resources=serviceaccounts,resourceNames=seedbed-hub-access,verbs=impersonate,namespace=seedbed-system

const workers = 16

// Reconciler reconciles Parcels.
type Reconciler struct {
	// AsHub reaches this cluster as the hub's account.
	AsHub *rest.Config
	Clock clock.Clock

	client, asHub client.Client
	writes        reconciler.WriteTracker
	backoff       workqueue.TypedRateLimiter[reconcile.Request]
	local         local
}

// pass is one reconcile of one Parcel.
type pass struct {
	seedbed.ParcelSpec
	fleetID string
	created time.Time
	seedlet *seedbed.Seedlet
	receipt parcel.Receipt
	// again is when to look again, if no event will say.
	again time.Duration
}

// SetupWithManager adds the controller to the seedlet's manager.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) (err error) {
	r.client, r.backoff = mgr.GetClient(), reconciler.NewBackoff()
	if r.asHub, err = daemon.NewClient(r.AsHub); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).
		For(&seedbed.Parcel{}).
		Watches(&seedbed.Seedlet{}, handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
			return []reconcile.Request{requestFor(parcel.OfSeedlet)}
		})).
		WatchesRawSource(reconciler.Source(func(ctx context.Context, queue reconciler.Queue) {
			r.local.start(ctx, r.AsHub, r.Clock, queue)
		})).
		WithOptions(reconciler.OptionsByNamespace(workers, r.namespaceOf)).
		Complete(r)
}

// namespaceOf names the namespace that a Parcel is for, so that namespaces take turns.
func (r *Reconciler) namespaceOf(req reconcile.Request) string {
	held := &seedbed.Parcel{}
	_ = r.client.Get(ended, req.NamespacedName, held, client.UnsafeDisableDeepCopy) // one that is not in the cache takes no namespace's turn
	return held.Spec.Namespace
}

// ended is a context that has ended, so that a read does not wait for the cache to fill.
var ended = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

func requestFor(subject seedbed.ParcelSubject) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: parcel.Name(subject)}}
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	held := &seedbed.Parcel{}
	if current, err := r.writes.Get(ctx, r.client, req.NamespacedName, held); !current {
		r.backoff.Forget(req)
		return reconciler.Result(0, err)
	}
	last := parcel.ReadReceipt(held.Status.Receipt)
	p := &pass{
		ParcelSpec: held.Spec, fleetID: held.Labels[seedbed.FleetLabel], created: held.CreationTimestamp.Time, seedlet: &seedbed.Seedlet{},
		receipt: parcel.Receipt{Order: held.Spec.Order, Done: last.Done && last.Order == held.Spec.Order, Arrived: last.Arrived},
	}
	if err := r.client.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, p.seedlet); err != nil {
		return reconciler.Result(0, err)
	}

	switch err := r.carryOut(ctx, p); {
	case errors.Is(err, transport.ErrOutdated):
		return reconcile.Result{RequeueAfter: r.backoff.When(req)}, nil
	case errors.As(err, &p.receipt.Obstacle):
		p.again = r.backoff.When(req)
	case err != nil:
		return reconciler.Result(0, err)
	default:
		r.backoff.Forget(req)
	}

	receipt, err := json.Marshal(p.receipt)
	if err == nil && string(receipt) != held.Status.Receipt {
		held.Status.Receipt = string(receipt)
		err = r.writes.UpdateStatus(ctx, r.client, held)
	}
	return reconciler.Result(p.again, err)
}

func (r *Reconciler) carryOut(ctx context.Context, p *pass) error {
	if p.Kind == parcel.KindSeedlet {
		return r.meet(ctx, p)
	}
	// A fleet that has left may still take back what it sent.
	if fleet := p.seedlet.Spec.FleetID; p.fleetID == "" || (fleet != p.fleetID && (fleet != "" || p.Action != seedbed.ParcelWithdraw)) {
		return transport.ErrOutdated
	}
	spoke, err := r.local.open(ctx, p.fleetID, p.seedlet)
	switch kind := workload.KindNamed(p.Kind); {
	case err != nil:
		return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "The seedlet cannot read its cluster as the hub's account: " + reconciler.StableMessage(err)}
	case p.Kind == parcel.KindNamespace:
		return r.enclose(ctx, p, spoke)
	case kind != nil:
		return r.carry(ctx, p, spoke, kind)
	}
	return r.supply(ctx, p, spoke)
}

// decode refuses content that it cannot read, without quoting it.
func (p *pass) decode(into any) error {
	if json.Unmarshal([]byte(p.Content), into) != nil {
		return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "The seedlet cannot read the content of Parcel " + parcel.Name(p.ParcelSubject)}
	}
	return nil
}
