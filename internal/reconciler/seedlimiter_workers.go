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

// Options returns those of the lanes' controller, which starts with the workers of one lane.
// A namespace has no share of them, or its work for one slow Seed would hold up its work for the others.
func (l *SeedLimiter) Options() controller.Options { return fairOptions(l.Width, 0, ownNamespace) }

// Attach ties the lanes to a controller, which must have this among its sources.
// A controller cannot be given more workers, so they come as further controllers on the same queue, named for their number.
func (l *SeedLimiter) Attach(mgr manager.Manager, name string, r reconcile.Reconciler) source.Source {
	return Source(func(ctx context.Context, queue Queue) {
		l.requeue = queue.Add
		l.hire = func(workers int) {
			options := Options(workers)
			options.Reconciler = r
			options.NewQueue = func(string, workqueue.TypedRateLimiter[reconcile.Request]) Queue {
				return borrowed{queue.(priorityQueue)}
			}
			if _, err := controller.New(fmt.Sprint(name, "-", workers), mgr, options); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot add workers", "controller", name)
			}
		}
	})
}

type priorityQueue = priorityqueue.PriorityQueue[reconcile.Request]

// borrowed is left for its owner to shut down, since a second time would panic.
type borrowed struct{ priorityQueue }

func (borrowed) ShutDown() {}
