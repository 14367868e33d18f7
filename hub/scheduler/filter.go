package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podfields"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// finding is a misfit, with the name of what is missing.
type finding struct {
	misfit
	what string
}

// bars says what keeps a workload from a site, whatever its room.
func (r *Request) bars(seed *Seed, s *site) finding {
	wishes := &r.Wishes
	switch {
	case r.Stay == nil && wishes.selector != nil && !wishes.selector.Matches(s.labels):
		return finding{misfit: unselected}
	case r.Stay == nil && wishes.required != nil && !wishes.required.Matches(s.labels):
		return finding{misfit: unwanted}
	case r.Stay == nil && wishes.Policy.OCMPlacement != "" && !wishes.chosen(seed.object):
		return finding{misfit: unchosen}
	case s.problem != nil:
		return finding{misfit: misdeclared}
	case s.namespaces != nil && !s.namespaces.Matches(r.NamespaceLabels):
		return finding{misfit: closed}
	case r.Stay != nil: // cordons, taints and wishes concern only new work
		return finding{misfit: fits}
	case seed.state != fits && r.Found == nil:
		return finding{misfit: seed.state}
	case len(r.Avoid) > 0 && (slices.Contains(r.Avoid, s.Seed) || slices.Contains(r.Avoid, s.String())):
		return finding{misfit: tried}
	case wishes.repelled(seed.object.Spec.Taints, corev1.TaintEffectNoSchedule) > 0:
		return finding{misfit: tainted}
	}
	return r.missing(&seed.object.Status, s)
}

// missing names what the workload needs and the spoke does not have.
func (r *Request) missing(spoke *seedbed.SeedStatus, s *site) finding {
	switch {
	case !slices.Contains(spoke.Capabilities.Kinds, r.Kind):
		return finding{misfit: kindNotServed}
	case r.Freeze && !spoke.Capabilities.Freeze:
		return finding{misfit: cannotFreeze}
	case r.Fence && !spoke.Capabilities.Fence:
		return finding{misfit: cannotFence}
	case len(r.Powers) > 0 && !slices.Contains(spoke.Capabilities.TrustedNamespaces, r.Namespace):
		return finding{misfit: untrusting}
	}
	if lack := tenancy.Beyond(r.Tolerations, s.declared.Tolerations); lack != "" {
		return finding{lacks, lack}
	}
	for _, name := range r.Runtimes {
		if !slices.Contains(spoke.Capabilities.Runtimes, name) {
			return finding{lacks, "the sidecar " + name + " of spec.runtimes"}
		}
	}
	if lack := LackedPodField(r.PodFields, spoke); lack != "" && r.Found == nil {
		return finding{lacks, lack}
	}
	if spoke.Nodes == nil {
		return r.unmatched(s)
	}
	for _, name := range r.RuntimeClasses {
		_, exists := spoke.Nodes.RuntimeClasses[name]
		if !exists || (s.measured() && !slices.ContainsFunc(s.groups, func(g *seedbed.NodeGroup) bool { return slices.Contains(g.RuntimeClasses, name) })) {
			return finding{lacks, "RuntimeClass " + name}
		}
	}
	for _, name := range r.StorageClasses {
		switch {
		case name == workload.DefaultStorageClass && !spoke.Nodes.DefaultStorage:
			return finding{lacks, "a default StorageClass"}
		case name != workload.DefaultStorageClass && !slices.Contains(spoke.Nodes.StorageClasses, name):
			return finding{lacks, "StorageClass " + name}
		}
	}
	return r.unmatched(s)
}

// LackedPodField names the first of those Pod fields that a spoke would drop, or nothing.
func LackedPodField(used []string, spoke *seedbed.SeedStatus) string {
	has := spoke.Capabilities.PodFields
	if len(used) > 0 && len(has) == 0 {
		has = podfields.OfVersion(spoke.Versions.Cluster)
	}
	for _, name := range used {
		if !slices.Contains(has, name) {
			return "the Pod field " + name
		}
	}
	return ""
}

// Lacks names what a workload needs and its own datacenter does not have, or nothing.
func Lacks(r *Request, seed *seedbed.Seed, datacenter string) string {
	own := newSite(seed, datacenter, seed.Spec.EffectiveDatacenters()[datacenter])
	return r.missing(&seed.Status, &own).what
}

// cramps says why a site could not hold the workload even with none of the fleet's work there.
func (s *site) cramps(want *size) finding {
	if limit := s.declared.MaxWorkloads; limit != nil && *limit == 0 && slices.ContainsFunc(want.more, func(p portion) bool { return p.name == resources.Workloads }) {
		return finding{misfit: shut}
	}
	if s.total == nil {
		return finding{misfit: fits}
	}
	if s.measured() && len(s.groups) == 0 {
		return finding{misfit: noNodes}
	}
	for _, p := range want.whole {
		switch total := s.total[p.name]; {
		case total == 0:
			return finding{lacks, string(p.name)}
		case total < p.amount:
			return finding{tooSmall, string(p.name)}
		}
	}
	if s.measured() && !s.hasNodes(want.pods, false) {
		return finding{misfit: nodesTooSmall}
	}
	return finding{misfit: fits}
}

// crowds says why a site has no room for the workload now, with held kept for others.
func (s *site) crowds(want *size, held seedbed.Amounts) finding {
	found := finding{misfit: fits}
	for _, p := range want.more {
		switch free := s.left(p.name); {
		case free < p.amount && p.name == resources.Workloads:
			return finding{misfit: atMax}
		case free < p.amount:
			return finding{short, string(p.name)}
		case held != nil && free-held[p.name] < p.amount:
			found.misfit = reserved
		}
	}
	if want.newPods && s.measured() && !s.hasNodes(want.pods, true) {
		return finding{misfit: nodesFull}
	}
	return found
}

// left returns what is free of one resource.
func (s *site) left(name corev1.ResourceName) int64 {
	switch {
	case name == resources.Workloads && s.declared.MaxWorkloads != nil:
		return int64(*s.declared.MaxWorkloads) - s.workloads
	case name == resources.Workloads, s.total == nil:
		return resources.Limit
	}
	return s.free[name]
}

// hasNodes reports whether each Pod, taken alone, has a node: now, or once the fleet's work has ended.
func (s *site) hasNodes(pods [][]portion, now bool) bool {
	for _, pod := range pods {
		holds := func(node seedbed.Amounts) bool { return fitsNode(pod, node) }
		if !slices.ContainsFunc(s.groups, func(group *seedbed.NodeGroup) bool {
			if now {
				return slices.ContainsFunc(group.LargestFree, holds)
			}
			return slices.ContainsFunc(group.Largest, holds)
		}) {
			return false
		}
	}
	return true
}
