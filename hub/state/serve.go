package state

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/digest"
)

// grant is room that has been given to a request of that shape.
type grant struct {
	scheduler.Allocation
	shape string
}

// View is what one reconcile has read of a workload and its Seed. The ledger
// hears of both apart from that, so either side may be ahead.
type View struct {
	uid        types.UID
	version    string
	generation int64
	draining   bool
}

// ViewOf returns the view of a workload, and of the Seed that it is bound to, or nil.
func ViewOf(obj client.Object, seed *seedbed.Seed) View {
	return View{uid: obj.GetUID(), version: obj.GetResourceVersion(), generation: obj.GetGeneration(), draining: seed != nil && seed.Spec.Drain != ""}
}

// Ask puts a workload in the queue, unless it is there, and returns the answer so far.
// Room that it is given stays its own until its binding is seen, or it withdraws.
func (l *Allocator) Ask(seen View, request *scheduler.Request) scheduler.Decision {
	shape := digest.Of(request)
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.heardFrom(seen)
	if e == nil {
		return scheduler.Decision{}
	}
	if g := e.granted; g != nil && (g.shape != shape || !scheduler.Stands(request, l.seeds[g.Seed], g.Datacenter)) {
		l.change(e, func() { e.granted = nil })
	}
	if e.granted == nil {
		l.queue.join(e, shape, request)
	}
	l.serveBut(e)
	if e.granted != nil {
		return scheduler.Decision{Allocation: e.granted.Allocation}
	}
	if e.line.decision.Reason == "" {
		return scheduler.Decision{}
	}
	return e.line.said
}

// Withdraw takes a workload out of the queue, and frees what it was given and has not used.
func (l *Allocator) Withdraw(seen View) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.heardFrom(seen); e != nil {
		l.queue.leave(e)
		if e.granted != nil {
			l.change(e, func() { e.granted = nil })
		}
		l.serve()
	}
}

// Skip lets others go ahead of a workload that cannot say now what it wants.
func (l *Allocator) Skip(seen View) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heardFrom(seen)
	l.serve()
}

// heardFrom returns the workload's entry, if the view agrees with that. Otherwise one
// side is behind, and the workload is woken when that has caught up.
func (l *Allocator) heardFrom(seen View) *entry {
	e := l.entries[seen.uid]
	if e == nil {
		return nil
	}
	if e.missed = e.version != seen.version || (len(e.stays) > 0 && l.draining(e.stays[0].Seed) != seen.draining); e.missed {
		return nil
	}
	e.read = seen.generation
	l.queue.unexpect(e)
	return e
}

func (l *Allocator) serve() { l.serveBut(nil) }

// serveBut goes through the queue in order, and wakes all whose answer changes but the one that is asking.
func (l *Allocator) serveBut(asking *entry) {
	q := &l.queue
	for q.due && len(q.lines) > 0 {
		q.due = false
		l.pass(func(e *entry) {
			if e != asking {
				l.Answered.Publish(e.name)
			}
		})
	}
}
