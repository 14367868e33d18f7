package reconciler

import (
	"sync"
	"time"
)

// TotalsInterval is the least time between two writes of one object's totals.
const TotalsInterval = 2 * time.Second

// WritePacer spaces out writes of totals, by object name. The zero value is ready.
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

// Wrote notes a write.
func (p *WritePacer) Wrote(name string, now time.Time) { p.written.Store(name, now) }

// Forget drops an object that is gone.
func (p *WritePacer) Forget(name string) { p.written.Delete(name) }
