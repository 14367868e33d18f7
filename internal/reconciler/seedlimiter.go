package reconciler

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// maxBusySeeds bounds the number of workers, at this many times Width. So up to 31 spokes can hang at once without delaying the
// others.
const maxBusySeeds = 32

// SeedLimiter shares a controller's workers among Seeds. A request for a Seed that is at its limit waits here and not in a
// worker, so a slow spoke delays only its own work. Namespaces take turns among the waiting requests. Idle workers cost memory,
// so the number of workers is doubled only when all are busy with Seeds.
type SeedLimiter struct {
	// Width is the most workers that one Seed can occupy at once.
	Width int

	// requeue returns a waiting request to the controller's queue, and hire adds workers to the controller.
	requeue    func(reconcile.Request)
	addWorkers func(workers int)

	mu          sync.Mutex
	seeds       map[string]*seedWork
	busy, added int
}

type seedWork struct {
	busy    int
	waiting turns[reconcile.Request]
}

// Enter returns true if the caller may call the Seed now, and the caller must then call Leave. If it returns false, the request
// is requeued once the Seed is below its limit.
func (l *SeedLimiter) Enter(seed string, req reconcile.Request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seeds == nil {
		l.seeds = map[string]*seedWork{}
	}
	current := l.seeds[seed]
	if current == nil {
		current = &seedWork{}
		l.seeds[seed] = current
	}
	if current.busy < l.Width {
		current.busy++
		l.busy++
		if l.busy == l.Width+l.added && l.busy < maxBusySeeds*l.Width {
			l.added += l.busy
			l.addWorkers(l.busy)
		}
		return true
	}
	current.waiting.push(req.Namespace, req, false)
	return false
}

// Leave ends the work that Enter allowed, and requeues a waiting request.
func (l *SeedLimiter) Leave(seed string) {
	l.mu.Lock()
	current := l.seeds[seed]
	current.busy--
	l.busy--
	count := min(1, current.waiting.len())
	if current.busy == 0 {
		// A requeued request may find nothing to do. It then never calls Enter or Leave, and so requeues no other. Therefore the last
		// worker to leave requeues all waiting requests.
		count = current.waiting.len()
		delete(l.seeds, seed)
	}
	ready := make([]reconcile.Request, count)
	for i := range ready {
		ready[i] = current.waiting.pop()
	}
	l.mu.Unlock()

	for _, req := range ready {
		l.requeue(req)
	}
}
