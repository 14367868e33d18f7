package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/capacity"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Seed is a Seed object together with its usage, precomputed so that decisions are fast.
type Seed struct {
	object *seedbed.Seed
	// statusCurrent is false while the status may predate this hub process, or the last edit of the Seed.
	statusCurrent bool
	// state is the reason why the Seed accepts no new workloads, or fits if it accepts them.
	state       filterCode
	datacenters []datacenterInfo
	used        map[string]seedbed.Amounts
	workloads   int64
}

// datacenterInfo is a declared datacenter together with its capacity and usage.
type datacenterInfo struct {
	Slot
	declared seedbed.Datacenter
	labels   labels.Set
	// namespaces selects the namespaces that may use the datacenter. It is nil if all may.
	namespaces labels.Selector
	// declarationErr is set if a selector in the declaration is malformed.
	declarationErr error
	tieBreaker     uint64
	groups         []*seedbed.NodeGroup
	nodes          int64
	// total is the capacity with none of the fleet's workloads placed, or nil if the capacity is unknown. free is the part of
	// total that can still be allocated.
	total, free seedbed.Amounts
	workloads   int64
}

// NewSeed precomputes a Seed. used holds what is allocated in each datacenter. Neither object nor used is modified.
func NewSeed(object *seedbed.Seed, connected bool, used map[string]seedbed.Amounts) *Seed {
	s := &Seed{
		object: object, state: stateOf(object),
		statusCurrent: connected && object.Status.ObservedGeneration == object.Generation,
	}
	datacenters := object.Spec.EffectiveDatacenters()
	for _, name := range slices.Sorted(maps.Keys(datacenters)) {
		s.datacenters = append(s.datacenters, newDatacenterInfo(object, name, datacenters[name]))
	}
	s.SetUsage(used)
	return s
}

// SeedFromStatus returns a Seed with the usage that its status shows, for callers that run outside the hub.
func SeedFromStatus(object *seedbed.Seed) *Seed {
	used := map[string]seedbed.Amounts{}
	for name, status := range object.Status.Datacenters {
		used[name] = resources.Sum(resources.Of(status.Used), seedbed.Amounts{resources.Workloads: status.Unfinished})
	}
	s := NewSeed(object, true, used)
	s.statusCurrent = true
	return s
}

// Equivalent reports whether two versions of a Seed lead to the same decisions, given the same usage.
func (s *Seed) Equivalent(other *Seed) bool {
	a, b := s.object, other.object
	return s.state == other.state && s.statusCurrent == other.statusCurrent && a.UID == b.UID && maps.Equal(a.Labels, b.Labels) && reflect.DeepEqual(a.Spec, b.Spec) &&
		a.Status.Versions == b.Status.Versions && reflect.DeepEqual(a.Status.Capabilities, b.Status.Capabilities) && reflect.DeepEqual(a.Status.Nodes, b.Status.Nodes)
}

// Object returns the Seed's API object.
func (s *Seed) Object() *seedbed.Seed { return s.object }

// With returns the Seed as it would be with the allocation added. An allocation on another Seed changes nothing.
func (s *Seed) With(allocation Allocation) *Seed {
	return s.withUsage(allocation.Slot, resources.Sum(s.used[allocation.Datacenter], allocation.Capacity()))
}

// Without returns the Seed as it would be with the allocation removed. An allocation on another Seed changes nothing.
func (s *Seed) Without(allocation Allocation) *Seed {
	return s.withUsage(allocation.Slot, resources.Excess(s.used[allocation.Datacenter], allocation.Capacity()))
}

func (s *Seed) withUsage(slot Slot, amounts seedbed.Amounts) *Seed {
	if slot.Seed != s.object.Name {
		return s
	}
	next, used := *s, map[string]seedbed.Amounts{}
	maps.Copy(used, s.used)
	next.datacenters, used[slot.Datacenter] = slices.Clone(s.datacenters), amounts
	next.SetUsage(used)
	return &next
}

// SetUsage replaces what is allocated in each datacenter, and recomputes the free capacity.
func (s *Seed) SetUsage(used map[string]seedbed.Amounts) {
	s.used, s.workloads = used, 0
	for _, amounts := range used {
		s.workloads += amounts[resources.Workloads]
	}
	for i := range s.datacenters {
		dc := &s.datacenters[i]
		own := used[dc.Datacenter]
		dc.workloads, dc.free = own[resources.Workloads], resources.Excess(dc.total, own)
		if alone := len(used) == 0 || (len(used) == 1 && own != nil); !alone && dc.capacityFromNodes() {
			for name := range dc.free {
				dc.free[name] = s.headroom(dc.Datacenter, name)
			}
		}
	}
}

// headroom returns how much of a resource is free in a datacenter that may share nodes with other datacenters. It accounts both
// for the nodes that their Pods are on, and for the nodes that their unscheduled Pods may go to.
func (s *Seed) headroom(datacenter string, resource corev1.ResourceName) int64 {
	used := map[string]int64{}
	// unscheduled is what the hub has allocated and the spoke has not put on a node yet.
	var unscheduled, freeOnNodes int64
	// The Pods of a datacenter that is no longer declared may be on any node.
	var undeclared []string
	for name, amounts := range s.used {
		unscheduled += amounts[resource]
		used[name] = amounts[resource]
		if s.datacenter(name) == nil {
			undeclared = append(undeclared, name)
		}
	}
	var groups []capacity.Group
	for _, group := range s.object.Status.Nodes.Groups {
		groupCapacity := max(0, group.Allocatable[resource]-group.Others[resource])
		groups = append(groups, capacity.Group{Datacenters: slices.Concat(group.Datacenters, undeclared), Capacity: groupCapacity})
		unscheduled -= group.Ours[resource]
		if slices.Contains(group.Datacenters, datacenter) {
			freeOnNodes += max(0, groupCapacity-group.Ours[resource])
		}
	}
	return max(0, min(capacity.Headroom(groups, used, datacenter), freeOnNodes-min(used[datacenter], max(0, unscheduled))))
}

func (s *Seed) datacenter(datacenter string) *datacenterInfo {
	for i := range s.datacenters {
		if s.datacenters[i].Datacenter == datacenter {
			return &s.datacenters[i]
		}
	}
	return nil
}

// Schedulable reports whether a Seed's state allows new workloads to be placed on it.
func Schedulable(seed *seedbed.Seed) bool { return stateOf(seed) == fits }

func stateOf(seed *seedbed.Seed) filterCode {
	switch {
	case seed.DeletionTimestamp != nil:
		return terminating
	case seedstatus.Paused(seed):
		return paused
	case seed.Spec.Unschedulable:
		return cordoned
	case seed.Status.Conditions[seedbed.SeedReachable].Status == metav1.ConditionFalse:
		return unreachable
	case !seedstatus.Healthy(seed):
		return unhealthy
	}
	return fits
}

// LabelsOf returns the labels of a datacenter that seed selectors are matched against.
func LabelsOf(seed *seedbed.Seed, datacenter string) labels.Set {
	declared := seed.Spec.EffectiveDatacenters()[datacenter]
	all := labels.Merge(seed.Labels, declared.Labels)
	all[seedbed.SeedLabel], all[seedbed.DatacenterLabel], all[seedbed.TransportLabel] = seed.Name, datacenter, "direct"
	if seed.Spec.Connection.ManagedCluster != nil {
		all[seedbed.TransportLabel] = "ocm"
	} else if seed.Spec.Connection.Tunnel {
		all[seedbed.TransportLabel] = "tunnel"
	}
	if seed.Spec.Country != "" {
		all[seedbed.CountryLabel] = seed.Spec.Country
	}
	if declared.Provider != "" {
		all[seedbed.ProviderLabel] = declared.Provider
	}
	return all
}

func newDatacenterInfo(seed *seedbed.Seed, name string, declared seedbed.Datacenter) datacenterInfo {
	dc := datacenterInfo{Slot: Slot{Seed: seed.Name, Datacenter: name}, declared: declared, labels: LabelsOf(seed, name)}
	dc.tieBreaker, dc.nodes = hash(dc.String()), NodeCount(seed, name)
	dc.namespaces, dc.declarationErr = checkDeclaration(declared)

	if report := seed.Status.Nodes; report != nil {
		dc.total = seedbed.Amounts{}
		for i := range report.Groups {
			if group := &report.Groups[i]; slices.Contains(group.Datacenters, name) {
				dc.groups = append(dc.groups, group)
				resources.Add(dc.total, resources.Excess(group.Allocatable, group.Others), 1)
			}
		}
	}
	if len(declared.Capacity) > 0 {
		dc.total = seedbed.Amounts{
			corev1.ResourceCPU: resources.Limit, corev1.ResourceMemory: resources.Limit, corev1.ResourceEphemeralStorage: resources.Limit, corev1.ResourcePods: resources.Limit,
		}
		maps.Copy(dc.total, resources.Of(declared.Capacity))
	}
	return dc
}

// NodeCount counts the nodes of a datacenter that accept new Pods.
func NodeCount(seed *seedbed.Seed, datacenter string) (nodes int64) {
	for _, group := range ptr.Deref(seed.Status.Nodes, seedbed.NodeReport{}).Groups {
		if slices.Contains(group.Datacenters, datacenter) {
			nodes += int64(group.Nodes)
		}
	}
	return nodes
}

// AllowsNamespace reports whether a namespace with the given labels may use a datacenter.
func AllowsNamespace(declared seedbed.Datacenter, namespace labels.Set) bool {
	selector, err := checkDeclaration(declared)
	return declared.NamespaceSelector == nil || (err == nil && selector.Matches(namespace))
}

func checkDeclaration(declared seedbed.Datacenter) (namespaces labels.Selector, err error) {
	if errs := metavalidation.ValidateLabels(declared.NodeSelector, field.NewPath("nodeSelector")); len(errs) > 0 {
		slices.SortFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
		return nil, errs[0]
	}
	if declared.NamespaceSelector == nil {
		return nil, nil
	}
	if namespaces, err = metav1.LabelSelectorAsSelector(declared.NamespaceSelector); err != nil {
		return nil, fmt.Errorf("namespaceSelector: %w", err)
	}
	return namespaces, nil
}

// capacityFromNodes reports whether the capacity comes from the seedlet's node report, rather than being declared or unknown.
func (dc *datacenterInfo) capacityFromNodes() bool {
	return dc.total != nil && len(dc.declared.Capacity) == 0
}

func (dc *datacenterInfo) sharesNodesWith(datacenter string) bool {
	return dc.Datacenter == datacenter ||
		slices.ContainsFunc(dc.groups, func(group *seedbed.NodeGroup) bool { return slices.Contains(group.Datacenters, datacenter) })
}

// Usage returns the capacity and usage of the Seed and of each of its datacenters, for the Seed's status.
func (s *Seed) Usage() (seedbed.Usage, map[string]seedbed.DatacenterStatus) {
	datacenters := map[string]seedbed.DatacenterStatus{}
	total, others, used := seedbed.Amounts{}, seedbed.Amounts{}, seedbed.Amounts{}
	for name, amounts := range s.used {
		resources.Add(used, amounts, 1)
		datacenters[name] = seedbed.DatacenterStatus{
			Unfinished: amounts[resources.Workloads], Usage: seedbed.Usage{Used: resources.List(amounts)},
			Message: "This datacenter is no longer declared. Its workloads stay, but cannot resume or grow until an admin declares it again",
		}
	}
	// A declared capacity replaces the capacity of the datacenter's nodes, so those nodes must not be counted again.
	counted := sets.New[*seedbed.NodeGroup]()
	for i := range s.datacenters {
		dc := &s.datacenters[i]
		datacenters[dc.Datacenter] = dc.status(s.used[dc.Datacenter])
		if len(dc.declared.Capacity) > 0 {
			resources.Add(total, resources.Of(dc.declared.Capacity), 1)
			counted.Insert(dc.groups...)
		}
	}
	for i := range s.datacenters {
		for _, group := range s.datacenters[i].groups {
			if !counted.Has(group) {
				counted.Insert(group)
				resources.Add(total, group.Allocatable, 1)
				resources.Add(others, group.Others, 1)
			}
		}
	}
	return usage(total, others, used, resources.Excess(total, resources.Sum(others, used))), datacenters
}

func (dc *datacenterInfo) status(used seedbed.Amounts) seedbed.DatacenterStatus {
	total, others := resources.Of(dc.declared.Capacity), seedbed.Amounts{}
	if dc.capacityFromNodes() {
		for _, group := range dc.groups {
			resources.Add(total, group.Allocatable, 1)
			resources.Add(others, group.Others, 1)
		}
	}
	status := seedbed.DatacenterStatus{Unfinished: dc.workloads, Usage: usage(total, others, used, dc.free)}
	switch {
	case dc.declarationErr != nil:
		status.Message = text.Message("No workloads are placed in this datacenter until its declaration is fixed: " + dc.declarationErr.Error())
	case dc.capacityFromNodes() && len(dc.groups) == 0:
		status.Message = "No ready node matches this datacenter's nodeSelector and tolerations. If its nodes scale from zero, declare its capacity"
	}
	return status
}

func usage(total, others, used, free seedbed.Amounts) seedbed.Usage {
	shown := seedbed.Amounts{}
	for name := range total {
		shown[name] = free[name]
	}
	return seedbed.Usage{Capacity: resources.List(total), Others: resources.List(others), Used: resources.List(used), Free: resources.List(shown)}
}
