package simulator

import (
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/seedbed-dev/seedbed/internal/reconciler"
)

// newQueue returns the queue of Pods. Namespaces take turns in it, because its few workers stand
// for the kubelets of all nodes, which do not start one tenant's Pods before they look at another's.
func newQueue() workqueue.TypedRateLimitingInterface[cache.ObjectName] {
	pods := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[cache.ObjectName]{
		Queue: reconciler.InTurns(func(pod cache.ObjectName) string { return pod.Namespace }),
	})
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, time.Second),
		workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[cache.ObjectName]{Queue: pods}),
		})
}
