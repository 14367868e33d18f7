package recovery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// orphans remembers the copies that had no workload when their Seeds were inspected. A hub that was restored or rolled back
// has lost the workloads that were created since. Git, or their owners, apply those again, and they must not then run twice.
type orphans struct {
	mu     sync.Mutex
	byName map[client.ObjectKey][]orphan
}

// orphan is a copy as its Seed showed it. The cache shares the copy, so it is only read.
type orphan struct {
	seed, bindingID string
	copy            workload.Workload
}

func (o *orphans) add(found []orphan) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byName == nil {
		o.byName = map[client.ObjectKey][]orphan{}
	}
	for _, orphan := range found {
		key := client.ObjectKeyFromObject(orphan.copy.Object())
		o.byName[key] = append(o.byName[key], orphan)
	}
}

func (o *orphans) named(key client.ObjectKey) []orphan {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.byName[key])
}

// ForgetOrphan is for a copy that a workload has taken up, or that has a Tombstone.
func (s *Finder) ForgetOrphan(key client.ObjectKey, bindingID string) {
	o := &s.orphans
	o.mu.Lock()
	defer o.mu.Unlock()
	if left := slices.DeleteFunc(o.byName[key], func(orphan orphan) bool { return orphan.bindingID == bindingID }); len(left) > 0 {
		o.byName[key] = left
	} else {
		delete(o.byName, key)
	}
}

// FindOrphan looks for the copy that an unbound workload had before the hub lost it. It waits only for a Seed that has shown one.
func (s *Finder) FindOrphan(ctx context.Context, kind workload.Kind, w workload.Workload) (Decision, error) {
	var found Decision
	var seeds []string
	for _, orphan := range s.orphans.named(client.ObjectKeyFromObject(w.Object())) {
		if !s.mayHaveLost(orphan) || !madeFrom(kind, orphan.copy, w) {
			continue
		}
		verdict, err := s.decideAmong(ctx, kind, w.Object(), []string{orphan.seed})
		if err != nil || verdict.Wait != nil {
			return verdict, err
		}
		if verdict.Copy != nil && madeFrom(kind, verdict.Copy, w) {
			found, seeds = verdict, append(seeds, orphan.seed)
		}
	}
	if len(seeds) > 1 {
		slices.Sort(seeds)
		return Decision{Wait: &conditions.Cause{Reason: seedbed.ReasonCopyContested, Message: fmt.Sprintf(
			`The hub was restored, and several Seeds (%s) have an orphan with this name and spec: use another name, or an admin can delete the outdated ones with "seedbed orphans"`,
			progress.Some(seeds))}}, nil
	}
	return found, nil
}

// madeFrom reports whether an unfinished copy has the workload's spec, apart from a deadline or a pause that was added later.
// So an unrelated workload of the same name gets neither an orphan's data nor its status, and a Seed can claim only what it knows.
func madeFrom(kind workload.Kind, c, w workload.Workload) bool {
	specs := []workload.Workload{w}
	if mortal, ok := w.(workload.Expirable); ok && mortal.Deadline() == nil {
		if held, ok := c.(workload.Expirable); ok && held.Deadline() != nil {
			timed := workload.Clone(kind, w)
			timed.(workload.Expirable).SetDeadline(*held.Deadline())
			specs = append(specs, timed)
		}
	}
	if _, ok := w.(workload.Pausable); ok {
		for _, spec := range slices.Clone(specs) {
			paused := workload.Clone(kind, spec)
			paused.(workload.Pausable).Pause()
			specs = append(specs, paused)
		}
	}
	return !c.Finished() && slices.ContainsFunc(specs, func(spec workload.Workload) bool { return workload.HoldsRevision(c, spec.Revision()) })
}

// mayHaveLost reports whether a restore or a rollback may have taken the orphan's workload. With neither, somebody has
// deleted it, and a new one of its name must start afresh. A copy that is older than its Seed shows a restore to any later process.
func (s *Finder) mayHaveLost(o orphan) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.rollback.mu.RLock()
	defer s.rollback.mu.RUnlock()
	seed := s.seeds[o.seed]
	return seed.known && (o.copy.Object().GetCreationTimestamp().Time.Before(seed.created) || !s.restoreEnd.IsZero() || len(s.rollback.proven) > 0)
}

// OrphansKnown reports whether the Seeds of a recent restore have been inspected. It does not wait long for any.
func (s *Finder) OrphansKnown() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !s.Clock.Now().Before(s.restoreEnd) ||
		!slices.ContainsFunc(slices.Collect(maps.Keys(s.seeds)), func(seed string) bool { return s.seeds[seed].known && !s.inspected(seed) })
}
