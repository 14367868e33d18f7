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

// filterResult is the outcome of filtering one datacenter. detail names the resource or feature that is missing, if any.
type filterResult struct {
	filterCode
	detail string
}

// filterConstraints runs the filters that do not depend on capacity.
func (r *Request) filterConstraints(seed *Seed, dc *datacenterInfo) filterResult {
	placement := &r.Placement
	switch {
	case r.Current == nil && placement.selector != nil && !placement.selector.Matches(dc.labels):
		return filterResult{filterCode: selectorMismatch}
	case r.Current == nil && placement.required != nil && !placement.required.Matches(dc.labels):
		return filterResult{filterCode: policyMismatch}
	case r.Current == nil && placement.Policy.OCMPlacement != "" && !placement.inOCMPlacement(seed.object):
		return filterResult{filterCode: notInOCMPlacement}
	case dc.declarationErr != nil:
		return filterResult{filterCode: malformedSelector}
	case dc.namespaces != nil && !dc.namespaces.Matches(r.NamespaceLabels):
		return filterResult{filterCode: namespaceNotAllowed}
	case r.Current != nil: // Cordons, taints and placement constraints apply only to new placements.
		return filterResult{filterCode: fits}
	case seed.state != fits && r.AdoptSlot == nil:
		return filterResult{filterCode: seed.state}
	case len(r.Avoid) > 0 && (slices.Contains(r.Avoid, dc.Seed) || slices.Contains(r.Avoid, dc.String())):
		return filterResult{filterCode: alreadyTried}
	case placement.countUntolerated(seed.object.Spec.Taints, corev1.TaintEffectNoSchedule) > 0:
		return filterResult{filterCode: untoleratedTaint}
	}
	return r.filterCapabilities(&seed.object.Status, dc)
}

// filterCapabilities checks that the spoke has every feature and class that the workload needs.
func (r *Request) filterCapabilities(spoke *seedbed.SeedStatus, dc *datacenterInfo) filterResult {
	switch {
	case !slices.Contains(spoke.Capabilities.Kinds, r.Kind):
		return filterResult{filterCode: kindNotSupported}
	case r.Freeze && !spoke.Capabilities.Freeze:
		return filterResult{filterCode: cannotFreeze}
	case r.Sleep && !spoke.Capabilities.Sleep:
		return filterResult{filterCode: cannotSleep}
	case r.NetworkRule && !spoke.Capabilities.SupportsNetworkRules():
		return filterResult{filterCode: cannotEnforceRules}
	case r.Fence && !spoke.Capabilities.Fence:
		return filterResult{filterCode: cannotFence}
	case len(r.PrivilegedKinds) > 0 && !slices.Contains(spoke.Capabilities.TrustedNamespaces, r.Namespace):
		return filterResult{filterCode: namespaceNotTrusted}
	}
	if missing := tenancy.MissingToleration(r.Tolerations, dc.declared.Tolerations); missing != "" {
		return filterResult{missingRequirement, missing}
	}
	for _, name := range r.Runtimes {
		if !slices.Contains(spoke.Capabilities.Runtimes, name) {
			return filterResult{missingRequirement, "the sidecar " + name + " of spec.runtimes"}
		}
	}
	if missing := MissingPodField(r.PodFields, spoke); missing != "" && r.AdoptSlot == nil {
		return filterResult{missingRequirement, missing}
	}
	if spoke.Nodes == nil {
		return r.filterNodeConstraints(dc)
	}
	for _, name := range r.RuntimeClasses {
		_, exists := spoke.Nodes.RuntimeClasses[name]
		if !exists || (dc.capacityFromNodes() && !slices.ContainsFunc(dc.groups, func(g *seedbed.NodeGroup) bool { return slices.Contains(g.RuntimeClasses, name) })) {
			return filterResult{missingRequirement, "RuntimeClass " + name}
		}
	}
	if missing := MissingFencing(&r.Demand, spoke); missing != "" {
		return filterResult{missingRequirement, missing}
	}
	for _, name := range r.StorageClasses {
		switch {
		case name == workload.DefaultStorageClass && !spoke.Nodes.DefaultStorage:
			return filterResult{missingRequirement, "a default StorageClass"}
		case name != workload.DefaultStorageClass && !slices.Contains(spoke.Nodes.StorageClasses, name):
			return filterResult{missingRequirement, "StorageClass " + name}
		}
	}
	return r.filterNodeConstraints(dc)
}

// MissingPodField describes the first of the used Pod fields that the spoke would drop. It returns "" if there is none.
func MissingPodField(used []string, spoke *seedbed.SeedStatus) string {
	supported := spoke.Capabilities.PodFields
	if len(used) > 0 && len(supported) == 0 {
		supported = podfields.OfVersion(spoke.Versions.Cluster)
	}
	for _, name := range used {
		if !slices.Contains(supported, name) {
			return "the Pod field " + name
		}
	}
	return ""
}

// MissingFencing describes a RuntimeClass under which the spoke cannot fence the workload. It returns "" if there is none.
func MissingFencing(demand *workload.Demand, spoke *seedbed.SeedStatus) string {
	for _, name := range demand.RuntimeClasses {
		if demand.Fence && spoke.Nodes != nil && slices.Contains(spoke.Nodes.GVisorClasses, name) {
			return "the failover mode Fenced under gVisor (RuntimeClass " + name + "), where the warden cannot rely on the node's clock"
		}
	}
	return ""
}

// MissingRequirement describes something that a placed workload needs and its datacenter does not have. It returns "" if it can name nothing.
func MissingRequirement(r *Request, seed *seedbed.Seed, datacenter string) string {
	dc := newDatacenterInfo(seed, datacenter, seed.Spec.EffectiveDatacenters()[datacenter])
	return r.filterCapabilities(&seed.Status, &dc).detail
}

// filterCapacity checks that the datacenter could hold the workload if none of the fleet's other workloads were there.
func (dc *datacenterInfo) filterCapacity(want *resourceRequest) filterResult {
	if limit := dc.declared.MaxWorkloads; limit != nil && *limit == 0 && slices.ContainsFunc(want.additional, func(p resourceAmount) bool { return p.name == resources.Workloads }) {
		return filterResult{filterCode: maxWorkloadsZero}
	}
	if dc.total == nil {
		return filterResult{filterCode: fits}
	}
	if dc.capacityFromNodes() && len(dc.groups) == 0 {
		return filterResult{filterCode: noReadyNodes}
	}
	for _, p := range want.total {
		switch total := dc.total[p.name]; {
		case total == 0:
			return filterResult{missingRequirement, string(p.name)}
		case total < p.amount:
			return filterResult{insufficientTotal, string(p.name)}
		}
	}
	if dc.capacityFromNodes() && !dc.hasNodes(want.pods, false) {
		return filterResult{filterCode: nodesTooSmall}
	}
	return filterResult{filterCode: fits}
}

// filterFreeCapacity checks that the datacenter can hold the workload now, without using what is reserved for other workloads.
func (dc *datacenterInfo) filterFreeCapacity(want *resourceRequest, reservedCapacity seedbed.Amounts) filterResult {
	result := filterResult{filterCode: fits}
	for _, p := range want.additional {
		switch free := dc.available(p.name); {
		case free < p.amount && p.name == resources.Workloads:
			return filterResult{filterCode: maxWorkloadsReached}
		case free < p.amount:
			return filterResult{insufficientFree, string(p.name)}
		case reservedCapacity != nil && free-reservedCapacity[p.name] < p.amount:
			result.filterCode = reservedForOthers
		}
	}
	if want.newPods && dc.capacityFromNodes() && !dc.hasNodes(want.pods, true) {
		return filterResult{filterCode: nodesFull}
	}
	return result
}

// available returns the free amount of one resource.
func (dc *datacenterInfo) available(name corev1.ResourceName) int64 {
	switch {
	case name == resources.Workloads && dc.declared.MaxWorkloads != nil:
		return int64(*dc.declared.MaxWorkloads) - dc.workloads
	case name == resources.Workloads, dc.total == nil:
		return resources.Limit
	}
	return dc.free[name]
}

// hasNodes reports whether each Pod, considered alone, fits on a node. If now is true, the Pod must fit in what is free on the
// node now. Otherwise it need only fit once the fleet's workloads have finished.
func (dc *datacenterInfo) hasNodes(pods [][]resourceAmount, now bool) bool {
	for _, pod := range pods {
		bigEnough := func(node seedbed.Amounts) bool { return fitsNode(pod, node) }
		if !slices.ContainsFunc(dc.groups, func(group *seedbed.NodeGroup) bool {
			if now {
				return slices.ContainsFunc(group.LargestFree, bigEnough)
			}
			return slices.ContainsFunc(group.Largest, bigEnough)
		}) {
			return false
		}
	}
	return true
}
