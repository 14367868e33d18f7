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

// queue holds the workloads that wait for room.
type queue struct {
	lines map[string]*line
	// namespaces holds those that have a line, or a workload that is yet to ask.
	namespaces map[string]*namespace
	// grants counts the workloads that have been given room.
	grants   uint64
	arrivals uint64
	// due means that there may be someone to serve.
	due bool
}

// namespace is one namespace's part of the queue.
type namespace struct {
	// turn is the count of grants when it was last served, or began to wait. The lowest goes next.
	turn  uint64
	lines int
	// unread counts its workloads that are yet to ask. None of a lower rank is served
	// meanwhile, or after a restart the first to be read would win.
	unread map[rank]int
}

// line holds the workloads whose requests are alike, in order. While the first must wait,
// so must the rest, and so a change costs one decision for each line.
type line struct {
	shape   string
	request scheduler.Request
	entries []*entry
	// decision is the last. Its zero value tells nothing yet.
	decision scheduler.Decision
	// said is the reason to wait that its workloads were last given. It stands for as long as it explains the later decisions.
	said scheduler.Decision
	// granted is the priority that counts against other namespaces, as of the last pass.
	granted int32
	// decided means that nothing has happened since that may let it in.
	decided bool
	// overtaken means that others have since been given room, so that it may now hold something else.
	overtaken bool
}

// class says whom a hold binds in its own namespace: all of a lower one. A pool's spares are below other work of their priority.
func (l *line) class() int64 {
	if l.request.Pool != "" {
		return 2 * int64(l.request.Priority)
	}
	return 2*int64(l.request.Priority) + 1
}

// binds reports whether the line's hold keeps room from another. Only a priority that an admin has granted binds another namespace.
func (l *line) binds(other *line) bool {
	if l.request.Namespace == other.request.Namespace {
		return l.class() > other.class()
	}
	return l.granted > max(0, other.granted)
}

// rank orders the workloads of one namespace by priority, then puts a pool's spares last, and then goes by age, which is known to the second.
type rank struct {
	priority int32
	spare    bool
	created  int64
}

func (r rank) compare(other rank) int {
	if r.priority == other.priority && r.spare != other.spare {
		if r.spare {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(other.priority, r.priority), cmp.Compare(r.created, other.created))
}

// place is an entry's standing in the queue.
type place struct {
	uid     types.UID
	rank    rank
	arrival uint64
	line    *line
	// unreadAs is the rank at which it counts as unread, and read the generation that last asked.
	unreadAs *rank
	read     int64
	// missed means that it asked with another view than the ledger has.
	missed bool
}

func inOrder(a, b *entry) int {
	return cmp.Or(a.rank.compare(b.rank), cmp.Compare(a.arrival, b.arrival))
}

func byHead(a, b *line) int { return inOrder(a.entries[0], b.entries[0]) }

func (q *queue) arrive(obj client.Object) place {
	q.arrivals++
	return place{uid: obj.GetUID(), rank: rank{created: obj.GetCreationTimestamp().Unix()}, arrival: q.arrivals, read: -1}
}

func (q *queue) namespace(name string) *namespace {
	if q.namespaces[name] == nil {
		q.namespaces[name] = &namespace{turn: q.grants, unread: map[rank]int{}}
	}
	return q.namespaces[name]
}

func (q *queue) dropIfIdle(name string) {
	if own := q.namespaces[name]; own.lines == 0 && len(own.unread) == 0 {
		delete(q.namespaces, name)
	}
}

func (q *queue) reconsider() {
	for _, waiting := range q.lines {
		waiting.decided, q.due = false, true
	}
}

func (q *queue) overtake() {
	for _, waiting := range q.lines {
		if waiting.decision.Hold != nil {
			waiting.overtaken, q.due = true, true
		}
	}
}

// setHold also has those decided anew whom the hold binds.
func (q *queue) setHold(waiting *line, hold *scheduler.Reservation) {
	if reflect.DeepEqual(hold, waiting.decision.Hold) {
		return
	}
	waiting.decision.Hold = hold
	for _, other := range q.lines {
		if waiting.binds(other) {
			other.decided, q.due = false, true
		}
	}
}

// expect notes whether a workload has a spec that is yet to ask, and reports whether that is news.
func (q *queue) expect(e *entry, generation int64, waits bool) bool {
	was := e.unreadAs != nil
	q.unexpect(e)
	if waits && e.read != generation {
		e.unreadAs = &rank{priority: e.priority, spare: e.pool != "", created: e.rank.created}
		q.namespace(e.name.Namespace).unread[*e.unreadAs]++
	}
	return e.unreadAs != nil && !was
}

func (q *queue) unexpect(e *entry) {
	if e.unreadAs == nil {
		return
	}
	unread := q.namespaces[e.name.Namespace].unread
	if unread[*e.unreadAs]--; unread[*e.unreadAs] == 0 {
		delete(unread, *e.unreadAs)
		q.dropIfIdle(e.name.Namespace)
		q.due = true
	}
	e.unreadAs = nil
}

// firstUnread returns the best rank that is yet to ask.
func (n *namespace) firstUnread() rank {
	first := rank{priority: math.MinInt32, spare: true, created: math.MaxInt64}
	for r := range n.unread {
		if r.compare(first) < 0 {
			first = r
		}
	}
	return first
}

func (q *queue) join(e *entry, shape string, request *scheduler.Request) {
	if e.line != nil && e.line.shape == shape {
		return
	}
	q.leave(e)
	if q.lines[shape] == nil {
		q.lines[shape], q.due = &line{shape: shape, request: *request}, true
		q.namespace(request.Namespace).lines++
	}
	e.line, e.rank.priority, e.rank.spare = q.lines[shape], request.Priority, request.Pool != ""
	at, _ := slices.BinarySearchFunc(e.line.entries, e, inOrder)
	e.line.entries, q.due = slices.Insert(e.line.entries, at, e), q.due || at == 0
}

func (q *queue) leave(e *entry) {
	left := e.line
	if left == nil {
		return
	}
	at, _ := slices.BinarySearchFunc(left.entries, e, inOrder)
	e.line, left.entries = nil, slices.Delete(left.entries, at, at+1)
	if len(left.entries) == 0 {
		delete(q.lines, left.shape)
		q.setHold(left, nil)
		q.namespaces[left.request.Namespace].lines--
		q.dropIfIdle(left.request.Namespace)
	}
}
