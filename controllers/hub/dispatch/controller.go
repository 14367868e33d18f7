package dispatch

import (
	"cmp"
	"context"
	"errors"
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

	client       client.Client
	statusWriter statussync.Writer
	writes       reconciler.WriteTracker
	backoff      workqueue.TypedRateLimiter[reconcile.Request]
	// refusals spaces out the retries of a spec that the spoke refuses.
	refusals        reconciler.WriteBackoff
	seedLimiter     reconciler.SeedLimiter
	spokeWrites     spokeWriteLog
	hubWriteLimiter writeLimiter
	crd             crdChecker
	// missedDeletions maps a client.ObjectKey to the last seen client.Object of a workload that was removed despite its finalizer.
	missedDeletions sync.Map
}

// scope holds the state of one reconcile of one workload.
type scope struct {
	workload    workload.Workload
	state       binding.State
	ref         transport.Ref
	access      seedstatus.Access
	seed        *seedbed.Seed
	observation statussync.Observation
	// requeueAfter is when to reconcile again, for a wait whose end causes no event.
	requeueAfter time.Duration
	// recheckAfter is when to verify that the spoke still has the workload's references.
	recheckAfter time.Duration
	// podRecheckAfter is when to read the Pod of an external runtime's Sandbox again.
	podRecheckAfter time.Duration
	// copyGone means that the workload is being deleted or moved, and that nothing of it is left on the spoke.
	copyGone bool
	// moveCanceled means that the workload's move must be canceled.
	moveCanceled bool
}

// errRequeue stops a reconcile without reporting a failure. The next reconcile follows after scope.requeueAfter, or is triggered
// by the write that this reconcile made to the hub.
var errRequeue = errors.New("the workload must be reconciled again")

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.finishMissedDeletion(ctx, req.NamespacedName); err != nil {
		return reconciler.Result(0, err)
	}
	s, err := r.newScope(ctx, req)
	if s == nil {
		return reconciler.Result(0, err)
	}
	orphaned, err := r.shouldOrphan(ctx, s)
	switch {
	case err != nil:
	case orphaned:
		err = r.orphanCopy(ctx, s)
	case s.state == binding.Recovering: // Placement must find the copy first.
	case s.state == binding.SeedLeft:
		err = r.reconcileSeedLeft(ctx, s)
	case s.mustAbandonCopy():
		err = r.abandonCopy(ctx, s)
	case s.mustLeaveSeed():
		err = r.leaveSeed(ctx, s)
	default:
		return r.reconcileCopy(ctx, req, s)
	}
	if errors.Is(err, errRequeue) {
		err = nil
	}
	return reconciler.Result(s.requeueAfter, err)
}

// reconcileCopy makes the calls to the spoke that the binding's state requires, and then writes the result to the hub.
func (r *Reconciler) reconcileCopy(ctx context.Context, req reconcile.Request, s *scope) (reconcile.Result, error) {
	if !r.seedLimiter.Enter(s.ref.Binding.Seed, req) {
		return reconcile.Result{}, nil
	}
	defer r.seedLimiter.Leave(s.ref.Binding.Seed)

	switch err := r.syncCopy(ctx, s); {
	case errors.Is(err, transport.ErrNotConnected):
		if s.access.StaleCause.Reason == "" {
			return reconcile.Result{}, nil // The workload is enqueued when the Seed connects, or is reported unreachable.
		}
		s.observation.DispatchError = s.unreachableCause()
	case errors.Is(err, errRequeue):
		return reconcile.Result{RequeueAfter: s.requeueAfter}, nil
	case errors.Is(err, transport.ErrOutdated):
		return reconcile.Result{RequeueAfter: r.backoff.When(req)}, nil
	case errors.As(err, &s.observation.DispatchError):
		s.requeueAfter = cmp.Or(s.requeueAfter, r.backoff.When(req))
	case err != nil:
		return reconciler.Result(0, err)
	case s.requeueAfter == 0:
		r.backoff.Forget(req)
	}
	return r.updateHub(ctx, s)
}

// updateHub writes the result of syncCopy to the hub: it completes a deletion, completes or cancels a move, or updates the status.
func (r *Reconciler) updateHub(ctx context.Context, s *scope) (reconcile.Result, error) {
	switch {
	case s.copyGone && s.deleting():
		return reconciler.Result(0, r.removeFinalizer(ctx, s))
	case s.copyGone:
		return reconciler.Result(0, r.completeMove(ctx, s))
	case s.moveCanceled:
		return reconciler.Result(0, r.cancelMove(ctx, s))
	}
	if quiet := r.statusDelay(s); quiet > 0 {
		return reconcile.Result{RequeueAfter: reconciler.Soonest(quiet, s.requeueAfter)}, nil
	}
	if s.observation.Copy != nil && r.hubWriteLimiter.exhausted(s.ref, r.Clock.Now()) {
		return reconcile.Result{RequeueAfter: wait.Jitter(time.Second, 1)}, nil
	}
	return reconciler.Result(reconciler.Soonest(s.requeueAfter, s.recheckAfter, s.podRecheckAfter), r.updateStatus(ctx, s))
}

// newScope reads the workload, its Seed and its namespace. It returns nil if there is nothing to dispatch.
func (r *Reconciler) newScope(ctx context.Context, req reconcile.Request) (*scope, error) {
	w := r.Kind.New()
	obj := w.Object()
	current, err := r.writes.Get(ctx, r.client, req.NamespacedName, obj)
	if err == nil && obj.GetUID() == "" { // The workload no longer exists.
		r.spokeWrites.forget(req.NamespacedName)
		r.refusals.Forget(req.NamespacedName)
		r.hubWriteLimiter.forget(req.NamespacedName)
		r.crd.forget(req.NamespacedName)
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
	s := &scope{workload: w, state: b.State(obj), seed: seed, access: seedstatus.AccessTo(b.Seed, seed), ref: transport.Ref{Kind: r.Kind, Key: req.NamespacedName, Binding: b}}
	namespace := &corev1.Namespace{}
	err = r.client.Get(ctx, client.ObjectKey{Name: req.Namespace}, namespace, client.UnsafeDisableDeepCopy)
	if s.deleting() {
		// The copy must be deleted even if someone has removed the namespace by force.
		err = client.IgnoreNotFound(err)
	}
	if err != nil {
		return nil, err
	}
	s.ref.Policy, _ = tenancy.PolicyOf(namespace) // Placement reports an invalid namespace policy.
	s.observation = statussync.Observation{Binding: b, StaleCause: s.access.StaleCause, SeedDead: s.access.Release == seedbed.ReleaseDead}
	if seed != nil {
		s.observation.Runtime = seed.Status.Capabilities.SandboxRuntime
	}
	if status := w.Status(); !status.Delivered() && (b.Next == nil || !statussync.WasReset(w)) {
		s.ref.UnrecordedSince = obj.GetCreationTimestamp().Time
	}
	return s, nil
}

// statusDelay returns how long to delay the status update after a write to the spoke. A copy that settles quickly then costs the
// hub one status write, instead of one for each step.
func (r *Reconciler) statusDelay(s *scope) time.Duration {
	last, ok := r.spokeWrites.last(s.ref)
	if !ok || s.observation.Lost {
		return 0
	}
	if c := s.observation.Copy; c != nil && workload.DeliveredDigest(c) == last.delivery && c.Settled() &&
		c.Status().ObservedGeneration == c.Object().GetGeneration() {
		return 0
	}
	return last.quietUntil.Sub(r.Clock.Now())
}

func (r *Reconciler) updateStatus(ctx context.Context, s *scope) error {
	version := s.workload.Object().GetResourceVersion()
	err := r.statusWriter.Update(ctx, s.workload, func() { statussync.Apply(s.workload, s.observation, r.Clock.Now()) })
	if s.observation.Copy != nil && s.workload.Object().GetResourceVersion() != version {
		r.hubWriteLimiter.spend(s.ref, r.Clock.Now())
	}
	if status := s.workload.Status(); err == nil && status.Delivered() {
		r.spokeWrites.forget(s.ref.Key)
	}
	return err
}

func (r *Reconciler) removeFinalizer(ctx context.Context, s *scope) error {
	obj := s.workload.Object()
	return client.IgnoreNotFound(r.writes.Patch(ctx, r.client, obj, func() {
		controllerutil.RemoveFinalizer(obj, seedbed.BindingFinalizer)
	}))
}
