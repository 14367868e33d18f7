package dispatch

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/transport"
)

// These constants limit the status writes that a spoke's reports can cause on the hub, as a burst and a rate per second.
const (
	workloadBurst, workloadRate = 20, 1
	seedBurst, seedRate         = 2000, 100
	// A namespace may use this reserve even when its Seed's limit is exhausted, so that one tenant's burst does not
	// delay another tenant's status.
	reserveBurst, reserveRate = 20, 2
)

// writeLimiter keeps a spoke whose reports change constantly from overloading the hub's API server. The zero value is ready to use.
type writeLimiter struct {
	// workloads maps a client.ObjectKey to a generationLimiter.
	workloads sync.Map
	// seeds and reserves map the name of a Seed and of a namespace, respectively, to a *rate.Limiter.
	seeds, reserves sync.Map
}

// generationLimiter applies to one generation of a workload, so that a tenant's own changes are never slowed down.
type generationLimiter struct {
	*rate.Limiter
	generation int64
}

func (l *writeLimiter) limiters(ref transport.Ref) (workload, seed, reserve *rate.Limiter) {
	value, _ := l.workloads.Load(ref.Key)
	own, _ := value.(generationLimiter)
	if own.Limiter == nil || own.generation != ref.Binding.Generation {
		own = generationLimiter{rate.NewLimiter(workloadRate, workloadBurst), ref.Binding.Generation}
		l.workloads.Store(ref.Key, own)
	}
	forSeed, _ := l.seeds.LoadOrStore(ref.Binding.Seed, rate.NewLimiter(seedRate, seedBurst))
	forNamespace, _ := l.reserves.LoadOrStore(ref.Key.Namespace, rate.NewLimiter(reserveRate, reserveBurst))
	return own.Limiter, forSeed.(*rate.Limiter), forNamespace.(*rate.Limiter)
}

// exhausted reports whether the workload's next write must wait.
func (l *writeLimiter) exhausted(ref transport.Ref, now time.Time) bool {
	workload, seed, reserve := l.limiters(ref)
	return workload.TokensAt(now) < 1 || (seed.TokensAt(now) < 1 && reserve.TokensAt(now) < 1)
}

func (l *writeLimiter) spend(ref transport.Ref, now time.Time) {
	workload, seed, reserve := l.limiters(ref)
	workload.ReserveN(now, 1)
	seed.ReserveN(now, 1)
	reserve.AllowN(now, 1) // Every write draws on the reserve, so a busy namespace has none left.
}

// forget drops the limiter of a deleted workload. It also drops the namespace's reserve, so that a deleted namespace leaves no
// entry behind. That refills the reserve, but a spoke cannot exploit it: only a deletion on the hub gets here.
func (l *writeLimiter) forget(key client.ObjectKey) {
	l.workloads.Delete(key)
	l.reserves.Delete(key.Namespace)
}
