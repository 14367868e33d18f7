// Package watchcache keeps a list of objects up to date with a watch. Unlike an informer, it reports when the list is stale.
// "seedbed status --watch" and the dashboard use it.
package watchcache

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const listTimeout, retryInterval = time.Minute, 2 * time.Second

// watchSeconds is how long one watch lasts. It is short because the API server checks permissions only when a watch starts.
const watchSeconds int64 = 20

// ErrLoading is the error that Rows returns until the first list has completed.
var ErrLoading = errors.New("loading")

// Source says which objects to watch.
type Source struct {
	// Client must not have a request timeout, because that would end the watch.
	Client  client.WithWatch
	List    client.ObjectList
	Options []client.ListOption
}

// Table holds one row of type T for each watched object.
type Table[T any] struct {
	convert  func(client.Object) T
	onChange func(row T, deleted bool)

	mu     sync.Mutex
	rows   map[client.ObjectKey]T
	sorted []T
	err    error
}

// Start returns a Table, and keeps it up to date until ctx is cancelled. convert turns an object into a row. If onChange is not
// nil, it is called for each change, and for every row after each list.
func Start[T any](ctx context.Context, source Source, convert func(client.Object) T, onChange func(row T, deleted bool)) *Table[T] {
	t := &Table[T]{convert: convert, onChange: onChange, rows: map[client.ObjectKey]T{}, err: ErrLoading}
	options := func(raw metav1.ListOptions) []client.ListOption {
		return append([]client.ListOption{&client.ListOptions{Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}}, source.Options...)
	}
	watcher := listWatch{&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			ctx, cancel := context.WithTimeout(ctx, listTimeout)
			defer cancel()
			list := source.List.DeepCopyObject().(client.ObjectList)
			return list, t.recordError(source.Client.List(ctx, list, options(raw)...))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			raw.TimeoutSeconds = new(watchSeconds)
			events, err := source.Client.Watch(ctx, source.List, options(raw)...)
			return events, t.recordError(err)
		},
	}}
	// This loop does the retrying, because the reflector's own retries would silently back off to a minute.
	go wait.UntilWithContext(klog.NewContext(ctx, logr.Discard()), func(ctx context.Context) {
		_ = toolscache.NewReflector(watcher, nil, store[T]{t}, 0).ListAndWatchWithContext(ctx) // recordError has stored the error.
	}, retryInterval)
	return t
}

// listWatch turns off streaming lists, so that the reflector starts with an ordinary list and each failure is seen only once.
type listWatch struct{ *toolscache.ListWatch }

func (listWatch) IsWatchListSemanticsUnSupported() bool { return true }

// recordError stores err for Rows to return. It returns a generic error in its place, because the reflector would retry some
// kinds of error by itself.
func (t *Table[T]) recordError(err error) error {
	if err == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = err
	return errors.New("the table is stale")
}

// Rows returns the rows, sorted by namespace and name. The caller must not modify them. If the error is not nil, the rows are the
// last that were known.
func (t *Table[T]) Rows() ([]T, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sorted == nil {
		for _, key := range slices.SortedFunc(maps.Keys(t.rows), func(a, b client.ObjectKey) int {
			return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
		}) {
			t.sorted = append(t.sorted, t.rows[key])
		}
	}
	return t.sorted, t.err
}

// store is the interface through which the reflector updates a Table. Only the reflector writes rows, so store can read them
// without the lock.
type store[T any] struct{ *Table[T] }

func (s store[T]) Add(obj any) error    { return s.Update(obj) }
func (s store[T]) Update(obj any) error { return s.put(obj.(client.Object), false) }
func (s store[T]) Delete(obj any) error { return s.put(obj.(client.Object), true) }
func (s store[T]) Resync() error        { return nil }

func (s store[T]) put(obj client.Object, deleted bool) error {
	key, row := client.ObjectKeyFromObject(obj), s.convert(obj)
	s.mu.Lock()
	s.rows[key], s.sorted = row, nil
	if deleted {
		delete(s.rows, key)
	}
	s.mu.Unlock()
	s.notify(row, deleted)
	return nil
}

func (s store[T]) Replace(objects []any, _ string) error {
	before, rows := s.rows, map[client.ObjectKey]T{}
	for _, obj := range objects {
		key := client.ObjectKeyFromObject(obj.(client.Object))
		rows[key] = s.convert(obj.(client.Object))
		s.notify(rows[key], false)
	}
	s.mu.Lock()
	s.rows, s.sorted, s.err = rows, nil, nil
	s.mu.Unlock()
	for key, row := range before {
		if _, exists := rows[key]; !exists {
			s.notify(row, true)
		}
	}
	return nil
}

func (s store[T]) notify(row T, deleted bool) {
	if s.onChange != nil {
		s.onChange(row, deleted)
	}
}
