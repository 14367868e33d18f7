package warm

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// Batch is the most Sandboxes that one pass of a set or a claim creates, takes or deletes.
const Batch = 50

// Plan is a set's next writes. Deletions come first, and if one fails the rest is out of date.
type Plan struct {
	Adopt, Delete []*Member
	// Create has, for each new member, the failures in a row that it follows.
	Create []int
}

// Plan returns what brings the set closer to its spec.
func (c *Census) Plan() Plan {
	if c.set.Unreadable.Spec != "" {
		return Plan{} // its replicas read as 0, which nobody has asked for
	}
	if len(c.strays) > 0 {
		return Plan{Adopt: batch(c.strays)}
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
	ended := c.ended
	drop(&ended, surplus()+len(ended))

	missing := -surplus() - len(c.held) - len(ended)
	room := budget(c.set.Spec.ScaleStrategy, intstr.FromString("100%"), want) - len(starting) - len(ended)
	plan := Plan{Delete: batch(slices.Concat(c.spent, doomed))}
	if c.revision == "" || len(doomed) > Batch {
		return plan
	}
	plan.Create = make([]int, max(0, min(missing, room, Batch)))
	for i, m := range c.spent[:min(len(c.spent), len(plan.Create))] {
		if c.current(m) {
			plan.Create[i] = m.failures()
		}
	}
	return plan
}

func (c *Census) split(members []*Member) (current, old []*Member) {
	for _, m := range members {
		if c.current(m) {
			current = append(current, m)
		} else {
			old = append(old, m)
		}
	}
	return current, old
}

func (c *Census) updateBudget() int {
	return budget(c.set.Spec.UpdateStrategy, intstr.FromString("20%"), int(c.set.Spec.Replicas))
}

func budget(strategy agents.Strategy, standard intstr.IntOrString, replicas int) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(strategy.MaxUnavailable, standard)), replicas, true) // the schema has checked it
	return n
}

func batch[T any](all []T) []T { return all[:min(len(all), Batch)] }
