package recovery

import (
	"context"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// orphanIndex remembers the copies that had no workload when their Seeds were inspected. A restore or a rollback loses the
// workloads that were created after the backup. When Git or their owners apply those workloads again, they must not run twice.
type orphanIndex struct {
	mu     sync.Mutex
	byName map[client.ObjectKey][]orphan
}

// orphan is a copy as it was when its Seed was inspected. The copy is shared with the cache, and must not be modified.
type orphan struct {
	seed, bindingID string
	copy            workload.Workload
}

func (o *orphanIndex) add(found []orphan) {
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

func (o *orphanIndex) named(key client.ObjectKey) []orphan {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.byName[key])
}

// ForgetOrphan drops a copy from the known orphans, because a workload has adopted it or it has a Tombstone.
func (f *Finder) ForgetOrphan(key client.ObjectKey, bindingID string) {
	o := &f.orphans
	o.mu.Lock()
	defer o.mu.Unlock()
	if left := slices.DeleteFunc(o.byName[key], func(orphan orphan) bool { return orphan.bindingID == bindingID }); len(left) > 0 {
		o.byName[key] = left
	} else {
		delete(o.byName, key)
	}
}

// FindOrphan looks for the copy that an unbound workload had before the hub lost the workload. It waits for an unreachable Seed
// only if that Seed is known to have a matching orphan.
func (f *Finder) FindOrphan(ctx context.Context, kind workload.Kind, w workload.Workload) (Decision, error) {
	var found Decision
	var seeds []string
	for _, orphan := range f.orphans.named(client.ObjectKeyFromObject(w.Object())) {
		if !f.mayHaveLostWorkload(orphan) || !matchesSpec(kind, orphan.copy, w) {
			continue
		}
		decision, err := f.findCopyOn(ctx, kind, w.Object(), []string{orphan.seed})
		if err != nil || decision.Wait != nil {
			return decision, err
		}
		if decision.Copy != nil && matchesSpec(kind, decision.Copy, w) {
			found, seeds = decision, append(seeds, orphan.seed)
		}
	}
	if len(seeds) > 1 {
		slices.Sort(seeds)
		return Decision{Wait: conditions.Errorf(seedbed.ReasonCopyContested,
			`The hub was restored, and several Seeds (%s) have an orphan with this name and spec: use another name, or ask an admin to delete the outdated orphans with "seedbed orphans"`,
			progress.Some(seeds))}, nil
	}
	return found, nil
}

// matchesSpec reports whether a copy is unfinished and has the workload's spec, apart from a deadline or a pause that was added
// later. The check keeps an unrelated workload of the same name from getting an orphan's data or status. It also means that a
// spoke cannot attract a workload unless it already knows the spec.
func matchesSpec(kind workload.Kind, c, w workload.Workload) bool {
	specs := []workload.Workload{w}
	if expirable, ok := w.(workload.Expirable); ok && expirable.Deadline() == nil {
		if expirableCopy, ok := c.(workload.Expirable); ok && expirableCopy.Deadline() != nil {
			timed := workload.Clone(kind, w)
			timed.(workload.Expirable).SetDeadline(*expirableCopy.Deadline())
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
	return !c.Finished() && slices.ContainsFunc(specs, func(spec workload.Workload) bool { return workload.HasRevision(c, spec.Revision()) })
}

// mayHaveLostWorkload reports whether a restore or a rollback may explain why the orphan has no workload. Otherwise someone
// deleted the workload, and a new workload of that name must get a new copy. A copy that is older than its Seed is evidence of a
// restore that survives a restart of the hub.
func (f *Finder) mayHaveLostWorkload(o orphan) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.rollback.mu.RLock()
	defer f.rollback.mu.RUnlock()
	seed := f.seeds[o.seed]
	return seed.known && (o.copy.Object().GetCreationTimestamp().Time.Before(seed.created) || !f.restoreEnd.IsZero() || len(f.rollback.proven) > 0)
}

// OrphansKnown reports whether the Seeds of a recent restore have all been inspected, or inspectionTimeout has passed.
func (f *Finder) OrphansKnown() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return !f.Clock.Now().Before(f.restoreEnd) ||
		!slices.ContainsFunc(slices.Collect(maps.Keys(f.seeds)), func(seed string) bool { return f.seeds[seed].known && !f.inspected(seed) })
}
