package reconciler

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// maxLanes leaves workers for the others while up to 31 spokes hang at the same moment.
const maxLanes = 32

// SeedLimiter shares a controller's workers among Seeds. Work for a Seed whose lane is
// full waits here, and not in a worker, so a slow spoke delays only its own. Namespaces take turns in a lane.
// Idle workers cost memory, so their number is doubled only once all are in lanes.
type SeedLimiter struct {
	// Width is the most workers that one Seed's work can hold at once.
	Width int

	// requeue hands waiting work back to the controller, and hire gives that more workers.
	requeue func(reconcile.Request)
	hire    func(workers int)

	mu          sync.Mutex
	seeds       map[string]*lane
	busy, hired int
}

type lane struct {
	busy    int
	waiting turns[reconcile.Request]
}

// Enter returns true if the caller may go on, and must then call Leave. Otherwise
// the request is requeued once there is room.
func (l *SeedLimiter) Enter(seed string, req reconcile.Request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seeds == nil {
		l.seeds = map[string]*lane{}
	}
	current := l.seeds[seed]
	if current == nil {
		current = &lane{}
		l.seeds[seed] = current
	}
	if current.busy < l.Width {
		current.busy++
		if l.busy++; l.busy == l.Width+l.hired && l.busy < maxLanes*l.Width {
			l.hired += l.busy
			l.hire(l.busy)
		}
		return true
	}
	current.waiting.push(req.Namespace, req, false)
	return false
}

// Leave gives up the place that Enter gave.
func (l *SeedLimiter) Leave(seed string) {
	l.mu.Lock()
	current := l.seeds[seed]
	current.busy--
	l.busy--
	wake := min(1, current.waiting.len())
	if current.busy == 0 {
		// A woken request may find nothing to do, never enter, and so wake no
		// other. The last one out therefore wakes them all.
		wake = current.waiting.len()
		delete(l.seeds, seed)
	}
	woken := make([]reconcile.Request, wake)
	for i := range woken {
		woken[i] = current.waiting.pop()
	}
	l.mu.Unlock()

	for _, req := range woken {
		l.requeue(req)
	}
}
