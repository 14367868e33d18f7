package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// Reservation is what a waiting workload keeps from those of lower priority, so that they cannot starve it.
type Reservation struct {
	Namespace string
	Quota     seedbed.Amounts
	// Slot is the one datacenter that it waits for, if its quota lets it.
	Slot
	Room seedbed.Amounts
}

// Reservations is a set of them. The zero value is empty.
type Reservations struct {
	quotas map[string]seedbed.Amounts
	rooms  map[string]map[string]seedbed.Amounts // by Seed and datacenter
}

// Add adds a hold.
func (h *Reservations) Add(hold *Reservation) {
	if h.quotas == nil {
		h.quotas, h.rooms = map[string]seedbed.Amounts{}, map[string]map[string]seedbed.Amounts{}
	}
	h.quotas[hold.Namespace] = capped(h.quotas[hold.Namespace], hold.Quota)
	if h.rooms[hold.Seed] == nil {
		h.rooms[hold.Seed] = map[string]seedbed.Amounts{}
	}
	h.rooms[hold.Seed][hold.Datacenter] = capped(h.rooms[hold.Seed][hold.Datacenter], hold.Room)
}

// capped adds, and cannot overflow however often it is done.
func capped(a, b seedbed.Amounts) seedbed.Amounts {
	sum := resources.Sum(a, b)
	for name := range sum {
		sum[name] = min(sum[name], resources.Limit)
	}
	return sum
}

// on returns what is held of a site's nodes, or nil.
func (h *Reservations) on(s *site) (held seedbed.Amounts) {
	for datacenter, room := range h.rooms[s.Seed] {
		if s.sharesNodesWith(datacenter) {
			held = capped(held, room)
		}
	}
	return held
}

// shortfall is the greatest share of a site that must be freed for the workload.
func (s *site) shortfall(want *size) (share float64) {
	for _, p := range want.more {
		share = max(share, float64(p.amount-s.left(p.name))/float64(max(s.total[p.name], s.workloads, 1)))
	}
	return share
}

// roomToHold is what the workload needs. If there is that much, but on no one node, it
// is all that is free: the hub cannot keep small Pods off just one of the nodes.
func (s *site) roomToHold(want *size, why misfit) seedbed.Amounts {
	room := seedbed.Amounts{}
	for _, p := range want.more {
		room[p.name] = p.amount
		if why == nodesFull && p.name != resources.Workloads && p.name != corev1.ResourcePods {
			room[p.name] = s.left(p.name)
		}
	}
	return room
}
