package reconciler

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// fairQueue is a controller's work queue in which namespaces take turns.
//
// client-go's queue removes duplicates, gives a request to only one worker at a time, and reports metrics. The type turns
// decides the order. Delays are kept here, because client-go cannot cancel a delay, and so would remember each deleted workload
// until its deadline. fairQueue implements controller-runtime's PriorityQueue, so that a cache's initial list, which has a
// negative priority, is reconciled after real changes.
type fairQueue struct {
	workqueue.TypedInterface[reconcile.Request]
	workqueue.TypedRateLimiter[reconcile.Request]

	// namespaceOf returns the namespace that a request counts toward.
	namespaceOf func(reconcile.Request) string

	// share is the most requests of one namespace that workers hold at once, or zero for no limit.
	share int

	// mu is taken under the lock of client-go's queue, so that queue is never called with mu held.
	mu    sync.Mutex
	order turns[reconcile.Request]
	// urgent holds the requests that were added with a priority of zero or more since a worker last took them.
	urgent  map[reconcile.Request]bool
	delayed map[reconcile.Request]*delay
	// taken has the namespace of each request that a worker holds, and busy counts those by namespace.
	taken map[reconcile.Request]string
	busy  map[string]int
}

// delay is a request's earliest pending AddAfter.
type delay struct {
	until time.Time
	timer *time.Timer
}

var _ priorityQueue = &fairQueue{}

func newFairQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request], share int, namespaceOf func(reconcile.Request) string) *fairQueue {
	q := &fairQueue{
		TypedRateLimiter: limiter, namespaceOf: namespaceOf, share: share,
		urgent: map[reconcile.Request]bool{}, delayed: map[reconcile.Request]*delay{}, taken: map[reconcile.Request]string{}, busy: map[string]int{},
	}
	q.TypedInterface = workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[reconcile.Request]{Name: name, Queue: storage{q}})
	return q
}

func (q *fairQueue) Add(req reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, req) }

func (q *fairQueue) AddAfter(req reconcile.Request, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: after}, req)
}

func (q *fairQueue) AddRateLimited(req reconcile.Request) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, req)
}

func (q *fairQueue) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	for _, req := range requests {
		after := options.After
		if options.RateLimited {
			after = Soonest(after, q.When(req))
		}
		if after > 0 {
			q.addLater(req, after)
			continue
		}
		if ptr.Deref(options.Priority, 0) >= 0 {
			q.mu.Lock()
			q.urgent[req] = true
			q.mu.Unlock()
		}
		q.TypedInterface.Add(req)
	}
}

// addLater enqueues a request after a delay. Of two delays it keeps the earlier. A delayed request always has the normal
// priority.
func (q *fairQueue) addLater(req reconcile.Request, after time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	until := time.Now().Add(after)
	if pending := q.delayed[req]; pending != nil && !until.Before(pending.until) {
		return
	}
	q.cancelDelay(req)
	q.delayed[req] = &delay{until: until, timer: time.AfterFunc(after, func() { q.Add(req) })}
}

func (q *fairQueue) cancelDelay(req reconcile.Request) {
	if pending := q.delayed[req]; pending != nil {
		pending.timer.Stop()
		delete(q.delayed, req)
	}
}

// GetWithPriority reports the normal priority for every request. A controller uses that value only for its retries.
func (q *fairQueue) GetWithPriority() (req reconcile.Request, priority int, shutdown bool) {
	req, shutdown = q.Get()
	return req, 0, shutdown
}

// Get returns no more requests after a shutdown. client-go's queue would first return all that it holds.
func (q *fairQueue) Get() (req reconcile.Request, shutdown bool) {
	if q.ShuttingDown() {
		return req, true
	}
	return q.TypedInterface.Get()
}

// Done marks a request as processed. It does not wake another worker for the namespace's next request, because the calling
// worker asks for the next request at once.
func (q *fairQueue) Done(req reconcile.Request) {
	q.mu.Lock()
	if namespace, held := q.taken[req]; held {
		delete(q.taken, req)
		q.busy[namespace]--
		if q.busy[namespace] == 0 {
			delete(q.busy, namespace)
		}
	}
	q.mu.Unlock()
	q.TypedInterface.Done(req)
}

// atShare reports whether a namespace occupies all the workers that it may. Cluster-scoped objects belong to no tenant, and
// have no limit.
func (q *fairQueue) atShare(namespace string) bool {
	return q.share > 0 && namespace != "" && q.busy[namespace] >= q.share
}

// storage implements workqueue.Queue, the interface through which client-go's queue lets us order its requests.
type storage struct{ q *fairQueue }

func (s storage) Touch(req reconcile.Request) { s.Push(req) }

func (s storage) Push(req reconcile.Request) {
	namespace := s.q.namespaceOf(req)
	s.q.mu.Lock()
	defer s.q.mu.Unlock()
	s.q.order.push(namespace, req, !s.q.urgent[req])
}

// Len counts only the requests that a worker may take now, because client-go's queue calls Pop whenever Len is not zero.
func (s storage) Len() int {
	s.q.mu.Lock()
	defer s.q.mu.Unlock()
	n := s.q.order.len()
	for namespace := range s.q.busy {
		if s.q.atShare(namespace) {
			n -= s.q.order.lenOf(namespace)
		}
	}
	return n
}

// Pop also cancels the request's pending delay. The reconcile that follows asks for a new delay if it needs one.
func (s storage) Pop() reconcile.Request {
	s.q.mu.Lock()
	defer s.q.mu.Unlock()
	req, namespace := s.q.order.popExcept(s.q.atShare)
	s.q.taken[req] = namespace
	s.q.busy[namespace]++
	delete(s.q.urgent, req)
	s.q.cancelDelay(req)
	return req
}
