package reconciling

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Lanes shares a controller's workers among Seeds. Work for a Seed whose lane is
// full waits here, and not in a worker, so a slow spoke delays only its own.
type Lanes struct {
	// Width is the most workers that one Seed's work can hold at once.
	Width int
	// Requeue hands waiting work back to the controller.
	Requeue func(reconcile.Request)

	mu    sync.Mutex
	seeds map[string]*lane
}

type lane struct {
	busy    int
	waiting []reconcile.Request
	listed  map[reconcile.Request]bool
}

// Enter returns true if the caller may go on, and must then call Leave. Otherwise
// the request is requeued once there is room.
func (l *Lanes) Enter(seed string, req reconcile.Request) bool {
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
		return true
	}
	if current.listed == nil {
		current.listed = map[reconcile.Request]bool{}
	}
	if !current.listed[req] {
		current.listed[req] = true
		current.waiting = append(current.waiting, req)
	}
	return false
}

// Leave gives up the place that Enter gave.
func (l *Lanes) Leave(seed string) {
	l.mu.Lock()
	current := l.seeds[seed]
	current.busy--
	woken := current.waiting
	switch {
	case current.busy == 0:
		// A woken request may find nothing to do, never enter, and so wake no
		// other. The last one out therefore wakes them all.
		delete(l.seeds, seed)
	case len(woken) > 0:
		woken, current.waiting = woken[:1], woken[1:]
		delete(current.listed, woken[0])
	}
	l.mu.Unlock()

	for _, req := range woken {
		l.Requeue(req)
	}
}
