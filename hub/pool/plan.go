package pool

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Batch is the most Sandboxes that one pass of a set or a claim creates, takes or deletes.
const Batch = 50

// A set or a claim has few Sandboxes that have no Seed, so that one small object cannot fill the hub with thousands that cannot run.
const (
	// maxUnplaced is the most while placement keeps up.
	maxUnplaced = Batch
	// fewUnplaced is the most at first, and while placement refuses any.
	fewUnplaced = 10
)

// roomForUnplaced returns how many more Sandboxes may be created beside those that are starting, and so many that are ready.
func roomForUnplaced(starting []*Member, ready int) int {
	unplaced := count(starting, func(m *Member) bool { return m.Binding.Seed == "" })
	if slices.ContainsFunc(starting, (*Member).refused) {
		return max(0, fewUnplaced-unplaced)
	}
	placed := ready + len(starting) - unplaced
	return max(0, min(fewUnplaced+placed, maxUnplaced)-unplaced)
}

func count(members []*Member, matches func(*Member) bool) (n int) {
	for _, m := range members {
		if matches(m) {
			n++
		}
	}
	return n
}

// Plan is a set's next writes. Deletions come first, and if one fails the rest is out of date.
type Plan struct {
	Adopt, Delete []*Member
	// Annotate are members that do not say what data they started with. They are taken to have the present, so that the next change replaces them.
	Annotate []*Member
	// Failed are those of Delete that broke without ever having been ready.
	Failed []*Member
	// Create has, for each new member, the failures in a row that it follows.
	Create []int
}

// Plan returns what brings the set closer to its spec.
func (c *Inventory) Plan() Plan {
	if c.set.Unreadable.Spec != "" {
		return Plan{} // its replicas read as 0, which nobody has asked for
	}
	if len(c.strays) > 0 {
		return Plan{Adopt: batch(c.strays)}
	}
	if unnoted := c.unnoted(); len(unnoted) > 0 {
		return Plan{Annotate: batch(unnoted)}
	}
	want := int(c.set.Spec.Replicas)
	starting, oldStarting := c.split(c.starting)
	ready, oldReady := c.split(c.ready)
	doomed := slices.Concat(c.closed, oldStarting)
	drop := func(group *[]*Member, n int) {
		n = max(0, min(n, len(*group)))
		doomed, *group = append(doomed, (*group)[:n]...), (*group)[n:]
	}
	// What cannot be seen is never a reason to delete what can, so held members are not part of a surplus.
	surplus := func() int { return len(starting) + len(ready) + len(oldReady) - want }
	spareReady := func() int { return len(ready) + len(oldReady) - want + c.updateBudget() }
	drop(&oldReady, spareReady())
	slices.Reverse(starting) // the newest have furthest to go
	drop(&starting, surplus())
	drop(&oldReady, surplus())
	drop(&ready, surplus())
	starting, excess := trimRefused(starting)
	doomed = append(doomed, excess...)
	ended := c.ended
	drop(&ended, surplus()+len(ended))

	missing := -surplus() - len(c.held) - len(ended)
	room := budget(c.set.Spec.ScaleStrategy, intstr.FromString("100%"), want) - len(starting) - len(ended)
	room += count(starting, (*Member).WasReady) // one that has stopped being ready is not starting, and must not stop the refill
	plan := Plan{Delete: batch(slices.Concat(c.spent, doomed))}
	for _, m := range batch(c.spent) {
		if c.current(m) && !m.WasReady() {
			plan.Failed = append(plan.Failed, m)
		}
	}
	if c.standard.Revision == "" || len(doomed) > Batch {
		return plan
	}
	plan.Create = make([]int, max(0, min(missing, room, roomForUnplaced(starting, len(ready)+len(oldReady)))))
	for i, m := range c.spent[:min(len(c.spent), len(plan.Create))] {
		if c.current(m) {
			plan.Create[i] = m.failures()
		}
	}
	return plan
}

// trimRefused takes members that are the newest first, and keeps the oldest maxUnplaced of those that have been refused a place.
func trimRefused(members []*Member) (kept, excess []*Member) {
	refused := count(members, (*Member).refused)
	for _, m := range members {
		if m.refused() && refused-len(excess) > maxUnplaced {
			excess = append(excess, m)
		} else {
			kept = append(kept, m)
		}
	}
	return kept, excess
}

func (c *Inventory) unnoted() (members []*Member) {
	for _, m := range slices.Concat(c.ready, c.starting) {
		if _, noted := m.Annotations[seedbed.EnvironmentAnnotation]; !noted && c.standard.Environment != "" && c.current(m) {
			members = append(members, m)
		}
	}
	return members
}

func (c *Inventory) split(members []*Member) (current, old []*Member) {
	for _, m := range members {
		if c.current(m) {
			current = append(current, m)
		} else {
			old = append(old, m)
		}
	}
	return current, old
}

func (c *Inventory) updateBudget() int { return UpdateBudget(c.set) }

// UpdateBudget is how many members a change may take out of stock. With zero, outdated members leave only by claims.
func UpdateBudget(set *agents.SandboxSet) int {
	return budget(set.Spec.UpdateStrategy, intstr.FromString("20%"), int(set.Spec.Replicas))
}

func budget(strategy agents.Strategy, standard intstr.IntOrString, replicas int) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(strategy.MaxUnavailable, standard)), replicas, true) // the schema has checked it
	return n
}

func batch[T any](all []T) []T { return all[:min(len(all), Batch)] }
