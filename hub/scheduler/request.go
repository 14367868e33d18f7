package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Request is what a workload asks of the scheduler. Requests with the same JSON encoding get the same decision, apart from how
// ties are broken.
type Request struct {
	// Key identifies the workload. It is used only to break ties.
	Key             string `json:"-"`
	Kind            string
	Namespace       string
	NamespaceLabels labels.Set
	Placement       Constraints
	workload.Demand
	// Storage is the number of bytes that the workload's PVCs will count against its quota.
	Storage int64
	// StartFailures counts, for each Seed, the workloads with the same namespace and images that recently failed to start there.
	StartFailures map[string]int
	// Running means that a move would stop the workload, so the new datacenter must be known to have matching nodes.
	Running bool

	// Pool names the SandboxSet, if the workload is an unclaimed member of one.
	Pool string
	// Paused means that the workload is paused. It needs no free capacity now, only a datacenter where it could run later.
	Paused bool
	// Current is the existing allocation of a placed workload that needs more resources in the same datacenter.
	Current *Allocation
	// Avoid and HeldQuota are set for a workload that is moving. Avoid lists the Seeds or slots ("seed/datacenter") to exclude.
	// HeldQuota is the quota that the workload already holds.
	Avoid     []string
	HeldQuota seedbed.Amounts
	// AdoptSlot is set when a restored workload is adopted, and is the slot in which its copy already runs. Constraints are checked.
	// Capacity is not.
	AdoptSlot *Slot
}

// Allocation is the capacity and quota that a placed workload holds.
type Allocation struct {
	Slot
	Demand, Overhead seedbed.Amounts
	// Storage is the size of the workload's PVCs in bytes. It counts against quotas, but not against capacity.
	Storage int64
}

// AllocationOf returns the allocation that a binding records.
func AllocationOf(b binding.Binding) *Allocation {
	return &Allocation{Slot: Slot{Seed: b.Seed, Datacenter: b.Datacenter}, Demand: b.Demand, Overhead: b.Overhead, Storage: resources.OfStorage(b.Storage)}
}

// Capacity returns what the allocation takes from its datacenter.
func (a Allocation) Capacity() seedbed.Amounts {
	if len(a.Demand) == 0 {
		return seedbed.Amounts{resources.Workloads: 1}
	}
	return resources.Sum(a.Demand, a.Overhead, seedbed.Amounts{resources.Workloads: 1})
}

// Quota returns what the allocation counts against its namespace's quotas.
func (a Allocation) Quota() seedbed.Amounts {
	return resources.Sum(a.Demand, seedbed.Amounts{resources.Workloads: 1, corev1.ResourceRequestsStorage: a.Storage})
}

// Slot is one datacenter of one Seed.
type Slot struct {
	Seed       string
	Datacenter string
}

func (s Slot) String() string { return s.Seed + "/" + s.Datacenter }

// DemandToHold returns the demand that the workload must hold from now on. It is never less than the demand that it already holds.
func (r *Request) DemandToHold() seedbed.Amounts {
	var held seedbed.Amounts
	if r.Current != nil {
		held = r.Current.Demand
	}
	if r.Paused {
		return held
	}
	return resources.Max(held, r.Total())
}

// forDatacenter returns the request with the datacenter's node count, which sets the demand of a workload with a Pod per node.
func (r *Request) forDatacenter(dc *datacenterInfo) *Request {
	sized := *r
	sized.Nodes = dc.nodes
	return &sized
}

// resourceAmount is one entry of an Amounts. Iterating over a slice of these is much faster than iterating over the map.
type resourceAmount struct {
	name   corev1.ResourceName
	amount int64
}

func sortedAmounts(a seedbed.Amounts) (sorted []resourceAmount) {
	for _, name := range resources.Names(a) {
		sorted = append(sorted, resourceAmount{name, a[name]})
	}
	return sorted
}

// resourceRequest is the resources that a request needs on one Seed, including the overhead that the Seed adds.
type resourceRequest struct {
	overhead seedbed.Amounts
	// total is everything that the workload takes while it runs. additional is what it needs now beyond what it already holds.
	total, additional []resourceAmount
	pods              [][]resourceAmount
	// newPods means that the workload's Pods still have to be scheduled to nodes.
	newPods bool
}

func (r *Request) resourceRequest(overhead seedbed.Amounts) *resourceRequest {
	var held seedbed.Amounts
	running := r.Current != nil && len(r.Current.Demand) > 0
	if r.Current != nil {
		held = r.Current.Capacity()
	}
	if running {
		overhead = r.Current.Overhead // The sidecars of a running Pod do not change.
	}
	want := &resourceRequest{
		overhead: overhead, newPods: !r.Paused && !running,
		total:      sortedAmounts(resources.Sum(r.Total(), overhead)),
		additional: sortedAmounts(resources.Excess(Allocation{Demand: r.DemandToHold(), Overhead: overhead}.Capacity(), held)),
	}
	for _, pod := range r.Pods {
		if len(r.Pods) == 1 {
			pod = resources.Sum(pod, overhead)
		}
		want.pods = append(want.pods, sortedAmounts(pod))
	}
	return want
}

// overheadOn returns the resources that a spoke's sidecars and RuntimeClasses add to the workload's Pods, or nil.
func (r *Request) overheadOn(report *seedbed.NodeReport) (overhead seedbed.Amounts) {
	add := func(table map[string]seedbed.Amounts, names []string) {
		for _, name := range names {
			if added := table[name]; len(added) > 0 && overhead == nil {
				overhead = added
			} else if len(added) > 0 {
				overhead = resources.Sum(overhead, added)
			}
		}
	}
	if report != nil {
		add(report.Sidecars, r.Runtimes)
		add(report.RuntimeClasses, r.RuntimeClasses)
	}
	return overhead
}

// Constraints combines a workload's seed selector and its PlacementPolicy. The zero value has no constraints.
type Constraints struct {
	Selector string
	Policy   seedbed.PlacementPolicySpec
	// Decided is the sorted list of clusters that the policy's OCM Placement has selected.
	Decided []string

	selector, required labels.Selector
	preferred          []labels.Selector
}

// WithSelector returns the constraints with a seed selector added.
func (c Constraints) WithSelector(selector string) (_ Constraints, err error) {
	c.Selector = selector
	c.selector, err = labels.Parse(selector)
	return c, err
}

// WithPolicy returns the constraints with a policy added. An error names the malformed field of the policy.
func (c Constraints) WithPolicy(policy seedbed.PlacementPolicySpec) (_ Constraints, err error) {
	c.Policy, c.required, c.preferred = policy, nil, make([]labels.Selector, len(policy.Preferred))
	if policy.Required != nil {
		if c.required, err = metav1.LabelSelectorAsSelector(policy.Required); err != nil {
			return c, fmt.Errorf("spec.required: %w", err)
		}
	}
	for i := range policy.Preferred {
		if c.preferred[i], err = metav1.LabelSelectorAsSelector(&policy.Preferred[i].Selector); err != nil {
			return c, fmt.Errorf("spec.preferred[%d].selector: %w", i, err)
		}
	}
	return c, nil
}

// preference sums the weights of the policy's preferred selectors that match a datacenter's labels.
func (c *Constraints) preference(datacenterLabels labels.Set) (sum int32) {
	for i, selector := range c.preferred {
		if selector.Matches(datacenterLabels) {
			sum += c.Policy.Preferred[i].Weight
		}
	}
	return sum
}

// countUntolerated counts the taints with the given effect that the policy does not tolerate.
func (c *Constraints) countUntolerated(taints []seedbed.Taint, effect corev1.TaintEffect) (count int) {
	for _, taint := range taints {
		if taint.Effect == effect && !slices.ContainsFunc(c.Policy.Tolerations, func(t seedbed.Toleration) bool {
			toleration := corev1.Toleration{Key: t.Key, Operator: t.Operator, Value: t.Value, Effect: t.Effect}
			return toleration.ToleratesTaint(klog.Background(), &corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}, false)
		}) {
			count++
		}
	}
	return count
}

// inOCMPlacement reports whether the policy's OCM Placement has selected the Seed.
func (c *Constraints) inOCMPlacement(seed *seedbed.Seed) bool {
	name := seed.Name
	if cluster := seed.Spec.Connection.ManagedCluster; cluster != nil {
		name = cluster.Name
	}
	_, decided := slices.BinarySearch(c.Decided, name)
	return decided
}
