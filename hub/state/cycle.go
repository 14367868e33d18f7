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

// namespaceCursor is the position of one namespace during one scheduling cycle.
type namespaceCursor struct {
	*namespaceQueue
	// remaining holds the groups that the cycle has not reached yet, in order.
	remaining []*requestGroup
	// firstExpected is the best rank among the namespace's expected workloads.
	firstExpected rank
	// reservations apply to the namespace's next group. reserving lists the namespace's own groups whose reservations do not
	// apply yet, because a reservation applies only to groups of lower precedence.
	reservations scheduler.Reservations
	reserving    []*requestGroup
}

// byTurn orders namespaces by the granted priority of their next group, then by which namespace has waited longest for a turn,
// and then by the age of their next workload.
func byTurn(a, b *namespaceCursor) int {
	first, second := a.remaining[0].entries[0], b.remaining[0].entries[0]
	return cmp.Or(cmp.Compare(b.remaining[0].grantedPriority, a.remaining[0].grantedPriority), cmp.Compare(a.turn, b.turn),
		cmp.Compare(first.rank.created, second.rank.created), cmp.Compare(first.arrival, second.arrival))
}

// runCycle goes through the queue once, and allocates to every workload that fits.
func (a *Allocator) runCycle(requeue func(*entry)) {
	if a.seedList == nil {
		a.seedList = slices.Collect(maps.Values(a.seeds))
	}
	cursors, expectedPriority := a.cursors(), a.highestExpectedPriority()
	// reserving lists the groups with a granted priority whose reservations do not apply to other namespaces yet.
	var reserving []*requestGroup
	for len(cursors) > 0 && cursors[0].remaining[0].grantedPriority >= expectedPriority {
		c, next := cursors[0], cursors[0].remaining[0]
		for ; len(reserving) > 0 && reserving[0].grantedPriority > next.grantedPriority; reserving = reserving[1:] {
			for _, other := range cursors {
				if other.remaining[0].request.Namespace != reserving[0].request.Namespace {
					other.reservations.Add(reserving[0].decision.Reservation)
				}
			}
		}
		cursors = cursors[1:]
		if c.firstExpected.compare(next.entries[0].rank) < 0 {
			continue
		}
		if next.overtaken && (next.grantedPriority > 0 || next.reservesAgainst(c.remaining[len(c.remaining)-1])) {
			next.decided = false
		}
		if reserves := a.takeTurn(c, requeue); reserves && next.grantedPriority > 0 {
			reserving = append(reserving, next)
		}
		if len(c.remaining) > 0 {
			at, _ := slices.BinarySearchFunc(cursors, c, byTurn)
			cursors = slices.Insert(cursors, at, c)
		}
	}
}

// cursors returns a cursor for each namespace that has pending workloads, in the order of their turns.
func (a *Allocator) cursors() []*namespaceCursor {
	byName := map[string]*namespaceCursor{}
	for _, group := range slices.SortedFunc(maps.Values(a.queue.groups), byHead) {
		name := group.request.Namespace
		if byName[name] == nil {
			nsQueue := a.queue.namespaces[name]
			byName[name] = &namespaceCursor{namespaceQueue: nsQueue, firstExpected: nsQueue.firstExpected()}
		}
		group.grantedPriority = scheduler.Quota{FleetQuotas: a.quotas[name]}.GrantedPriority(group.request.Priority)
		byName[name].remaining = append(byName[name].remaining, group)
	}
	return slices.SortedFunc(maps.Values(byName), byTurn)
}

// highestExpectedPriority returns the highest granted priority above zero among the expected workloads. Other namespaces wait
// only for workloads with such a priority, so that a burst from one tenant does not delay the others.
func (a *Allocator) highestExpectedPriority() int32 {
	best := int32(math.MinInt32)
	for name, nsQueue := range a.queue.namespaces {
		if len(nsQueue.expected) == 0 || len(a.quotas[name]) == 0 {
			continue
		}
		if granted := (scheduler.Quota{FleetQuotas: a.quotas[name]}).GrantedPriority(nsQueue.firstExpected().priority); granted > 0 {
			best = max(best, granted)
		}
	}
	return best
}

// takeTurn decides a namespace's next group. It reports whether the group is still pending and has a reservation.
func (a *Allocator) takeTurn(c *namespaceCursor, requeue func(*entry)) (reserves bool) {
	next := c.remaining[0]
	c.remaining = c.remaining[1:]
	for ; len(c.reserving) > 0 && c.reserving[0].reservesAgainst(next); c.reserving = c.reserving[1:] {
		c.reservations.Add(c.reserving[0].decision.Reservation)
	}
	if !a.decide(next, c.reservations, requeue) {
		if reserves = next.decision.Reservation != nil; reserves {
			c.reserving = append(c.reserving, next)
		}
		return reserves
	}
	a.queue.allocationCount++
	c.turn = a.queue.allocationCount
	if len(next.entries) > 0 {
		at, _ := slices.BinarySearchFunc(c.remaining, next, byHead)
		c.remaining = slices.Insert(c.remaining, at, next)
	}
	return false
}

// decide allocates to the first workload of a group, or records why the group must wait.
func (a *Allocator) decide(group *requestGroup, reservations scheduler.Reservations, requeue func(*entry)) (allocated bool) {
	if group.decided {
		return false
	}
	first, request := group.entries[0], &group.request
	request.Key = string(first.uid)
	decision := decideSafely(request, &scheduler.Fleet{
		Seeds: a.seedList, Reservations: reservations,
		Quota:       scheduler.Quota{FleetQuotas: a.quotas[request.Namespace], Used: a.usage.namespaces[request.Namespace]},
		PoolMembers: a.usage.unclaimed[client.ObjectKey{Namespace: request.Namespace, Name: request.Pool}],
	})
	a.queue.setReservation(group, decision.Reservation)
	if decision.Fits() {
		a.queue.remove(first)
		a.update(first, func() {
			first.assumed = &assumedAllocation{Allocation: decision.Allocation, requestDigest: group.requestDigest}
		})
		requeue(first)
		return true
	}
	reworded := decision.Reason != "" && !group.reported.StillExplains(decision)
	if reworded {
		group.reported = decision
	}
	// Requeue also if the previous decision was empty, since some of the workloads may not have been given a reason yet.
	if reworded || (decision.Reason != "" && group.decision.Reason == "") {
		for _, e := range group.entries {
			requeue(e)
		}
	}
	group.decision, group.decided, group.overtaken = decision, true, false
	return false
}

// decideSafely turns a panic in the scheduler into a rejection of this one request. Otherwise the group would stay in the queue,
// and abort every later cycle.
func decideSafely(request *scheduler.Request, fleet *scheduler.Fleet) (decision scheduler.Decision) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Log.Error(fmt.Errorf("panic: %v", cause), "The scheduler panicked while placing a workload", "namespace", request.Namespace, "uid", request.Key, "stack", string(debug.Stack()))
			decision = scheduler.Decision{Reason: seedbed.ReasonInternalError, Message: "The hub hit an internal error while placing this workload: an admin can find the cause in the hub's log"}
		}
	}()
	return scheduler.Decide(request, fleet)
}
