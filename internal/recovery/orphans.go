package recovery

import (
	"context"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// orphans remembers the copies that had no workload when their Seeds were inspected. A hub that was restored or rolled back
// has lost the workloads that were created since. Git, or their owners, apply those again, and they must not then run twice.
type orphans struct {
	mu sync.Mutex
	// seeds lists where each was seen.
	seeds map[orphanID][]string
}

// orphanID includes the spec, so that an unrelated workload of the same name gets neither an orphan's data nor its status.
// It also means that a Seed can claim only a workload whose spec it knows.
type orphanID struct {
	client.ObjectKey
	revision string
}

// idOfCopy reports false for a copy that has ended, since a workload that is created later is meant to run.
func idOfCopy(c workload.Workload) (id orphanID, unfinished bool) {
	held, _ := binding.Of(c.Object())
	return orphanID{client.ObjectKeyFromObject(c.Object()), held.Revision}, !c.Finished()
}

func (o *orphans) add(seed string, ids []orphanID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.seeds == nil {
		o.seeds = map[orphanID][]string{}
	}
	for _, id := range ids {
		o.seeds[id] = append(o.seeds[id], seed)
	}
}

func (o *orphans) seedsWith(w workload.Workload) []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.seeds) == 0 {
		return nil // as on most hubs, which then compute no revision
	}
	return slices.Clone(o.seeds[orphanID{client.ObjectKeyFromObject(w.Object()), w.Revision()}])
}

// ForgetOrphan is for a copy that a workload has taken up.
func (s *Search) ForgetOrphan(c workload.Workload) {
	id, _ := idOfCopy(c)
	s.orphans.mu.Lock()
	defer s.orphans.mu.Unlock()
	delete(s.orphans.seeds, id)
}

// FindOrphan looks for an unfinished orphan with the name and the spec of an unbound workload. It waits only for a Seed that has shown one.
func (s *Search) FindOrphan(ctx context.Context, kind workload.Kind, w workload.Workload) (Verdict, error) {
	hosts := slices.DeleteFunc(s.orphans.seedsWith(w), func(seed string) bool { return !s.facts(seed).known })
	if len(hosts) == 0 || !s.wentBack() {
		return Verdict{}, nil
	}
	verdict, err := s.decideAmong(ctx, kind, w.Object(), hosts)
	if c := verdict.Copy; c != nil && (c.Finished() || !workload.HoldsRevision(c, w.Revision())) {
		return Verdict{}, nil
	}
	return verdict, err
}

// wentBack reports whether this process has seen a restore or a rollback. With neither, an orphan
// is the copy of a workload that somebody has deleted, and a new one of its name must start afresh.
func (s *Search) wentBack() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.rollback.mu.RLock()
	defer s.rollback.mu.RUnlock()
	return !s.restoreEnd.IsZero() || len(s.rollback.proven) > 0
}

// OrphansKnown reports whether the Seeds of a recent restore have been inspected. It does not wait long for any.
func (s *Search) OrphansKnown() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !s.Clock.Now().Before(s.restoreEnd) ||
		!slices.ContainsFunc(slices.Collect(maps.Keys(s.seeds)), func(seed string) bool { return s.seeds[seed].known && !s.inspected(seed) })
}
