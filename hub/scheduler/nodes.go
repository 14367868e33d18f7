package scheduler

import (
	"slices"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources/nodematch"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// maxConstraintText is the most bytes of a Pod's node constraint that a message quotes.
const maxConstraintText = 200

// matchNodes reports whether the datacenter is known to have a node that satisfies the constraint. Of the reported nodes, it
// considers only those for which bigEnough is true, or all of them if bigEnough is nil.
func (dc *datacenterInfo) matchNodes(c *nodematch.Constraint, bigEnough func(*seedbed.NodeSet) bool) nodematch.Match {
	selector, best := dc.declared.NodeSelector, nodematch.No
	// Some nodes have unknown labels: an autoscaler has not created them yet, or the report omits their labels. All that is known
	// of these nodes is that they match the datacenter's nodeSelector.
	labelsUnknown := !dc.capacityFromNodes()
	for _, group := range dc.groups {
		if group.Labels == nil {
			labelsUnknown = labelsUnknown || group.Nodes > 0
			continue
		}
		nodes := &nodematch.Nodes{Common: group.Labels.Common, Unlisted: group.Labels.Unlisted}
		for i := 0; i < len(group.Labels.Sets) && best != nodematch.Yes; i++ {
			if set := &group.Labels.Sets[i]; bigEnough == nil || bigEnough(set) {
				nodes.Own = set.Labels
				best = max(best, c.Match(nodes, selector))
			}
		}
	}
	// The report omits nodes that are cordoned, or that have a taint which the datacenter does not tolerate. A Pod with a
	// nodeName, or with tolerations of its own, might still run on such a node.
	if best == nodematch.No && (c.Assigned || tenancy.ToleratesMoreThan(c.Tolerations, dc.declared.Tolerations)) {
		best = min(nodematch.Maybe, c.Match(&nodematch.Nodes{Common: selector, Incomplete: true}, selector))
	}
	if labelsUnknown {
		best = max(best, c.Match(&nodematch.Nodes{Common: selector, Incomplete: true}, selector))
	}
	return best
}

// requiredMatch returns the weakest Match that the workload accepts. A running workload is not stopped for a datacenter that only
// might have a matching node.
func (r *Request) requiredMatch() nodematch.Match {
	if r.Running {
		return nodematch.Yes
	}
	return nodematch.Maybe
}

// filterNodeConstraints checks that the datacenter has a node that matches each Pod's node constraint.
func (r *Request) filterNodeConstraints(dc *datacenterInfo) filterResult {
	if r.AdoptSlot != nil || (dc.capacityFromNodes() && len(dc.groups) == 0) {
		// The workload already runs here, or the later result "has no ready node" is more useful.
		return filterResult{filterCode: fits}
	}
	for _, c := range r.Constraints {
		if c == nil {
			continue
		}
		if match := dc.matchNodes(c, nil); match < r.requiredMatch() {
			detail := "a node that matches the Pod's " + text.Clip(c.Text, maxConstraintText)
			if match == nodematch.Maybe {
				return filterResult{unconfirmedRequirement, detail}
			}
			return filterResult{missingRequirement, detail}
		}
	}
	return filterResult{filterCode: fits}
}

// hasMatchingNodes is like hasNodes, but considers only the nodes that satisfy each Pod's node constraint.
func (r *Request) hasMatchingNodes(dc *datacenterInfo, want *resourceRequest, now bool) bool {
	if r.Current != nil || !dc.capacityFromNodes() {
		return true
	}
	for i, c := range r.Constraints {
		bigEnough := func(set *seedbed.NodeSet) bool {
			if now {
				return fitsNode(want.pods[i], set.LargestFree)
			}
			return fitsNode(want.pods[i], set.Largest)
		}
		if c != nil && dc.matchNodes(c, bigEnough) < r.requiredMatch() {
			return false
		}
	}
	return true
}

// nodeMatchUncertain reports whether a Pod might find no matching node in the datacenter, or the datacenter's nodeSelector
// overrides a value of the Pod's own nodeSelector.
func (r *Request) nodeMatchUncertain(dc *datacenterInfo) bool {
	return slices.ContainsFunc(r.Constraints, func(c *nodematch.Constraint) bool {
		return c != nil && (c.Overridden(dc.declared.NodeSelector) || dc.matchNodes(c, nil) != nodematch.Yes)
	})
}

func fitsNode(pod []resourceAmount, node seedbed.Amounts) bool {
	return !slices.ContainsFunc(pod, func(p resourceAmount) bool { return node[p.name] < p.amount })
}
