package state

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/hub/scheduler"
)

// queue holds the pending workloads.
type queue struct {
	groups map[string]*requestGroup
	// namespaces holds each namespace that has a group or an expected workload.
	namespaces map[string]*namespaceQueue
	// allocationCount counts the allocations made so far. It is the clock by which namespaces take turns.
	allocationCount uint64
	arrivals        uint64
	// dirty means that a scheduling cycle might change a decision.
	dirty bool
}

// namespaceQueue is one namespace's part of the queue.
type namespaceQueue struct {
	// turn is the value of allocationCount when the namespace last got an allocation, or began to wait. The lowest goes next.
	turn   uint64
	groups int
	// expected counts, by rank, the workloads that need a decision but have not called Allocate yet. No workload of a lower rank
	// gets an allocation in the meantime. Otherwise, after a restart, the first workload to be reconciled would win.
	expected map[rank]int
}

// requestGroup holds the pending workloads that have identical requests, in order of rank. If the first does not fit, neither do
// the others, so a change in the fleet costs only one decision per group.
type requestGroup struct {
	requestDigest string
	request       scheduler.Request
	entries       []*entry
	// decision is the latest decision. Its zero value means that nothing is known yet.
	decision scheduler.Decision
	// reported is the decision whose message the workloads were last given. It is kept while it still explains later decisions.
	reported scheduler.Decision
	// grantedPriority is the priority that counts against other namespaces, as of the last cycle.
	grantedPriority int32
	// decided means that nothing has happened since the latest decision that could make the request fit.
	decided bool
	// overtaken means that other workloads got allocations since the latest decision, so the reservation may be out of date.
	overtaken bool
}

// precedence orders the groups of one namespace: a reservation applies to all groups of lower precedence. It follows priority,
// and puts unclaimed pool members below other workloads of the same priority.
func (g *requestGroup) precedence() int64 {
	if g.request.Pool != "" {
		return 2 * int64(g.request.Priority)
	}
	return 2*int64(g.request.Priority) + 1
}

// reservesAgainst reports whether the group's reservation applies to the other group. Across namespaces, it applies only if an
// admin has granted the priority.
func (g *requestGroup) reservesAgainst(other *requestGroup) bool {
	if g.request.Namespace == other.request.Namespace {
		return g.precedence() > other.precedence()
	}
	return g.grantedPriority > max(0, other.grantedPriority)
}

// rank orders the workloads of one namespace: by priority, then with unclaimed pool members last, and then by creation time,
// which has a precision of one second. The time is zero for a Sandbox that waits to be woken.
type rank struct {
	priority  int32
	unclaimed bool
	created   int64
}

func (r rank) compare(other rank) int {
	if r.priority == other.priority && r.unclaimed != other.unclaimed {
		if r.unclaimed {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(other.priority, r.priority), cmp.Compare(r.created, other.created))
}

// queueState is an entry's position in the queue.
type queueState struct {
	uid     types.UID
	rank    rank
	arrival uint64
	group   *requestGroup
	waking  bool
	// expectedAt is the rank at which the workload counts as expected, or nil. checkedInGeneration is the generation at its last
	// checkIn, or -1.
	expectedAt          *rank
	checkedInGeneration int64
	// viewMismatch means that the workload's last View differed from what the Allocator had observed.
	viewMismatch bool
}

func inOrder(a, b *entry) int {
	return cmp.Or(a.rank.compare(b.rank), cmp.Compare(a.arrival, b.arrival))
}

func byHead(a, b *requestGroup) int { return inOrder(a.entries[0], b.entries[0]) }

func (q *queue) newState(obj client.Object) queueState {
	q.arrivals++
	return queueState{uid: obj.GetUID(), rank: rank{created: obj.GetCreationTimestamp().Unix()}, arrival: q.arrivals, checkedInGeneration: -1}
}

// setWaking records whether a Sandbox waits to be woken. Callers are waiting for such Sandboxes, so they go first, in the order of the
// requests. By age, old Sandboxes that wake again and again would keep a young one asleep.
func (q *queue) setWaking(e *entry, obj client.Object, waking bool) {
	if waking == e.waking {
		return
	}
	q.remove(e)
	q.arrivals++
	e.waking, e.arrival, e.rank.created = waking, q.arrivals, obj.GetCreationTimestamp().Unix()
	if waking {
		e.rank.created = 0
	}
}

func (q *queue) namespace(name string) *namespaceQueue {
	if q.namespaces[name] == nil {
		q.namespaces[name] = &namespaceQueue{turn: q.allocationCount, expected: map[rank]int{}}
	}
	return q.namespaces[name]
}

func (q *queue) dropIfIdle(name string) {
	if nsQueue := q.namespaces[name]; nsQueue.groups == 0 && len(nsQueue.expected) == 0 {
		delete(q.namespaces, name)
	}
}

// invalidateDecisions makes the next cycle decide every group again.
func (q *queue) invalidateDecisions() {
	for _, group := range q.groups {
		group.decided, q.dirty = false, true
	}
}

// markOvertaken records that an allocation has grown. That cannot make a group fit, but may change what it should reserve.
func (q *queue) markOvertaken() {
	for _, group := range q.groups {
		if group.decision.Reservation != nil {
			group.overtaken, q.dirty = true, true
		}
	}
}

// setReservation replaces a group's reservation. If that is a change, the groups that it applies to are decided again.
func (q *queue) setReservation(group *requestGroup, reservation *scheduler.Reservation) {
	if reflect.DeepEqual(reservation, group.decision.Reservation) {
		return
	}
	group.decision.Reservation = reservation
	for _, other := range q.groups {
		if group.reservesAgainst(other) {
			other.decided, q.dirty = false, true
		}
	}
}

// expect marks a workload as expected if it needs a decision and has not checked in at this generation. It reports whether the
// workload has newly become expected.
func (q *queue) expect(e *entry, generation int64, needsDecision bool) bool {
	wasExpected := e.expectedAt != nil
	q.unexpect(e)
	if needsDecision && e.checkedInGeneration != generation {
		e.expectedAt = &rank{priority: e.priority, unclaimed: e.pool != "", created: e.rank.created}
		q.namespace(e.name.Namespace).expected[*e.expectedAt]++
	}
	return e.expectedAt != nil && !wasExpected
}

func (q *queue) unexpect(e *entry) {
	if e.expectedAt == nil {
		return
	}
	expected := q.namespaces[e.name.Namespace].expected
	if expected[*e.expectedAt]--; expected[*e.expectedAt] == 0 {
		delete(expected, *e.expectedAt)
		q.dropIfIdle(e.name.Namespace)
		q.dirty = true
	}
	e.expectedAt = nil
}

// firstExpected returns the best rank among the expected workloads, or the worst possible rank if there are none.
func (n *namespaceQueue) firstExpected() rank {
	first := rank{priority: math.MinInt32, unclaimed: true, created: math.MaxInt64}
	for r := range n.expected {
		if r.compare(first) < 0 {
			first = r
		}
	}
	return first
}

func (q *queue) add(e *entry, requestDigest string, request *scheduler.Request) {
	if e.group != nil && e.group.requestDigest == requestDigest {
		return
	}
	q.remove(e)
	if q.groups[requestDigest] == nil {
		q.groups[requestDigest], q.dirty = &requestGroup{requestDigest: requestDigest, request: *request}, true
		q.namespace(request.Namespace).groups++
	}
	e.group, e.rank.priority, e.rank.unclaimed = q.groups[requestDigest], request.Priority, request.Pool != ""
	at, _ := slices.BinarySearchFunc(e.group.entries, e, inOrder)
	e.group.entries = slices.Insert(e.group.entries, at, e)
	q.dirty = q.dirty || at == 0
}

func (q *queue) remove(e *entry) {
	group := e.group
	if group == nil {
		return
	}
	at, _ := slices.BinarySearchFunc(group.entries, e, inOrder)
	e.group, group.entries = nil, slices.Delete(group.entries, at, at+1)
	if len(group.entries) == 0 {
		delete(q.groups, group.requestDigest)
		q.setReservation(group, nil)
		q.namespaces[group.request.Namespace].groups--
		q.dropIfIdle(group.request.Namespace)
	}
}
