// Package dispatch keeps each bound workload's copy on its Seed, brings the copy's
// status back, and carries deletion through.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/hub/statussync"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=core.erda.cloud,resources=erdas,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=seedbed.dev,resources=podspecapps,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=agents.kruise.io,resources=sandboxes/status,verbs=update
// +kubebuilder:rbac:groups=core.erda.cloud,resources=erdas/status,verbs=update
// +kubebuilder:rbac:groups=seedbed.dev,resources=podspecapps/status,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps;secrets;serviceaccounts,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconciler dispatches the workloads of one kind.
type Reconciler struct {
	Kind       workload.Kind
	FleetID    string
	Transport  transport.Transport
	Templates  *templates.Store
	References *refsync.Syncer
	Outages    *failover.OutageTracker
	Recovery   *recovery.Finder
	Clock      clock.PassiveClock

	client   client.Client
	reporter statussync.Writer
	writes   reconciler.WriteTracker
	backoff  workqueue.TypedRateLimiter[reconcile.Request]
	refusals reconciler.WriteBackoff
	lanes    reconciler.SeedLimiter
	sent     outbox
	pace     pace
	// definition is the kind's CRD.
	definition definition
	// missed has the last client.Object of each workload whose deletion has missed its finalizer, by client.ObjectKey.
	missed sync.Map
}

// scope is one reconcile of one workload.
type scope struct {
	workload workload.Workload
	state    binding.State
	ref      transport.Ref
	access   seedstatus.Access
	seed     *seedbed.Seed
	facts    statussync.Observation
	// retry is when to look again, if no event will say.
	retry time.Duration
	// recheck is when to make sure that the spoke still has what the workload refers to.
	recheck time.Duration
	// gone means that the workload is being deleted or moved, and that nothing of it is left on the spoke.
	gone bool
	// stays means that its move is to be called off.
	stays bool
}

// errLater ends a pass that is to be made again: after p.retry, or when its own write to the hub wakes it.
var errLater = errors.New("the workload is to be looked at again")

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.finishMissedDeletion(ctx, req.NamespacedName); err != nil {
		return reconciler.Result(0, err)
	}
	p, err := r.load(ctx, req)
	if p == nil {
		return reconciler.Result(0, err)
	}
	orphaned, err := r.orphaned(ctx, p)
	switch {
	case err != nil:
	case orphaned:
		err = r.orphan(ctx, p)
	case p.state == binding.Recovering: // Placement has yet to find the copy.
	case p.state == binding.SeedLeft:
		err = r.awaitReturn(ctx, p)
	case p.mustAbandon():
		err = r.abandon(ctx, p)
	case p.mustLeave():
		err = r.leave(ctx, p)
	default:
		return r.reconcileCopy(ctx, req, p)
	}
	if errors.Is(err, errLater) {
		err = nil
	}
	return reconciler.Result(p.retry, err)
}

// reconcileCopy makes the calls to the spoke that the state needs, and then writes the result to the hub.
func (r *Reconciler) reconcileCopy(ctx context.Context, req reconcile.Request, p *scope) (reconcile.Result, error) {
	if !r.lanes.Enter(p.ref.Binding.Seed, req) {
		return reconcile.Result{}, nil
	}
	defer r.lanes.Leave(p.ref.Binding.Seed)

	switch err := r.sync(ctx, p); {
	case errors.Is(err, transport.ErrNotConnected):
		if p.access.Doubt.Reason == "" {
			return reconcile.Result{}, nil // the connection, or its failure, will wake it
		}
		p.facts.Obstacle = p.outage()
	case errors.Is(err, errLater):
		return reconcile.Result{RequeueAfter: p.retry}, nil
	case errors.Is(err, transport.ErrOutdated):
		return reconcile.Result{RequeueAfter: r.backoff.When(req)}, nil
	case errors.As(err, &p.facts.Obstacle):
		p.retry = cmp.Or(p.retry, r.backoff.When(req))
	case err != nil:
		return reconciler.Result(0, err)
	case p.retry == 0:
		r.backoff.Forget(req)
	}

	switch {
	case p.gone && p.deleting():
		return reconciler.Result(0, r.release(ctx, p))
	case p.gone:
		return reconciler.Result(0, r.moveOn(ctx, p))
	case p.stays:
		return reconciler.Result(0, r.callOff(ctx, p))
	}
	if quiet := r.quietFor(p); quiet > 0 {
		return reconcile.Result{RequeueAfter: reconciler.Soonest(quiet, p.retry)}, nil
	}
	if p.facts.Copy != nil && r.pace.exhausted(p.ref, r.Clock.Now()) {
		return reconcile.Result{RequeueAfter: wait.Jitter(time.Second, 1)}, nil
	}
	return reconciler.Result(reconciler.Soonest(p.retry, p.recheck), r.report(ctx, p))
}

// load returns nil if there is nothing to dispatch.
func (r *Reconciler) load(ctx context.Context, req reconcile.Request) (*scope, error) {
	w := r.Kind.New()
	obj := w.Object()
	current, err := r.writes.Get(ctx, r.client, req.NamespacedName, obj)
	if err == nil && obj.GetUID() == "" {
		r.sent.forget(req.NamespacedName)
		r.refusals.Forget(req.NamespacedName)
		r.pace.forget(req.NamespacedName)
		r.definition.forget(req.NamespacedName)
		r.backoff.Forget(req)
	}
	b, bound := binding.Of(obj)
	if !current || !bound || (obj.GetDeletionTimestamp() != nil && !controllerutil.ContainsFinalizer(obj, seedbed.BindingFinalizer)) {
		return nil, err
	}

	seed, err := b.FindSeed(ctx, r.client)
	if err != nil {
		return nil, err
	}
	p := &scope{workload: w, state: b.State(obj), seed: seed, access: seedstatus.AccessTo(b.Seed, seed), ref: transport.Ref{Kind: r.Kind, Key: req.NamespacedName, Binding: b}}
	namespace := &corev1.Namespace{}
	err = r.client.Get(ctx, client.ObjectKey{Name: req.Namespace}, namespace, client.UnsafeDisableDeepCopy)
	if p.deleting() {
		err = client.IgnoreNotFound(err) // the namespace was finalized by force, and the copy must still be withdrawn
	}
	if err != nil {
		return nil, err
	}
	p.ref.Policy, _ = tenancy.PolicyOf(namespace) // placement reports a mistake in them
	p.ref.Leaving = p.deleting() || b.Next != nil
	p.facts = statussync.Observation{Binding: b, Doubt: p.access.Doubt, SeedDead: p.access.Release == seedbed.ReleaseDead}
	if seed != nil {
		p.facts.Runtime = seed.Status.Capabilities.SandboxRuntime
	}
	if status := w.Status(); !status.Delivered() && (b.Next == nil || !statussync.Vacated(w)) {
		p.ref.UnrecordedSince = obj.GetCreationTimestamp().Time
	}
	return p, nil
}

// quietFor returns how long to hold status back after a write to the spoke, so that
// a copy that settles quickly costs the hub one status write and not one per step.
func (r *Reconciler) quietFor(p *scope) time.Duration {
	last, ok := r.sent.last(p.ref)
	if !ok || p.facts.Lost {
		return 0
	}
	if c := p.facts.Copy; c != nil && workload.Delivery(c) == last.delivery && c.Settled() &&
		c.Status().ObservedGeneration == c.Object().GetGeneration() {
		return 0
	}
	return last.quietUntil.Sub(r.Clock.Now())
}

func (r *Reconciler) report(ctx context.Context, p *scope) error {
	version := p.workload.Object().GetResourceVersion()
	err := r.reporter.Report(ctx, p.workload, func() { statussync.Apply(p.workload, p.facts, r.Clock.Now()) })
	if p.facts.Copy != nil && p.workload.Object().GetResourceVersion() != version {
		r.pace.spend(p.ref, r.Clock.Now())
	}
	if status := p.workload.Status(); err == nil && status.Delivered() {
		r.sent.forget(p.ref.Key)
	}
	return err
}

func (r *Reconciler) release(ctx context.Context, p *scope) error {
	obj := p.workload.Object()
	return client.IgnoreNotFound(r.writes.Patch(ctx, r.client, obj, func() {
		controllerutil.RemoveFinalizer(obj, seedbed.BindingFinalizer)
	}))
}

func (r *Reconciler) name() string {
	return strings.ToLower(r.Kind.Name()) + "-dispatch"
}
