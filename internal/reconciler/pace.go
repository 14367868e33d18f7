package reconciler

import (
	"sync"
	"time"
)

// TotalsInterval is the shortest time between two writes of one object's totals.
const TotalsInterval = 2 * time.Second

// WritePacer limits how often each object's totals are written. The zero value is ready to use.
type WritePacer struct {
	written sync.Map // name to time.Time
}

// Wait returns how long until the totals may be written again. Zero means now.
func (p *WritePacer) Wait(name string, now time.Time) time.Duration {
	last, ok := p.written.Load(name)
	if !ok {
		return 0
	}
	return max(0, last.(time.Time).Add(TotalsInterval).Sub(now))
}

// Wrote records a write.
func (p *WritePacer) Wrote(name string, now time.Time) { p.written.Store(name, now) }

// Forget removes the record of a deleted object.
func (p *WritePacer) Forget(name string) { p.written.Delete(name) }
