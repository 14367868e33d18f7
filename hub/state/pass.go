package state

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"runtime/debug"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
)

// contender is one namespace during one pass through the queue.
type contender struct {
	*namespace
	// waiting holds the lines that the pass has yet to come to, in order.
	waiting []*line
	// firstUnread is the best rank among its workloads that are yet to ask.
	firstUnread rank
	// holds bind its next line. holding are its own lines whose holds do not yet, since they bind only a lower class.
	holds   scheduler.Reservations
	holding []*line
}

// byTurn orders namespaces by the granted priority of their next lines, then by who has waited longest for a turn, and then by the age of those lines.
func byTurn(a, b *contender) int {
	first, second := a.waiting[0].entries[0], b.waiting[0].entries[0]
	return cmp.Or(cmp.Compare(b.waiting[0].granted, a.waiting[0].granted), cmp.Compare(a.turn, b.turn),
		cmp.Compare(first.rank.created, second.rank.created), cmp.Compare(first.arrival, second.arrival))
}

// pass goes through the queue once, and gives room to all that it can.
func (l *Allocator) pass(wake func(*entry)) {
	if l.listed == nil {
		l.listed = slices.Collect(maps.Values(l.seeds))
	}
	contenders, awaited := l.contenders(), l.bestUnreadGrant()
	var holding []*line // with a granted priority, whose holds do not yet bind other namespaces
	for len(contenders) > 0 && contenders[0].waiting[0].granted >= awaited {
		c, next := contenders[0], contenders[0].waiting[0]
		for ; len(holding) > 0 && holding[0].granted > next.granted; holding = holding[1:] {
			for _, other := range contenders {
				if other.waiting[0].request.Namespace != holding[0].request.Namespace {
					other.holds.Add(holding[0].decision.Hold)
				}
			}
		}
		if contenders = contenders[1:]; c.firstUnread.compare(next.entries[0].rank) < 0 {
			continue
		}
		if next.overtaken && (next.granted > 0 || next.binds(c.waiting[len(c.waiting)-1])) {
			next.decided = false
		}
		if held := l.takeTurn(c, wake); held && next.granted > 0 {
			holding = append(holding, next)
		}
		if len(c.waiting) > 0 {
			at, _ := slices.BinarySearchFunc(contenders, c, byTurn)
			contenders = slices.Insert(contenders, at, c)
		}
	}
}

// contenders returns the namespaces that wait, in order.
func (l *Allocator) contenders() []*contender {
	byName := map[string]*contender{}
	for _, waiting := range slices.SortedFunc(maps.Values(l.queue.lines), byHead) {
		name := waiting.request.Namespace
		if byName[name] == nil {
			own := l.queue.namespaces[name]
			byName[name] = &contender{namespace: own, firstUnread: own.firstUnread()}
		}
		waiting.granted = scheduler.Quota{Caps: l.quotas[name]}.Granted(waiting.request.Priority)
		byName[name].waiting = append(byName[name].waiting, waiting)
	}
	return slices.SortedFunc(maps.Values(byName), byTurn)
}

// bestUnreadGrant returns the highest granted priority above zero among the workloads that are yet
// to ask. Other namespaces wait for those, and for no others: a burst of one tenant's delays nobody else.
func (l *Allocator) bestUnreadGrant() int32 {
	best := int32(math.MinInt32)
	for name, own := range l.queue.namespaces {
		if len(own.unread) == 0 || len(l.quotas[name]) == 0 {
			continue
		}
		if granted := (scheduler.Quota{Caps: l.quotas[name]}).Granted(own.firstUnread().priority); granted > 0 {
			best = max(best, granted)
		}
	}
	return best
}

// takeTurn decides a namespace's next line. It reports whether that goes on waiting, with a hold.
func (l *Allocator) takeTurn(c *contender, wake func(*entry)) (held bool) {
	next := c.waiting[0]
	c.waiting = c.waiting[1:]
	for ; len(c.holding) > 0 && c.holding[0].binds(next); c.holding = c.holding[1:] {
		c.holds.Add(c.holding[0].decision.Hold)
	}
	if !l.decide(next, c.holds, wake) {
		if held = next.decision.Hold != nil; held {
			c.holding = append(c.holding, next)
		}
		return held
	}
	l.queue.grants++
	if c.turn = l.queue.grants; len(next.entries) > 0 {
		at, _ := slices.BinarySearchFunc(c.waiting, next, byHead)
		c.waiting = slices.Insert(c.waiting, at, next)
	}
	return false
}

// decide serves the first of a line, or notes why it waits.
func (l *Allocator) decide(waiting *line, holds scheduler.Reservations, wake func(*entry)) (served bool) {
	if waiting.decided {
		return false
	}
	first, request := waiting.entries[0], &waiting.request
	request.Key = string(first.uid)
	decision := decideSafely(request, &scheduler.Fleet{
		Seeds: l.listed, Holds: holds,
		Quota:    scheduler.Quota{Caps: l.quotas[request.Namespace], Used: l.use.namespaces[request.Namespace]},
		Siblings: l.use.spares[client.ObjectKey{Namespace: request.Namespace, Name: request.Pool}],
	})
	if l.queue.setHold(waiting, decision.Hold); decision.Fits() {
		l.queue.leave(first)
		l.change(first, func() { first.granted = &grant{Allocation: decision.Allocation, shape: waiting.shape} })
		wake(first)
		return true
	}
	reworded := decision.Reason != "" && !waiting.said.Explains(decision)
	if reworded {
		waiting.said = decision
	}
	if reworded || (decision.Reason != "" && waiting.decision.Reason == "") { // some may have been told nothing yet
		for _, e := range waiting.entries {
			wake(e)
		}
	}
	waiting.decision, waiting.decided, waiting.overtaken = decision, true, false
	return false
}

// decideSafely turns a panic into a refusal of that request alone. The line would otherwise stay, and stop every later pass.
func decideSafely(request *scheduler.Request, fleet *scheduler.Fleet) (decision scheduler.Decision) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Log.Error(fmt.Errorf("panic: %v", cause), "Cannot decide on a workload", "namespace", request.Namespace, "uid", request.Key, "stack", string(debug.Stack()))
			decision = scheduler.Decision{Reason: seedbed.ReasonInternalError, Message: "The hub fails when it looks for a place for this: an admin can find the cause in its log"}
		}
	}()
	return scheduler.Decide(request, fleet)
}
