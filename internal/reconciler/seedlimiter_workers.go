package reconciler

import (
	"context"
	"fmt"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Options returns the options of the limiter's controller, which starts with enough workers for one Seed. Namespaces have no
// limit on those workers. Otherwise a namespace's work for one slow Seed would delay its work for the other Seeds.
func (l *SeedLimiter) Options() controller.Options { return fairOptions(l.Width, 0, ownNamespace) }

// Attach connects the limiter to a controller, which must watch the returned source. controller-runtime cannot add workers to a
// running controller. So the limiter adds further controllers on the same queue, each named for its number of workers.
// Starting all workers at once would be simpler, but the 1,536 idle goroutines of three kinds take 4 MiB.
func (l *SeedLimiter) Attach(mgr manager.Manager, name string, r reconcile.Reconciler) source.Source {
	return Source(func(ctx context.Context, queue Queue) {
		l.requeue = queue.Add
		l.addWorkers = func(workers int) {
			options := Options(workers)
			options.Reconciler = r
			options.NewQueue = func(string, workqueue.TypedRateLimiter[reconcile.Request]) Queue {
				return sharedQueue{queue.(priorityQueue)}
			}
			if _, err := controller.New(fmt.Sprint(name, "-", workers), mgr, options); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot add workers", "controller", name)
			}
		}
	})
}

type priorityQueue = priorityqueue.PriorityQueue[reconcile.Request]

// sharedQueue is a queue that only its owner shuts down, because a second shutdown would panic.
type sharedQueue struct{ priorityQueue }

func (sharedQueue) ShutDown() {}
