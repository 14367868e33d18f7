package warden

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

const (
	// orderPoll is how often the warden reads its order.
	orderPoll = 50 * time.Millisecond
	// sweepInterval is how often a frozen Pod is frozen again. A process that starts in it, by exec or a restart, runs for at most
	// this long.
	sweepInterval = 200 * time.Millisecond
	// receiveWait is how long the seedlet's request waits for its order to be carried out.
	receiveWait = 250 * time.Millisecond
)

// keeper freezes and thaws the Pod, as its order and its fencing lease require.
type keeper struct {
	state     stateDir
	orderFile string
	// secretDigest is that of the secret with which the seedlet sends orders.
	secretDigest string
	freezer      freezer
	// fence is nil unless the Pod's failover mode is Fenced.
	fence *fence
	// deputy marks the second warden of a fenced Pod. It reads no orders, and only freezes the Pod when the lease has expired.
	deputy bool

	// report is nil until the first step. The seedlet reads that as the zero Report.
	report atomic.Pointer[wardenapi.Report]

	// stepping guards the fields below.
	stepping sync.Mutex
	// sent is the latest order that the seedlet has sent to the port.
	sent  wardenapi.Order
	swept time.Time
	// leaseExpired means that the Pod has not been thawed since its lease expired.
	leaseExpired bool
}

// run steps until ctx ends. A frozen Pod then stays frozen, unless the Pod is being deleted.
func (k *keeper) run(ctx context.Context) error {
	if !k.deputy {
		if err := k.state.remove(releaseFile); err != nil {
			return err
		}
	}
	for ticks := time.Tick(orderPoll); ; {
		k.step(time.Now())
		select {
		case <-ctx.Done():
			k.step(time.Now())
			return nil
		case <-ticks:
		}
	}
}

// receive acts on an order that the seedlet has sent. It waits for that only briefly, because a freeze can take seconds.
func (k *keeper) receive(order wardenapi.Order) {
	if last := k.report.Load(); last != nil && last.Serial >= order.Serial {
		return
	}
	stepped := make(chan struct{})
	go func() {
		defer close(stepped)
		k.stepping.Lock()
		if order.Serial > k.sent.Serial {
			k.sent = order
			// If this fails, a warden that restarts follows the annotation, which is only a moment behind.
			_ = k.state.write(sentOrderFile, strings.NewReader(order.String()), 0o644)
		}
		k.stepping.Unlock()
		k.step(time.Now())
	}()
	select {
	case <-stepped:
	case <-time.After(receiveWait):
	}
}

func (k *keeper) step(now time.Time) {
	k.stepping.Lock()
	defer k.stepping.Unlock()
	if k.fence == nil {
		k.followOrder(now)
		return
	}
	// Without the lock, the deputy could stop a process that the warden has just thawed.
	defer k.state.lock()()
	switch {
	case !k.fence.valid():
		k.enforceFence(now)
	case !k.deputy:
		k.followOrder(now)
	}
}

// enforceFence freezes a Pod that has no lease. If the Pod is being deleted, halt kills its processes, because they may not run even to
// shut down.
func (k *keeper) enforceFence(now time.Time) {
	if k.leaseExpired && now.Sub(k.swept) < sweepInterval {
		return
	}
	k.leaseExpired, k.swept = true, now
	report := &wardenapi.Report{Problem: "its fencing lease has expired"}
	if k.state.released() {
		_ = k.freezer.kill() // The next sweep tries again.
	} else if err := errors.Join(k.mark(wardenapi.Order{}), k.freezer.freeze()); err != nil {
		// The Pod is frozen even if the mark cannot be written, as on a full disk.
		report.Problem += ", and " + err.Error()
	}
	k.report.Store(report)
}

func (k *keeper) followOrder(now time.Time) {
	data, err := os.ReadFile(k.orderFile)
	// An unreadable order must not thaw the Pod.
	if err != nil {
		k.report.Store(&wardenapi.Report{Problem: "it cannot read its order: " + err.Error()})
		return
	}
	order, last := wardenapi.ParseOrder(data), k.report.Load()
	if k.sent.Serial > order.Serial {
		order = k.sent
	}
	report := &wardenapi.Report{Serial: order.Serial}
	switch {
	case !order.Freeze || k.state.released():
		err = k.thaw()
	case last != nil && last.Serial == order.Serial && last.Frozen && now.Sub(k.swept) < sweepInterval:
		return
	default:
		err, k.swept = k.freeze(order), now
		report.Frozen = err == nil
	}
	if err != nil {
		report.Problem = err.Error()
	}
	k.report.Store(report)
}

// freeze writes the mark first, so that probes know of the freeze, and a restarted warden knows what to thaw.
func (k *keeper) freeze(order wardenapi.Order) error {
	if err := k.mark(order); err != nil {
		return err
	}
	return k.freezer.freeze()
}

func (k *keeper) mark(order wardenapi.Order) error {
	_, err := k.state.readMark()
	if errors.Is(err, fs.ErrNotExist) {
		mark := mark{Unready: order.Unready}
		if mark.Spared, err = k.freezer.stopped(); err == nil {
			err = k.state.writeMark(mark)
		}
	}
	return err
}

func (k *keeper) thaw() error {
	mark, err := k.state.readMark()
	if errors.Is(err, fs.ErrNotExist) && !k.leaseExpired {
		return nil
	}
	// If the mark is damaged, every process is continued.
	if err := k.freezer.thaw(mark.Spared); err != nil {
		return err
	}
	k.leaseExpired = false
	return k.state.remove(markFile)
}
