// Package parcel carries out the Parcels that Open Cluster Management delivers to a spoke. A Parcel is one request of the hub.
// The controller impersonates the hub's ServiceAccount and uses the direct transport, so both transports follow the same rules.
// hub/ocm is the other end.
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
	// AsHub is a config for this cluster that impersonates the hub's ServiceAccount.
	AsHub *rest.Config
	Clock clock.Clock

	client, asHub client.Client
	writes        reconciler.WriteTracker
	backoff       workqueue.TypedRateLimiter[reconcile.Request]
	local         local
}

// scope holds the state of one reconcile of one Parcel.
type scope struct {
	seedbed.ParcelSpec
	fleetID string
	created time.Time
	seedlet *seedbed.Seedlet
	receipt parcel.Receipt
	// requeueAfter is the time until the next reconcile, for changes that produce no event.
	requeueAfter time.Duration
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

// namespaceOf returns the namespace that a Parcel is for, so that namespaces take turns in the queue.
func (r *Reconciler) namespaceOf(req reconcile.Request) string {
	held := &seedbed.Parcel{}
	// A Parcel that is not in the cache counts toward no namespace.
	_ = r.client.Get(cancelledContext, req.NamespacedName, held, client.UnsafeDisableDeepCopy)
	return held.Spec.Namespace
}

// cancelledContext is a cancelled context. With it, a read does not wait for the cache to sync.
var cancelledContext = func() context.Context {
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
	s := &scope{
		ParcelSpec: held.Spec, fleetID: held.Labels[seedbed.FleetLabel], created: held.CreationTimestamp.Time, seedlet: &seedbed.Seedlet{},
		receipt: parcel.Receipt{Order: held.Spec.Order, Done: last.Done && last.Order == held.Spec.Order, Arrived: last.Arrived},
	}
	if err := r.client.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, s.seedlet); err != nil {
		return reconciler.Result(0, err)
	}

	switch err := r.carryOut(ctx, s); {
	case errors.Is(err, transport.ErrOutdated):
		return reconcile.Result{RequeueAfter: r.backoff.When(req)}, nil
	case errors.As(err, &s.receipt.Cause):
		s.requeueAfter = r.backoff.When(req)
	case err != nil:
		return reconciler.Result(0, err)
	default:
		r.backoff.Forget(req)
	}

	receipt, err := json.Marshal(s.receipt)
	if err == nil && string(receipt) != held.Status.Receipt {
		held.Status.Receipt = string(receipt)
		err = r.writes.UpdateStatus(ctx, r.client, held)
	}
	return reconciler.Result(s.requeueAfter, err)
}

func (r *Reconciler) carryOut(ctx context.Context, s *scope) error {
	if s.Kind == parcel.KindSeedlet {
		return r.reconcileHandshake(ctx, s)
	}
	// Only the spoke's own fleet is obeyed. But while the spoke is in no fleet, a fleet that it has left may still delete what it
	// sent.
	if fleet := s.seedlet.Spec.FleetID; s.fleetID == "" || (fleet != s.fleetID && (fleet != "" || s.Action != seedbed.ParcelWithdraw)) {
		return transport.ErrOutdated
	}
	spoke, err := r.local.open(ctx, s.fleetID, s.seedlet)
	switch kind := workload.KindNamed(s.Kind); {
	case err != nil:
		return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "The seedlet cannot read its cluster as the hub's ServiceAccount: " + reconciler.StableMessage(err)}
	case s.Kind == parcel.KindNamespace:
		return r.reconcileNamespace(ctx, s, spoke)
	case kind != nil:
		return r.reconcileCopy(ctx, s, spoke, kind)
	}
	return r.reconcileReference(ctx, s, spoke)
}

// decode decodes the Parcel's content. Its error does not quote the content, which may be a Secret.
func (s *scope) decode(into any) error {
	if json.Unmarshal([]byte(s.Content), into) != nil {
		return &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "The seedlet cannot read the content of Parcel " + parcel.Name(s.ParcelSubject)}
	}
	return nil
}
