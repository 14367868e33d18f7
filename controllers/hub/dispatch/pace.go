package dispatch

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/transport"
)

// How many status writes a spoke's word can cause on the hub: at once, and then each second.
const (
	workloadBurst, workloadRate = 20, 1
	seedBurst, seedRate         = 2000, 100
	// A namespace may write this much even when its Seed may not, so that another tenant's burst does not hold up its status.
	reserveBurst, reserveRate = 20, 2
)

// pace keeps a spoke whose status changes without end from loading the hub's API server. The zero value is ready.
type pace struct {
	workloads sync.Map // client.ObjectKey to allowance
	seeds     sync.Map // name to *rate.Limiter
	reserves  sync.Map // namespace to *rate.Limiter
}

// allowance is for one generation, so that a tenant's own changes are never slowed.
type allowance struct {
	*rate.Limiter
	generation int64
}

func (p *pace) limiters(ref transport.Ref) [2]*rate.Limiter {
	value, _ := p.workloads.Load(ref.Key)
	own, _ := value.(allowance)
	if own.Limiter == nil || own.generation != ref.Binding.Generation {
		own = allowance{rate.NewLimiter(workloadRate, workloadBurst), ref.Binding.Generation}
		p.workloads.Store(ref.Key, own)
	}
	shared, _ := p.seeds.LoadOrStore(ref.Binding.Seed, rate.NewLimiter(seedRate, seedBurst))
	return [2]*rate.Limiter{own.Limiter, shared.(*rate.Limiter)}
}

func (p *pace) reserve(namespace string) *rate.Limiter {
	reserve, _ := p.reserves.LoadOrStore(namespace, rate.NewLimiter(reserveRate, reserveBurst))
	return reserve.(*rate.Limiter)
}

// exhausted reports whether the workload's next write must wait.
func (p *pace) exhausted(ref transport.Ref, now time.Time) bool {
	limiters := p.limiters(ref)
	return limiters[0].TokensAt(now) < 1 || (limiters[1].TokensAt(now) < 1 && p.reserve(ref.Key.Namespace).TokensAt(now) < 1)
}

func (p *pace) spend(ref transport.Ref, now time.Time) {
	for _, limiter := range p.limiters(ref) {
		limiter.ReserveN(now, 1)
	}
	p.reserve(ref.Key.Namespace).AllowN(now, 1) // every write uses it up, so a busy namespace has none
}

// forget also drops the namespace's reserve, so that none is left of a namespace that is gone. Only a deletion on the hub so refills it.
func (p *pace) forget(key client.ObjectKey) {
	p.workloads.Delete(key)
	p.reserves.Delete(key.Namespace)
}
