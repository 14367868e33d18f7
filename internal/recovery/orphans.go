package recovery

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/workload"
)

// orphans remembers the copies that had no workload when their Seeds were inspected. A hub that was restored or rolled back
// has lost the workloads that were created since. Git, or their owners, soon apply those again, and they must not then run twice.
type orphans struct {
	mu sync.Mutex
	// lostWrites means that this process has seen a sign of a restore or a rollback.
	lostWrites bool
	bySeed     map[string]orphansOnSeed
}

type orphansOnSeed struct {
	names   sets.Set[client.ObjectKey]
	expires time.Time
}

func (o *orphans) noteLostWrites() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lostWrites = true
}

func (o *orphans) record(seed string, names sets.Set[client.ObjectKey], now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bySeed == nil {
		o.bySeed = map[string]orphansOnSeed{}
	}
	o.bySeed[seed] = orphansOnSeed{names: names, expires: now.Add(window)}
}

// hosts lists the Seeds that had an orphan of that name.
func (o *orphans) hosts(name client.ObjectKey, now time.Time) (seeds []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for seed, found := range o.bySeed {
		if now.After(found.expires) {
			delete(o.bySeed, seed)
		} else if o.lostWrites && found.names.Has(name) {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// FindOrphan looks for a copy of an unbound workload's name that the hub has forgotten in a restore or a rollback.
// Only the Verdict's Take and Copy count: a Seed may be lying, so the workload waits for none.
func (s *Search) FindOrphan(ctx context.Context, kind workload.Kind, obj client.Object) (Verdict, error) {
	hosts := s.orphans.hosts(client.ObjectKeyFromObject(obj), s.Clock.Now())
	if len(hosts) == 0 {
		return Verdict{}, nil
	}
	return s.decideAmong(ctx, kind, obj, hosts)
}

// IgnoreOrphan is for a workload that may not run where FindOrphan has found a copy of its name.
func (s *Search) IgnoreOrphan(obj client.Object, seed string) {
	s.orphans.mu.Lock()
	defer s.orphans.mu.Unlock()
	s.orphans.bySeed[seed].names.Delete(client.ObjectKeyFromObject(obj))
}
