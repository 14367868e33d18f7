package dispatch

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/transport"
)

// quietPeriod is how long a spoke has to answer a write before the wait shows on the hub.
const quietPeriod = time.Second

// withdrawal stands in for the delivery of a delete.
const withdrawal = "withdrawal"

type dispatched struct {
	bindingID  string
	delivery   string
	quietUntil time.Time
}

// outbox remembers each workload's last write to its spoke until the hub's status
// reflects it. It only saves writes: nothing is lost with it in a crash.
type outbox struct {
	entries sync.Map // client.ObjectKey to dispatched
}

func (o *outbox) record(ref transport.Ref, delivery string, now time.Time) {
	o.entries.Store(ref.Key, dispatched{bindingID: ref.Binding.ID, delivery: delivery, quietUntil: now.Add(quietPeriod)})
}

func (o *outbox) last(ref transport.Ref) (dispatched, bool) {
	value, _ := o.entries.Load(ref.Key)
	last, ok := value.(dispatched)
	return last, ok && last.bindingID == ref.Binding.ID
}

// recently reports whether this very write was just made, and the cache has yet to show it.
func (o *outbox) recently(ref transport.Ref, delivery string, now time.Time) bool {
	last, ok := o.last(ref)
	return ok && last.delivery == delivery && now.Before(last.quietUntil)
}

func (o *outbox) forget(key client.ObjectKey) {
	o.entries.Delete(key)
}
