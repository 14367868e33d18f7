package pool

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// BatchSize is the most Sandboxes that one reconcile of a SandboxSet or a claim creates, takes or deletes.
const BatchSize = 50

// These constants limit how many unplaced Sandboxes a SandboxSet or a claim may have, so that one small object cannot fill the
// hub with thousands of Sandboxes that cannot run.
const (
	// maxUnplaced is the limit while placement keeps up.
	maxUnplaced = BatchSize
	// initialUnplaced is the limit at first, and while any of the Sandboxes is unschedulable.
	initialUnplaced = 10
)

// createBudget returns how many more Sandboxes may be created, given those that are starting and the number that are ready.
func createBudget(starting []*Member, ready int) int {
	unplaced := count(starting, func(m *Member) bool { return m.Binding.Seed == "" })
	if slices.ContainsFunc(starting, (*Member).unschedulable) {
		return max(0, initialUnplaced-unplaced)
	}
	placed := ready + len(starting) - unplaced
	return max(0, min(initialUnplaced+placed, maxUnplaced)-unplaced)
}

func count(members []*Member, matches func(*Member) bool) (n int) {
	for _, m := range members {
		if matches(m) {
			n++
		}
	}
	return n
}

// Plan lists the next writes for a SandboxSet. Deletions must come first: if one fails, the rest of the plan is out of date.
type Plan struct {
	Adopt, Delete []*Member
	// Annotate lists the members that do not record which ConfigMap and Secret data they started with. They are assumed to have
	// the current data, so that the next change of the data replaces them.
	Annotate []*Member
	// Failed lists the members in Delete that broke without ever having been ready.
	Failed []*Member
	// Create has an entry for each new member: the number of consecutive broken members that it replaces.
	Create []int
}

// Plan returns the writes that bring the SandboxSet closer to its spec.
func (inv *Inventory) Plan() Plan {
	if inv.set.Unreadable.Spec != "" {
		return Plan{} // An unreadable spec appears to have 0 replicas, which must not delete the members.
	}
	if len(inv.ownerless) > 0 {
		return Plan{Adopt: batch(inv.ownerless)}
	}
	if unannotated := inv.unannotated(); len(unannotated) > 0 {
		return Plan{Annotate: batch(unannotated)}
	}
	want := int(inv.set.Spec.Replicas)
	starting, oldStarting := inv.splitOutdated(inv.starting)
	ready, oldReady := inv.splitOutdated(inv.ready)
	toDelete := slices.Concat(inv.evacuated, oldStarting)
	drop := func(group *[]*Member, n int) {
		n = max(0, min(n, len(*group)))
		toDelete, *group = append(toDelete, (*group)[:n]...), (*group)[n:]
	}
	// Unavailable members do not count towards a surplus, so that a usable member is never deleted in favour of an unusable one.
	surplus := func() int { return len(starting) + len(ready) + len(oldReady) - want }
	updatable := func() int { return len(ready) + len(oldReady) - want + UpdateBudget(inv.set) }
	drop(&oldReady, updatable())
	slices.Reverse(starting) // Delete the newest first, because they are furthest from ready.
	drop(&starting, surplus())
	drop(&oldReady, surplus())
	drop(&ready, surplus())
	starting, excess := trimUnschedulable(starting)
	toDelete = append(toDelete, excess...)
	backingOff := inv.backingOff
	drop(&backingOff, surplus()+len(backingOff))

	missing := -surplus() - len(inv.unavailable) - len(backingOff)
	startBudget := maxUnavailable(inv.set.Spec.ScaleStrategy, intstr.FromString("100%"), want) - len(starting) - len(backingOff)
	// A member that was ready before is not really starting, and must not block the refill.
	startBudget += count(starting, (*Member).WasReady)
	plan := Plan{Delete: batch(slices.Concat(inv.replaceable, toDelete))}
	for _, m := range batch(inv.replaceable) {
		if inv.upToDate(m) && !m.WasReady() {
			plan.Failed = append(plan.Failed, m)
		}
	}
	if inv.requirements.Revision == "" || len(toDelete) > BatchSize {
		return plan
	}
	plan.Create = make([]int, max(0, min(missing, startBudget, createBudget(starting, len(ready)+len(oldReady)))))
	for i, m := range inv.replaceable[:min(len(inv.replaceable), len(plan.Create))] {
		if inv.upToDate(m) {
			plan.Create[i] = m.consecutiveFailures()
		}
	}
	return plan
}

// trimUnschedulable keeps only the oldest maxUnplaced of the unschedulable members. members must be sorted newest first.
func trimUnschedulable(members []*Member) (kept, excess []*Member) {
	unschedulable := count(members, (*Member).unschedulable)
	for _, m := range members {
		if m.unschedulable() && unschedulable-len(excess) > maxUnplaced {
			excess = append(excess, m)
		} else {
			kept = append(kept, m)
		}
	}
	return kept, excess
}

// unannotated returns the up-to-date members that need seedbed.EnvironmentAnnotation and do not have it.
func (inv *Inventory) unannotated() []*Member {
	return slices.DeleteFunc(slices.Concat(inv.ready, inv.starting), func(m *Member) bool {
		return inv.requirements.Environment == "" || !inv.upToDate(m) || metav1.HasAnnotation(m.ObjectMeta, seedbed.EnvironmentAnnotation)
	})
}

func (inv *Inventory) splitOutdated(members []*Member) (current, old []*Member) {
	for _, m := range members {
		if inv.upToDate(m) {
			current = append(current, m)
		} else {
			old = append(old, m)
		}
	}
	return current, old
}

// UpdateBudget returns how many ready members an update may make unavailable. If it is zero, outdated members leave the pool only
// when they are claimed.
func UpdateBudget(set *agents.SandboxSet) int {
	return maxUnavailable(set.Spec.UpdateStrategy, intstr.FromString("20%"), int(set.Spec.Replicas))
}

func maxUnavailable(strategy agents.Strategy, defaultValue intstr.IntOrString, replicas int) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(strategy.MaxUnavailable, defaultValue)), replicas, true) // The CRD's schema has validated the value.
	return n
}

func batch[T any](all []T) []T { return all[:min(len(all), BatchSize)] }
