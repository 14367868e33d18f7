package scheduler

import (
	"slices"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources/nodematch"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// maxConstraintText is how much of a Pod's constraint a message quotes.
const maxConstraintText = 200

// match says how well the site's nodes are known to satisfy a constraint. Of the nodes that exist, it asks those that pass a test of their size, or all if that is nil.
func (s *site) match(c *nodematch.Constraint, holds func(*seedbed.NodeSet) bool) nodematch.Match {
	selector, best := s.declared.NodeSelector, nodematch.No
	// Of nodes that an autoscaler has yet to make, and of those that are reported with no labels, only the datacenter's selector is known.
	unseen := !s.measured()
	for _, group := range s.groups {
		if group.Labels == nil {
			unseen = unseen || group.Nodes > 0
			continue
		}
		nodes := &nodematch.Nodes{Common: group.Labels.Common, Unlisted: group.Labels.Unlisted}
		for i := 0; i < len(group.Labels.Sets) && best != nodematch.Yes; i++ {
			if set := &group.Labels.Sets[i]; holds == nil || holds(set) {
				nodes.Own = set.Labels
				best = max(best, c.Match(nodes, selector))
			}
		}
	}
	// The report also leaves out nodes that are cordoned, or have a taint that the datacenter does not tolerate.
	if best == nodematch.No && (c.Assigned || tenancy.Tolerates(c.Tolerations, s.declared.Tolerations)) {
		best = min(nodematch.Maybe, c.Match(&nodematch.Nodes{Common: selector, Open: true}, selector))
	}
	if unseen {
		best = max(best, c.Match(&nodematch.Nodes{Common: selector, Open: true}, selector))
	}
	return best
}

// leastMatch is the Match that the workload must have. One that runs is not stopped on a guess.
func (r *Request) leastMatch() nodematch.Match {
	if r.Running {
		return nodematch.Yes
	}
	return nodematch.Maybe
}

// unmatched says which Pod's constraint the site has no node for.
func (r *Request) unmatched(s *site) finding {
	if r.Found != nil || (s.measured() && len(s.groups) == 0) {
		return finding{misfit: fits} // it runs there already, or "has no ready node" says more
	}
	for _, c := range r.Constraints {
		if c == nil {
			continue
		}
		if match := s.match(c, nil); match < r.leastMatch() {
			what := "a node that matches the Pod's " + text.Clip(c.Text, maxConstraintText)
			if match == nodematch.Maybe {
				return finding{unconfirmed, what}
			}
			return finding{lacks, what}
		}
	}
	return finding{misfit: fits}
}

// hasMatchingNodes is hasNodes among the nodes that satisfy each Pod's constraint.
func (r *Request) hasMatchingNodes(s *site, want *size, now bool) bool {
	if r.Stay != nil || !s.measured() {
		return true
	}
	for i, c := range r.Constraints {
		holds := func(set *seedbed.NodeSet) bool {
			if now {
				return fitsNode(want.pods[i], set.LargestFree)
			}
			return fitsNode(want.pods[i], set.Largest)
		}
		if c != nil && s.match(c, holds) < r.leastMatch() {
			return false
		}
	}
	return true
}

// doubts reports whether a Pod may find no node on the site, or gets other nodes than its own nodeSelector asks for.
func (r *Request) doubts(s *site) bool {
	return slices.ContainsFunc(r.Constraints, func(c *nodematch.Constraint) bool {
		return c != nil && (c.Overridden(s.declared.NodeSelector) || s.match(c, nil) != nodematch.Yes)
	})
}

func fitsNode(pod []portion, node seedbed.Amounts) bool {
	return !slices.ContainsFunc(pod, func(p portion) bool { return node[p.name] < p.amount })
}
