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
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/capacity"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// Seed is a Seed with its use, laid out for quick decisions.
type Seed struct {
	name   string
	object *seedbed.Seed
	// current is false while its status may be from before this hub process, or its last edit.
	current bool
	// state is what keeps all new work away, or fits.
	state     misfit
	sites     []site
	used      map[string]seedbed.Amounts
	workloads int64
}

// site is a declared datacenter.
type site struct {
	Slot
	declared seedbed.Datacenter
	labels   labels.Set
	// namespaces is nil if all may use it.
	namespaces labels.Selector
	// problem is what is wrong with its declaration.
	problem error
	lot     uint64
	groups  []*seedbed.NodeGroup
	nodes   int64
	// total is its room with none of the fleet's work there. It is nil if nothing is known of that.
	total, free seedbed.Amounts
	workloads   int64
}

// NewSeed takes a Seed, and what is placed in each of its datacenters. It changes neither.
func NewSeed(object *seedbed.Seed, connected bool, used map[string]seedbed.Amounts) *Seed {
	s := &Seed{
		name: object.Name, object: object, state: stateOf(object),
		current: connected && object.Status.ObservedGeneration == object.Generation,
	}
	datacenters := object.Spec.EffectiveDatacenters()
	for _, name := range slices.Sorted(maps.Keys(datacenters)) {
		s.sites = append(s.sites, newSite(object, name, datacenters[name]))
	}
	s.SetUse(used)
	return s
}

// AsReported returns a Seed with the use that its status shows.
func AsReported(object *seedbed.Seed) *Seed {
	used := map[string]seedbed.Amounts{}
	for name, status := range object.Status.Datacenters {
		used[name] = resources.Sum(resources.Of(status.Used), seedbed.Amounts{resources.Workloads: status.Unfinished})
	}
	s := NewSeed(object, true, used)
	s.current = true
	return s
}

// Alike reports whether two versions of a Seed, with the same use, give the same decisions.
func (s *Seed) Alike(other *Seed) bool {
	a, b := s.object, other.object
	return s.state == other.state && s.current == other.current && a.UID == b.UID && maps.Equal(a.Labels, b.Labels) && reflect.DeepEqual(a.Spec, b.Spec) &&
		a.Status.Versions == b.Status.Versions && reflect.DeepEqual(a.Status.Capabilities, b.Status.Capabilities) && reflect.DeepEqual(a.Status.Nodes, b.Status.Nodes)
}

// Object returns the Seed itself.
func (s *Seed) Object() *seedbed.Seed { return s.object }

// With returns the Seed as it would be with that stay, if that is on it.
func (s *Seed) With(stay Allocation) *Seed {
	return s.changed(stay.Slot, resources.Sum(s.used[stay.Datacenter], stay.Room()))
}

// Without returns it as it would be without.
func (s *Seed) Without(stay Allocation) *Seed {
	return s.changed(stay.Slot, resources.Excess(s.used[stay.Datacenter], stay.Room()))
}

func (s *Seed) changed(slot Slot, use seedbed.Amounts) *Seed {
	if slot.Seed != s.name {
		return s
	}
	next, used := *s, map[string]seedbed.Amounts{}
	maps.Copy(used, s.used)
	next.sites, used[slot.Datacenter] = slices.Clone(s.sites), use
	next.SetUse(used)
	return &next
}

// SetUse replaces what is placed in each datacenter.
func (s *Seed) SetUse(used map[string]seedbed.Amounts) {
	s.used, s.workloads = used, 0
	for _, use := range used {
		s.workloads += use[resources.Workloads]
	}
	for i := range s.sites {
		site := &s.sites[i]
		own := used[site.Datacenter]
		site.workloads, site.free = own[resources.Workloads], resources.Excess(site.total, own)
		if alone := len(used) == 0 || (len(used) == 1 && own != nil); !alone && site.measured() {
			for name := range site.free {
				site.free[name] = s.headroom(site.Datacenter, name)
			}
		}
	}
}

// headroom allows for what other datacenters use of the same nodes: where their Pods are, and where those that are still to come may go.
func (s *Seed) headroom(datacenter string, resource corev1.ResourceName) int64 {
	used := map[string]int64{}
	var coming, left int64
	var undeclared []string // their Pods may be on any node
	for name, use := range s.used {
		coming += use[resource]
		if used[name] = use[resource]; s.site(name) == nil {
			undeclared = append(undeclared, name)
		}
	}
	var pools []capacity.Pool
	for _, group := range s.object.Status.Nodes.Groups {
		room := max(0, group.Allocatable[resource]-group.Others[resource])
		pools, coming = append(pools, capacity.Pool{Datacenters: slices.Concat(group.Datacenters, undeclared), Room: room}), coming-group.Ours[resource]
		if slices.Contains(group.Datacenters, datacenter) {
			left += max(0, room-group.Ours[resource])
		}
	}
	return max(0, min(capacity.Headroom(pools, used, datacenter), left-min(used[datacenter], max(0, coming))))
}

func (s *Seed) site(datacenter string) *site {
	for i := range s.sites {
		if s.sites[i].Datacenter == datacenter {
			return &s.sites[i]
		}
	}
	return nil
}

// TakesWork reports whether a Seed is in a state to be given any.
func TakesWork(seed *seedbed.Seed) bool { return stateOf(seed) == fits }

func stateOf(seed *seedbed.Seed) misfit {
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

// LabelsOf returns what a seed selector is matched against.
func LabelsOf(seed *seedbed.Seed, datacenter string) labels.Set {
	declared := seed.Spec.EffectiveDatacenters()[datacenter]
	all := labels.Merge(seed.Labels, declared.Labels)
	all[seedbed.SeedLabel], all[seedbed.DatacenterLabel], all[seedbed.TransportLabel] = seed.Name, datacenter, "direct"
	if seed.Spec.Connection.ManagedCluster != nil {
		all[seedbed.TransportLabel] = "ocm"
	}
	if seed.Spec.Country != "" {
		all[seedbed.CountryLabel] = seed.Spec.Country
	}
	if declared.Provider != "" {
		all[seedbed.ProviderLabel] = declared.Provider
	}
	return all
}

func newSite(seed *seedbed.Seed, name string, declared seedbed.Datacenter) site {
	s := site{Slot: Slot{Seed: seed.Name, Datacenter: name}, declared: declared, labels: LabelsOf(seed, name)}
	s.lot, s.nodes = hash(s.String()), NodesOf(seed, name)
	s.namespaces, s.problem = checkDeclaration(declared)

	if report := seed.Status.Nodes; report != nil {
		s.total = seedbed.Amounts{}
		for i := range report.Groups {
			if group := &report.Groups[i]; slices.Contains(group.Datacenters, name) {
				s.groups = append(s.groups, group)
				resources.Add(s.total, resources.Excess(group.Allocatable, group.Others), 1)
			}
		}
	}
	if len(declared.Capacity) > 0 {
		s.total = seedbed.Amounts{
			corev1.ResourceCPU: resources.Limit, corev1.ResourceMemory: resources.Limit, corev1.ResourceEphemeralStorage: resources.Limit, corev1.ResourcePods: resources.Limit,
		}
		maps.Copy(s.total, resources.Of(declared.Capacity))
	}
	return s
}

// NodesOf counts the nodes of a datacenter that take new Pods.
func NodesOf(seed *seedbed.Seed, datacenter string) (nodes int64) {
	for _, group := range ptr.Deref(seed.Status.Nodes, seedbed.NodeReport{}).Groups {
		if slices.Contains(group.Datacenters, datacenter) {
			nodes += int64(group.Nodes)
		}
	}
	return nodes
}

// Open reports whether a namespace with those labels may use a datacenter.
func Open(declared seedbed.Datacenter, namespace labels.Set) bool {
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

// measured reports whether the site's room is that of real nodes.
func (s *site) measured() bool { return s.total != nil && len(s.declared.Capacity) == 0 }

func (s *site) sharesNodesWith(datacenter string) bool {
	return s.Datacenter == datacenter ||
		slices.ContainsFunc(s.groups, func(group *seedbed.NodeGroup) bool { return slices.Contains(group.Datacenters, datacenter) })
}
