package connection

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// watchErrorTimeout is how long a list or a watch may keep failing before the connection is dropped.
	watchErrorTimeout = 5 * time.Second
	// syncTimeout is how long an informer may take to list and to open its watch.
	syncTimeout = time.Minute
	// maxCachedBytes limits how much data one spoke can make the hub keep in memory. Ten thousand Sandboxes take about a tenth of it.
	maxCachedBytes = 256 << 20
)

// watchMonitor tracks the lists and watches of one cache's informers. An informer whose watch is down keeps serving stale data
// without an error, so there is no other way to detect that.
type watchMonitor struct {
	clock     clock.PassiveClock
	sandboxes workload.SandboxWatcher
	// cachedBytes is the size of all the objects in the informers.
	cachedBytes atomic.Int64

	mu     sync.Mutex
	states []*watchState
}

// watchState is the state of one informer's list and watch.
type watchState struct {
	synced       func() bool
	started      time.Time
	open         bool
	closed       time.Time
	err          error
	failingSince time.Time
}

func (w *watchMonitor) newInformer(source toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	state := &watchState{started: w.clock.Now(), closed: w.clock.Now()}
	inner := toolscache.ToListerWatcherWithContext(w.sandboxes.Replace(source, obj))
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := inner.ListWithContext(ctx, options)
			w.recordError(state, err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				// An older API server rejects a watch with SendInitialEvents. That is not a failure, because the informer then
				// lists instead.
				if options.SendInitialEvents == nil {
					w.recordError(state, err)
				}
				return nil, err
			}
			w.recordOpen(state, true)
			return &monitoredWatch{Interface: stream, stopped: sync.OnceFunc(func() { w.recordOpen(state, false) })}, nil
		},
	}, obj, resync, indexers)

	// AddEventHandler fails only for an informer that has stopped.
	_, _ = informer.AddEventHandler(trackSize(&w.cachedBytes))
	state.synced = informer.HasSynced
	w.mu.Lock()
	defer w.mu.Unlock()
	w.states = append(w.states, state)
	return informer
}

func (w *watchMonitor) recordError(state *watchState, err error) {
	if err == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if state.err == nil {
		state.failingSince = w.clock.Now()
	}
	state.err = err
}

func (w *watchMonitor) recordOpen(state *watchState, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	state.open, state.closed, state.err = open, w.clock.Now(), nil
}

// ready reports whether every informer has listed, and is watching.
func (w *watchMonitor) ready() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, state := range w.states {
		if !state.open || !state.synced() {
			return false
		}
	}
	return true
}

// check returns a *checkError if the cache is too large, or if an informer has had no working watch for too long.
func (w *watchMonitor) check() error {
	if w.cachedBytes.Load() > maxCachedBytes {
		return watchFailed(fmt.Errorf("the spoke's copies and namespaces take more than %d MiB", maxCachedBytes>>20))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, state := range w.states {
		switch {
		case state.err != nil && w.clock.Since(state.failingSince) > watchErrorTimeout:
			return watchFailed(state.err)
		case !state.open && w.clock.Since(state.closed) > syncTimeout,
			!state.synced() && w.clock.Since(state.started) > syncTimeout:
			return watchFailed(fmt.Errorf("the hub could not list and open a watch within %s", syncTimeout))
		}
	}
	return nil
}

func watchFailed(err error) error {
	return &checkError{condition: seedbed.SeedReachable, immediate: true, cause: conditions.False(seedbed.ReasonWatchFailed,
		"The spoke answers probes, but the hub cannot watch it: %s", text.StableError(err, probeTimeout))}
}

// monitoredWatch calls stopped when a watch ends. It relies on the reflector calling Stop on every watch that it has finished
// with.
type monitoredWatch struct {
	watch.Interface
	stopped func()
}

func (f *monitoredWatch) Stop() {
	f.stopped()
	f.Interface.Stop()
}

// trackSize returns an event handler that keeps the size of one informer's objects, as JSON, added to total.
func trackSize(total *atomic.Int64) toolscache.ResourceEventHandler {
	// The map needs no lock, because an informer calls a handler with one event at a time.
	sizes := map[string]int{}
	set := func(obj any, size int) {
		// This cannot fail, because the informer has already computed the same key.
		key, _ := toolscache.DeletionHandlingMetaNamespaceKeyFunc(obj)
		total.Add(int64(size - sizes[key]))
		sizes[key] = size
		if size == 0 {
			delete(sizes, key)
		}
	}
	put := func(obj any) {
		data, _ := json.Marshal(obj) // The object was decoded from JSON, so it can be encoded.
		set(obj, len(data))
	}
	return toolscache.ResourceEventHandlerFuncs{AddFunc: put, UpdateFunc: func(_, obj any) { put(obj) }, DeleteFunc: func(obj any) { set(obj, 0) }}
}
