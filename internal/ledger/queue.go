package ledger

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/scheduler"
)

// queue holds the workloads that wait for room.
type queue struct {
	lines map[string]*line
	// unread counts the workloads that are yet to ask. Nobody of a lower rank is served
	// meanwhile, or after a restart the first to be read would win.
	unread   map[rank]int
	arrivals uint64
	// due means that there may be someone to serve.
	due bool
}

// line holds the workloads whose requests are alike, in order. While the first must wait,
// so must the rest, and so a change costs one decision for each line.
type line struct {
	shape   string
	request scheduler.Request
	entries []*entry
	// decision is the last. Its zero value tells nothing yet.
	decision scheduler.Decision
	// decided means that nothing has happened since that may let it in.
	decided bool
	// overtaken means that others have since been given room, so that it may now hold something else.
	overtaken bool
}

// class says whom a hold binds: all of a lower one. A pool's spares are below other work of their priority.
func (l *line) class() int64 {
	if l.request.Pool != "" {
		return 2 * int64(l.request.Priority)
	}
	return 2*int64(l.request.Priority) + 1
}

// rank orders by priority, then puts a pool's spares last, and then goes by age, which is known to the second.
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

func (q *queue) reconsider() { q.reconsiderBelow(math.MaxInt64) }

func (q *queue) reconsiderBelow(class int64) {
	for _, waiting := range q.lines {
		if waiting.class() < class {
			waiting.decided, q.due = false, true
		}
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
func (q *queue) setHold(waiting *line, hold *scheduler.Hold) {
	if !reflect.DeepEqual(hold, waiting.decision.Hold) {
		waiting.decision.Hold = hold
		q.reconsiderBelow(waiting.class())
	}
}

// expect notes whether a workload has a spec that is yet to ask, and reports whether that is news.
func (q *queue) expect(e *entry, generation int64, waits bool) bool {
	was := e.unreadAs != nil
	q.unexpect(e)
	if waits && e.read != generation {
		e.unreadAs = &rank{priority: e.priority, spare: e.pool != "", created: e.rank.created}
		q.unread[*e.unreadAs]++
	}
	return e.unreadAs != nil && !was
}

func (q *queue) unexpect(e *entry) {
	if e.unreadAs == nil {
		return
	}
	if q.unread[*e.unreadAs]--; q.unread[*e.unreadAs] == 0 {
		delete(q.unread, *e.unreadAs)
		q.due = true
	}
	e.unreadAs = nil
}

// firstUnread returns the best rank that is yet to ask.
func (q *queue) firstUnread() rank {
	first := rank{priority: math.MinInt32, spare: true, created: math.MaxInt64}
	for r := range q.unread {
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
	}
}
