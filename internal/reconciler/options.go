// Package reconciling holds what Seedbed's reconcilers share: their options, and
// their memory of their own writes.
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
	// MaxBackoff bounds how long work waits after its obstacle has gone.
	MaxBackoff = 10 * time.Second
	minBackoff = 50 * time.Millisecond
)

// Queue is a controller's work queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Options returns the options of a controller with that many workers. In its queue, namespaces take turns,
// and each may hold only its share of the workers. Turns alone are not enough: one tenant's slow
// workloads could hold every worker, and its burst would queue up in the API server, ahead of others' calls.
func Options(workers int) controller.Options {
	return OptionsByNamespace(workers, ownNamespace)
}

// OptionsByNamespace is Options for a cluster-scoped kind whose objects each serve one namespace.
// namespaceOf names that namespace, and must not block.
func OptionsByNamespace(workers int, namespaceOf func(reconcile.Request) string) controller.Options {
	return fairOptions(workers, max(minShare, workers/shares), namespaceOf)
}

// A namespace's share is one of so many parts of a controller's workers, and at least minShare.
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

// Source lets a controller hear from something other than an informer: subscribe
// is called once, before the first reconcile.
func Source(subscribe func(context.Context, Queue)) source.Source {
	return source.Func(func(ctx context.Context, queue Queue) error {
		subscribe(ctx, queue)
		return nil
	})
}

// Recheck queues work that probably has nothing to do, behind the other work of its namespace.
func Recheck(queue Queue, requests []reconcile.Request) {
	queue.(priorityQueue).AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, requests...)
}

// Changes passes the events of what workloads depend on: each update that matters (with nil, all do), and
// all else but the first list. A controller looks at every workload once that is in, so it need wake none.
func Changes(matters func(event.UpdateEvent) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: matters, CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}
}

// Result ends a reconcile. A conflict, or an object that has just vanished, only means that the cache was
// behind, so it is retried without being logged. An object that stays missing is an error like any other.
func Result(after time.Duration, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err) && !staysMissing(err):
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// quietNotFounds is how often one object may be missed before that is an error. Each of
// the controllers that work on a workload can miss it once when it is deleted.
const quietNotFounds = 4

// notFounds counts recent NotFound errors by their message, which names the object.
var notFounds = cache.NewLRUExpireCache(1 << 14)

func staysMissing(err error) bool {
	value, _ := notFounds.Get(err.Error())
	before, _ := value.(int)
	notFounds.Add(err.Error(), before+1, 3*MaxBackoff)
	return before >= quietNotFounds
}

// Soonest returns the shortest of the delays that are not zero, or zero.
func Soonest(delays ...time.Duration) time.Duration {
	var soonest time.Duration
	for _, delay := range delays {
		if delay > 0 && (soonest == 0 || delay < soonest) {
			soonest = delay
		}
	}
	return soonest
}
