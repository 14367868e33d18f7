// Package reconciler holds what Seedbed's controllers share: their options, a work queue in which namespaces take turns, a
// limit on the workers for each Seed, and the tracking of their own writes.
package reconciler

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const (
	// Timeout is the deadline of one reconcile, and so of every call within it.
	Timeout = 30 * time.Second
	// MaxBackoff is the longest delay between retries. So work continues within this time after its cause of failure is gone.
	MaxBackoff = 10 * time.Second
	minBackoff = 50 * time.Millisecond
)

// Queue is a controller's work queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Options returns the options of a controller with that many workers. Namespaces take turns in its queue, and each may occupy
// only its share of the workers. Without shares, one tenant's slow workloads could occupy every worker, and that tenant's burst
// would queue up in the API server ahead of other tenants' calls.
func Options(workers int) controller.Options {
	return OptionsByNamespace(workers, ownNamespace)
}

// OptionsByNamespace is like Options, for a cluster-scoped kind whose objects each belong to one namespace. namespaceOf returns
// that namespace, and must not block.
func OptionsByNamespace(workers int, namespaceOf func(reconcile.Request) string) controller.Options {
	return fairOptions(workers, max(minShare, workers/shares), namespaceOf)
}

// A namespace's share is the number of workers divided by shares, and at least minShare.
const shares, minShare = 8, 4

func ownNamespace(req reconcile.Request) string { return req.Namespace }

func fairOptions(workers, share int, namespaceOf func(reconcile.Request) string) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   Timeout,
		RateLimiter:             NewBackoff(),
		NewQueue: func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) Queue {
			return newFairQueue(name, limiter, share, namespaceOf)
		},
	}
}

// NewBackoff returns per-object delays that double up to MaxBackoff.
func NewBackoff() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, MaxBackoff)
}

// Source adapts a subscription to a source of events that is not an informer. subscribe is called once, before the first
// reconcile.
func Source(subscribe func(context.Context, Queue)) source.Source {
	return source.Func(func(ctx context.Context, queue Queue) error {
		subscribe(ctx, queue)
		return nil
	})
}

// Recheck enqueues requests that probably have nothing to do. They get a low priority, so they run after their namespace's
// other requests.
func Recheck(queue Queue, requests []reconcile.Request) {
	queue.(priorityQueue).AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, requests...)
}

// Changes returns a predicate for watching the objects that workloads depend on. It passes each update for which matters is
// true, or every update if matters is nil. It drops the events of the initial list, because a controller reconciles every
// workload after that list anyway.
func Changes(matters func(event.UpdateEvent) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: matters, CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}
}

// Result builds a reconcile's result. A conflict, or an object that has just disappeared, only means that the cache was
// lagging, so it is retried without a log line. An object that stays missing is reported like any other error.
func Result(after time.Duration, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err) && !staysMissing(err):
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// quietNotFounds is how many NotFound errors for one object are retried without a log line. When a workload is deleted, each of
// its controllers can get one.
const quietNotFounds = 4

// notFounds counts recent NotFound errors by their message, which names the object.
var notFounds = cache.NewLRUExpireCache(1 << 14)

func staysMissing(err error) bool {
	value, _ := notFounds.Get(err.Error())
	before, _ := value.(int)
	notFounds.Add(err.Error(), before+1, 3*MaxBackoff)
	return before >= quietNotFounds
}

// Soonest returns the shortest delay that is not zero. If there is none, it returns zero.
func Soonest(delays ...time.Duration) time.Duration {
	var soonest time.Duration
	for _, delay := range delays {
		if delay > 0 && (soonest == 0 || delay < soonest) {
			soonest = delay
		}
	}
	return soonest
}
