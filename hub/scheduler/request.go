package scheduler

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Request is what a workload asks for. Requests that encode alike get the same answer, but for ties.
type Request struct {
	// Key identifies the workload. It only breaks ties.
	Key             string `json:"-"`
	Kind            string
	Namespace       string
	NamespaceLabels labels.Set
	Wishes          Constraints
	workload.Demand
	// Storage is the bytes that its volume claims are to hold of its quota.
	Storage int64
	// Failures counts, by Seed, the workloads like it that have lately failed to start.
	Failures map[string]int
	// Running means that it would be stopped to move, and so must be certain to have nodes at its next place.
	Running bool

	// Pool names the SandboxSet of which it is an unclaimed member.
	Pool string
	// Resting means that it needs no room yet, but a place where it can run later.
	Resting bool
	// Stay is set for a workload that wants more where it is.
	Stay *Allocation
	// Avoid and Held are set for one that moves. They name Seeds, or slots, that are out of the question, and what it has of its quota.
	Avoid []string
	Held  seedbed.Amounts
	// Found is set for one that already runs there, after a restore. It needs leave to, and no room.
	Found *Slot
}

// Allocation is what a workload already holds.
type Allocation struct {
	Slot
	Demand, Overhead seedbed.Amounts
	// Storage is the bytes of its volume claims, which count only against quotas.
	Storage int64
}

// AllocationOf returns what a binding holds.
func AllocationOf(b binding.Binding) *Allocation {
	return &Allocation{Slot: Slot{Seed: b.Seed, Datacenter: b.Datacenter}, Demand: b.Demand, Overhead: b.Overhead, Storage: resources.OfStorage(b.Storage)}
}

// Room returns what it takes of its datacenter.
func (s Allocation) Room() seedbed.Amounts {
	if len(s.Demand) == 0 {
		return seedbed.Amounts{resources.Workloads: 1}
	}
	return resources.Sum(s.Demand, s.Overhead, seedbed.Amounts{resources.Workloads: 1})
}

// Quota returns what it takes of its namespace's quotas.
func (s Allocation) Quota() seedbed.Amounts {
	return resources.Sum(s.Demand, seedbed.Amounts{resources.Workloads: 1, corev1.ResourceRequestsStorage: s.Storage})
}

// Slot is one datacenter of one Seed.
type Slot struct {
	Seed       string
	Datacenter string
}

func (s Slot) String() string { return s.Seed + "/" + s.Datacenter }

// Needed returns the demand that is to be held from now on.
func (r *Request) Needed() seedbed.Amounts {
	var held seedbed.Amounts
	if r.Stay != nil {
		held = r.Stay.Demand
	}
	if r.Resting {
		return held
	}
	return resources.Max(held, r.Total())
}

// on returns the request with a Pod of its own for each of the site's nodes, where it wants that.
func (r *Request) on(s *site) *Request {
	there := *r
	there.Nodes = s.nodes
	return &there
}

// portion is one entry of an Amounts. A slice of them is much quicker to go through.
type portion struct {
	name   corev1.ResourceName
	amount int64
}

func portions(a seedbed.Amounts) (sorted []portion) {
	for _, name := range resources.Names(a) {
		sorted = append(sorted, portion{name, a[name]})
	}
	return sorted
}

// size is a request as one Seed would have to meet it.
type size struct {
	overhead seedbed.Amounts
	// whole is all that it takes when it runs, and more what it takes now beyond what it holds.
	whole, more []portion
	pods        [][]portion
	// newPods means that they have yet to find nodes.
	newPods bool
}

func (r *Request) size(overhead seedbed.Amounts) *size {
	var held seedbed.Amounts
	running := r.Stay != nil && len(r.Stay.Demand) > 0
	if r.Stay != nil {
		held = r.Stay.Room()
	}
	if running {
		overhead = r.Stay.Overhead // sidecars do not change in place
	}
	s := &size{
		overhead: overhead, newPods: !r.Resting && !running,
		whole: portions(resources.Sum(r.Total(), overhead)),
		more:  portions(resources.Excess(Allocation{Demand: r.Needed(), Overhead: overhead}.Room(), held)),
	}
	for _, pod := range r.Pods {
		if len(r.Pods) == 1 {
			pod = resources.Sum(pod, overhead)
		}
		s.pods = append(s.pods, portions(pod))
	}
	return s
}

// overheadOn returns what a spoke adds to the workload's Pods, or nil.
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
