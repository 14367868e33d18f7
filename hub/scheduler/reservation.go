package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// Reservation is the capacity and quota that are kept for a pending workload, so that lower priorities cannot starve it.
type Reservation struct {
	Namespace string
	Quota     seedbed.Amounts
	// Slot is the datacenter in which Capacity is reserved. Both are empty while the workload waits for quota.
	Slot
	Capacity seedbed.Amounts
}

// Reservations is the sum of several reservations. The zero value is empty.
type Reservations struct {
	quotas   map[string]seedbed.Amounts
	capacity map[string]map[string]seedbed.Amounts // The keys are the Seed and then the datacenter.
}

// Add adds a reservation to the sum.
func (r *Reservations) Add(reservation *Reservation) {
	if r.quotas == nil {
		r.quotas, r.capacity = map[string]seedbed.Amounts{}, map[string]map[string]seedbed.Amounts{}
	}
	r.quotas[reservation.Namespace] = saturatingSum(r.quotas[reservation.Namespace], reservation.Quota)
	if r.capacity[reservation.Seed] == nil {
		r.capacity[reservation.Seed] = map[string]seedbed.Amounts{}
	}
	r.capacity[reservation.Seed][reservation.Datacenter] = saturatingSum(r.capacity[reservation.Seed][reservation.Datacenter], reservation.Capacity)
}

// saturatingSum adds a and b, and limits each amount to resources.Limit so that repeated additions cannot overflow.
func saturatingSum(a, b seedbed.Amounts) seedbed.Amounts {
	sum := resources.Sum(a, b)
	for name := range sum {
		sum[name] = min(sum[name], resources.Limit)
	}
	return sum
}

// forDatacenter returns what is reserved in the datacenter and in those that share nodes with it, or nil.
func (r *Reservations) forDatacenter(dc *datacenterInfo) (sum seedbed.Amounts) {
	for datacenter, amounts := range r.capacity[dc.Seed] {
		if dc.sharesNodesWith(datacenter) {
			sum = saturatingSum(sum, amounts)
		}
	}
	return sum
}

// shortfall returns the fraction of the datacenter that must be freed for the workload to fit, for the scarcest resource.
func (dc *datacenterInfo) shortfall(want *resourceRequest) (share float64) {
	for _, p := range want.additional {
		share = max(share, float64(p.amount-dc.available(p.name))/float64(max(dc.total[p.name], dc.workloads, 1)))
	}
	return share
}

// capacityToReserve normally returns what the workload needs. If that much is free, but not on any single node, it returns all
// the free capacity, because the hub cannot keep small Pods off one particular node.
func (dc *datacenterInfo) capacityToReserve(want *resourceRequest, code filterCode) seedbed.Amounts {
	amounts := seedbed.Amounts{}
	for _, p := range want.additional {
		amounts[p.name] = p.amount
		if code == nodesFull && p.name != resources.Workloads && p.name != corev1.ResourcePods {
			amounts[p.name] = dc.available(p.name)
		}
	}
	return amounts
}
