package wake

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const (
	// openTimeout is how long a seedlet that hangs can delay a call to a running Sandbox.
	openTimeout = 2 * time.Second
	// reopenInterval is far below any idle timeout, which a new leader among the seedlets starts again.
	reopenInterval = 200 * time.Millisecond
	// maxStarting limits what a spoke can claim for link.Wakefulness.Starting.
	maxStarting = 15 * time.Second
)

// keeper keeps a keep-awake stream to one Sandbox open for as long as it has callers.
type keeper struct {
	waker *Waker
	state atomic.Pointer[state]
	// callers is guarded by the Waker's lock.
	callers int
	stop    context.CancelFunc

	requesting sync.Mutex
	// requestedAt is the resource version of the Sandbox for which a wake was last requested.
	requestedAt string
}

// state is what the seedlet has last said. It is replaced, and never modified.
type state struct {
	link.Wakefulness
	startingUntil time.Time
	// unreachable means that the stream cannot be opened.
	unreachable bool
	replaced    chan struct{}
}

// join returns the Sandbox's keeper, which counts the caller until ctx ends.
func (w *Waker) join(ctx context.Context, sandbox *agents.Sandbox, b binding.Binding) *keeper {
	key := link.KeepAwake{Namespace: sandbox.Namespace, Name: sandbox.Name, BindingID: b.ID}
	w.mu.Lock()
	defer w.mu.Unlock()
	k := w.keepers[key]
	if k == nil {
		life, stop := context.WithCancel(context.WithoutCancel(ctx))
		k = &keeper{waker: w, stop: stop}
		k.state.Store(&state{replaced: make(chan struct{})})
		go wait.UntilWithContext(life, func(ctx context.Context) { k.keepStream(ctx, b, key) }, reopenInterval)
	}
	if w.keepers == nil {
		w.keepers = map[link.KeepAwake]*keeper{}
	}
	w.keepers[key] = k
	k.callers++
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if k.callers--; k.callers == 0 {
			k.stop()
			delete(w.keepers, key)
		}
	})
	return k
}

// keepStream opens the stream, and returns when it has ended.
func (k *keeper) keepStream(ctx context.Context, b binding.Binding, target link.KeepAwake) {
	stream, err := k.open(ctx, b, target)
	if k.setState(state{unreachable: err != nil}); err != nil {
		return
	}
	defer func() { _ = stream.Close() }()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	var answer state
	limited := io.LimitReader(stream, text.MaxMessage)
	if json.NewDecoder(limited).Decode(&answer.Wakefulness) != nil {
		return
	}
	answer.startingUntil = k.waker.Clock.Now().Add(min(answer.Starting, maxStarting))
	if k.setState(answer); answer.Awake {
		_, _ = io.Copy(io.Discard, limited) // The seedlet sends nothing more, so this only waits for the end.
		k.setState(state{})
	}
}

func (k *keeper) open(ctx context.Context, b binding.Binding, target link.KeepAwake) (*link.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	seed, err := b.FindSeed(ctx, k.waker.Hub)
	if seed == nil {
		return nil, cmp.Or(err, link.ErrNoLink)
	}
	return k.waker.Open(ctx, seed, target.Target())
}

func (k *keeper) setState(next state) {
	next.replaced = make(chan struct{})
	close(k.state.Swap(&next).replaced)
}
