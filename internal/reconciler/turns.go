package reconciler

import (
	"container/list"

	"k8s.io/client-go/util/workqueue"
)

// turns orders requests so that namespaces take turns. A namespace with thousands of requests delays another namespace's next
// request by only one. Within a namespace, requests are first in, first out, and background requests come last. The zero value
// is ready to use. It is not safe for concurrent use.
type turns[T comparable] struct {
	// ring holds a *backlog for each namespace that has requests, the next to be served first.
	ring     list.List
	backlogs map[string]*backlog
	queued   map[T]position
}

// backlog holds the requests of one namespace.
type backlog struct {
	namespace          string
	normal, background list.List
}

// position says where a request is queued.
type position struct {
	backlog    *backlog
	element    *list.Element
	background bool
}

func (t *turns[T]) len() int { return len(t.queued) }

// push queues a request for a namespace. A request that is already queued keeps its position, unless it stops being a background request.
func (t *turns[T]) push(namespace string, req T, background bool) {
	if t.queued == nil {
		t.backlogs, t.queued = map[string]*backlog{}, map[T]position{}
	}
	if at, queued := t.queued[req]; queued {
		if at.background && !background {
			at.backlog.background.Remove(at.element)
			t.queued[req] = position{backlog: at.backlog, element: at.backlog.normal.PushBack(req)}
		}
		return
	}
	own := t.backlogs[namespace]
	if own == nil {
		own = &backlog{namespace: namespace}
		t.backlogs[namespace] = own
		t.ring.PushBack(own)
	}
	requests := &own.normal
	if background {
		requests = &own.background
	}
	t.queued[req] = position{backlog: own, element: requests.PushBack(req), background: background}
}

// lenOf returns the number of a namespace's requests.
func (t *turns[T]) lenOf(namespace string) int {
	if own := t.backlogs[namespace]; own != nil {
		return own.normal.Len() + own.background.Len()
	}
	return 0
}

// pop removes and returns the next request. There must be one.
func (t *turns[T]) pop() T {
	req, _ := t.popExcept(func(string) bool { return false })
	return req
}

// popExcept is like pop, but skips some namespaces, which keep their turn. It also returns the request's namespace.
func (t *turns[T]) popExcept(skip func(namespace string) bool) (T, string) {
	turn := t.ring.Front()
	for skip(turn.Value.(*backlog).namespace) {
		turn = turn.Next()
	}
	own := turn.Value.(*backlog)
	requests := &own.normal
	if requests.Len() == 0 {
		requests = &own.background
	}
	req := requests.Remove(requests.Front()).(T)
	delete(t.queued, req)
	if own.normal.Len()+own.background.Len() == 0 {
		t.ring.Remove(turn)
		delete(t.backlogs, own.namespace)
	} else {
		t.ring.MoveToBack(turn)
	}
	return req, own.namespace
}

// InTurns returns a storage for a client-go work queue, in which namespaces take turns. A controller gets the same from
// Options.
func InTurns[T comparable](namespaceOf func(T) string) workqueue.Queue[T] {
	return &plainStorage[T]{namespaceOf: namespaceOf}
}

type plainStorage[T comparable] struct {
	order       turns[T]
	namespaceOf func(T) string
}

func (s *plainStorage[T]) Touch(T)     {}
func (s *plainStorage[T]) Push(item T) { s.order.push(s.namespaceOf(item), item, false) }
func (s *plainStorage[T]) Len() int    { return s.order.len() }
func (s *plainStorage[T]) Pop() T      { return s.order.pop() }
