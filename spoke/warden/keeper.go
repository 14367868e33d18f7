package warden

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

const (
	// orderPoll is how often the order is read.
	orderPoll = 50 * time.Millisecond
	// sweepInterval is how long a process that enters a frozen Pod, by exec or a restart, may run.
	sweepInterval = 200 * time.Millisecond
)

// keeper carries out orders.
type keeper struct {
	state     stateDir
	orderFile string
	freezer   freezer
	// fence is nil unless the Pod is Fenced.
	fence *fence
	// deputy means that it takes no orders, and only freezes the Pod when the lease has run out.
	deputy bool

	// report is nil, which reads as the zero Report, until the first step.
	report atomic.Pointer[wardenapi.Report]
	swept  time.Time
	// lapsed means that the Pod has not been thawed since its lease ran out.
	lapsed bool
}

// run leaves a frozen Pod frozen when ctx ends, unless the Pod is being deleted.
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

func (k *keeper) step(now time.Time) {
	if k.fence == nil {
		k.obey(now)
		return
	}
	defer k.state.lock()() // or the deputy could stop a process that the warden has just thawed
	switch {
	case !k.fence.holds():
		k.halt(now)
	case !k.deputy:
		k.obey(now)
	}
}

// halt keeps a Pod with no lease from running. One that is being deleted is killed, as it may not run even to shut down.
func (k *keeper) halt(now time.Time) {
	if k.lapsed && now.Sub(k.swept) < sweepInterval {
		return
	}
	k.lapsed, k.swept = true, now
	report := &wardenapi.Report{Problem: "its lease has run out"}
	if k.state.released() {
		_ = k.freezer.kill() // the next sweep tries again
	} else if err := errors.Join(k.mark(wardenapi.Order{}), k.freezer.freeze()); err != nil { // a full disk must not let it run on
		report.Problem += ", and " + err.Error()
	}
	k.report.Store(report)
}

func (k *keeper) obey(now time.Time) {
	data, err := os.ReadFile(k.orderFile)
	if err != nil { // no news is no order to thaw
		k.report.Store(&wardenapi.Report{Problem: "it cannot read its order: " + err.Error()})
		return
	}
	order, last := wardenapi.ParseOrder(data), k.report.Load()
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

// freeze leaves its mark first, so that probes know, and so that a restarted warden knows what to thaw.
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
	if errors.Is(err, fs.ErrNotExist) && !k.lapsed {
		return nil
	}
	if err := k.freezer.thaw(mark.Spared); err != nil { // a damaged mark spares nothing
		return err
	}
	k.lapsed = false
	return k.state.remove(markFile)
}
