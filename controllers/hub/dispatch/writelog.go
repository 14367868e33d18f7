package dispatch

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/transport"
)

// quietPeriod is how long a spoke has to act on a write before the hub's status shows that the workload is waiting.
const quietPeriod = time.Second

// withdrawal is the value of spokeWrite.delivery for a delete.
const withdrawal = "withdrawal"

type spokeWrite struct {
	bindingID  string
	delivery   string
	quietUntil time.Time
}

// spokeWriteLog remembers the last write to each workload's copy until the workload's status reflects that write. It only avoids
// redundant writes, so losing it in a crash is harmless.
type spokeWriteLog struct {
	entries sync.Map // The keys are client.ObjectKeys, and the values are spokeWrites.
}

func (l *spokeWriteLog) record(ref transport.Ref, delivery string, now time.Time) {
	l.entries.Store(ref.Key, spokeWrite{bindingID: ref.Binding.ID, delivery: delivery, quietUntil: now.Add(quietPeriod)})
}

func (l *spokeWriteLog) last(ref transport.Ref) (spokeWrite, bool) {
	value, _ := l.entries.Load(ref.Key)
	last, ok := value.(spokeWrite)
	return last, ok && last.bindingID == ref.Binding.ID
}

// justSent reports whether the same write was made so recently that the cache may not show it yet.
func (l *spokeWriteLog) justSent(ref transport.Ref, delivery string, now time.Time) bool {
	last, ok := l.last(ref)
	return ok && last.delivery == delivery && now.Before(last.quietUntil)
}

func (l *spokeWriteLog) forget(key client.ObjectKey) {
	l.entries.Delete(key)
}
