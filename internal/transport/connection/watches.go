package connection

import (
	"context"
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
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// errorPatience is how long a list or watch may keep failing.
	errorPatience = 5 * time.Second
	// syncPatience is how long it may take to list and to open a watch.
	syncPatience = time.Minute
)

// watches follows the informers of one cache. An informer whose watch is down goes
// on serving old data with no error, so this is the only way to know.
type watches struct {
	clock     clock.PassiveClock
	sandboxes workload.SandboxWatcher
	// held is how many bytes the informers have.
	held atomic.Int64

	mu     sync.Mutex
	states []*watchState
}

type watchState struct {
	synced  func() bool
	started time.Time
	open    bool
	closed  time.Time
	err     error
	failing time.Time
}

func (w *watches) newInformer(source toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	state := &watchState{started: w.clock.Now(), closed: w.clock.Now()}
	inner := toolscache.ToListerWatcherWithContext(w.sandboxes.Replace(source, obj))
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := inner.ListWithContext(ctx, options)
			w.noteError(state, err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				if options.SendInitialEvents == nil { // older servers refuse this, and the informer lists instead
					w.noteError(state, err)
				}
				return nil, err
			}
			w.noteOpen(state, true)
			return &followedWatch{Interface: stream, stopped: sync.OnceFunc(func() { w.noteOpen(state, false) })}, nil
		},
	}, obj, resync, indexers)

	_, _ = informer.AddEventHandler(weigh(&w.held)) // that fails only once it has stopped
	state.synced = informer.HasSynced
	w.mu.Lock()
	defer w.mu.Unlock()
	w.states = append(w.states, state)
	return informer
}

func (w *watches) noteError(state *watchState, err error) {
	if err == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if state.err == nil {
		state.failing = w.clock.Now()
	}
	state.err = err
}

func (w *watches) noteOpen(state *watchState, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	state.open, state.closed, state.err = open, w.clock.Now(), nil
}

// ready reports whether every informer has listed, and is watching.
func (w *watches) ready() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, state := range w.states {
		if !state.open || !state.synced() {
			return false
		}
	}
	return true
}

// check returns a fault once an informer has been blind for too long.
func (w *watches) check() error {
	if w.held.Load() > maxHeld {
		return watchFailed(fmt.Errorf("its copies and namespaces take more than %d MiB", maxHeld>>20))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, state := range w.states {
		switch {
		case state.err != nil && w.clock.Since(state.failing) > errorPatience:
			return watchFailed(state.err)
		case !state.open && w.clock.Since(state.closed) > syncPatience,
			!state.synced() && w.clock.Since(state.started) > syncPatience:
			return watchFailed(fmt.Errorf("no list and watch within %s", syncPatience))
		}
	}
	return nil
}

func watchFailed(err error) error {
	return &fault{condition: seedbed.SeedReachable, certain: true, finding: conditions.False(seedbed.ReasonWatchFailed,
		"The spoke answers probes, but the hub cannot watch it: %s", cause(err))}
}

// followedWatch relies on the reflector calling Stop on every watch that it is done with.
type followedWatch struct {
	watch.Interface
	stopped func()
}

func (f *followedWatch) Stop() {
	f.stopped()
	f.Interface.Stop()
}
