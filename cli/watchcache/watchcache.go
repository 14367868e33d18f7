// Package follow keeps a table of objects current from a watch, and says when it cannot.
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

// watchSeconds is short because an API server checks a caller's rights only when a watch starts.
const watchSeconds int64 = 20

// ErrLoading is a table's state until its first list.
var ErrLoading = errors.New("loading")

// Source is what to watch.
type Source struct {
	// Client must have no timeout, which would cut the watch.
	Client  client.WithWatch
	List    client.ObjectList
	Options []client.ListOption
}

// Table has a row for each object.
type Table[T any] struct {
	convert func(client.Object) T
	changed func(row T, gone bool)

	mu     sync.Mutex
	rows   map[client.ObjectKey]T
	sorted []T
	err    error
}

// Start fills a table until ctx ends. changed, if not nil, hears of each change, and of every row after each list.
func Start[T any](ctx context.Context, source Source, convert func(client.Object) T, changed func(row T, gone bool)) *Table[T] {
	t := &Table[T]{convert: convert, changed: changed, rows: map[client.ObjectKey]T{}, err: ErrLoading}
	options := func(raw metav1.ListOptions) []client.ListOption {
		return append([]client.ListOption{&client.ListOptions{Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}}, source.Options...)
	}
	watcher := listWatch{&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			ctx, cancel := context.WithTimeout(ctx, listTimeout)
			defer cancel()
			list := source.List.DeepCopyObject().(client.ObjectList)
			return list, t.fail(source.Client.List(ctx, list, options(raw)...))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			raw.TimeoutSeconds = new(watchSeconds)
			events, err := source.Client.Watch(ctx, source.List, options(raw)...)
			return events, t.fail(err)
		},
	}}
	// The reflector's own retries would back off to a minute, in silence.
	go wait.UntilWithContext(klog.NewContext(ctx, logr.Discard()), func(ctx context.Context) {
		_ = toolscache.NewReflector(watcher, nil, store[T]{t}, 0).ListAndWatchWithContext(ctx) // fail has noted it
	}, retryInterval)
	return t
}

// listWatch has the reflector list first, so that each failure is seen once.
type listWatch struct{ *toolscache.ListWatch }

func (listWatch) IsWatchListSemanticsUnSupported() bool { return true }

// fail returns an error of a kind that the reflector does not retry.
func (t *Table[T]) fail(err error) error {
	if err == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = err
	return errors.New("the table is stale")
}

// Rows returns them by namespace and name, not to be modified. With an error, they are the last that were known.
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

// store is the reflector's side of a table. Only the reflector writes rows, so it reads them with no lock.
type store[T any] struct{ *Table[T] }

func (s store[T]) Add(obj any) error    { return s.Update(obj) }
func (s store[T]) Update(obj any) error { return s.put(obj.(client.Object), false) }
func (s store[T]) Delete(obj any) error { return s.put(obj.(client.Object), true) }
func (s store[T]) Resync() error        { return nil }

func (s store[T]) put(obj client.Object, gone bool) error {
	key, row := client.ObjectKeyFromObject(obj), s.convert(obj)
	s.mu.Lock()
	if s.rows[key], s.sorted = row, nil; gone {
		delete(s.rows, key)
	}
	s.mu.Unlock()
	s.tell(row, gone)
	return nil
}

func (s store[T]) Replace(objects []any, _ string) error {
	before, rows := s.rows, map[client.ObjectKey]T{}
	for _, obj := range objects {
		key := client.ObjectKeyFromObject(obj.(client.Object))
		rows[key] = s.convert(obj.(client.Object))
		s.tell(rows[key], false)
	}
	s.mu.Lock()
	s.rows, s.sorted, s.err = rows, nil, nil
	s.mu.Unlock()
	for key, row := range before {
		if _, stays := rows[key]; !stays {
			s.tell(row, true)
		}
	}
	return nil
}

func (s store[T]) tell(row T, gone bool) {
	if s.changed != nil {
		s.changed(row, gone)
	}
}
