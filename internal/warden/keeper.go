package warden

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"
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

	// report is nil, which reads as the zero Report, until the first step.
	report atomic.Pointer[Report]
	swept  time.Time
}

// run leaves a frozen Pod frozen when ctx ends, unless the Pod is being deleted.
func (k *keeper) run(ctx context.Context) error {
	if err := k.state.forgetRelease(); err != nil {
		return err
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
	data, err := os.ReadFile(k.orderFile)
	if err != nil { // no news is no order to thaw
		k.report.Store(&Report{Problem: "it cannot read its order: " + err.Error()})
		return
	}
	order, last := ParseOrder(data), k.report.Load()
	report := &Report{Serial: order.Serial}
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
func (k *keeper) freeze(order Order) error {
	_, err := k.state.readMark()
	if errors.Is(err, fs.ErrNotExist) {
		mark := mark{Unready: order.Unready}
		if mark.Spared, err = k.freezer.stopped(); err == nil {
			err = k.state.writeMark(mark)
		}
	}
	if err != nil {
		return err
	}
	return k.freezer.freeze()
}

func (k *keeper) thaw() error {
	mark, err := k.state.readMark()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := k.freezer.thaw(mark.Spared); err != nil { // a damaged mark spares nothing
		return err
	}
	return k.state.removeMark()
}
