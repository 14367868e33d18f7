package scheduler

import (
	"k8s.io/apimachinery/pkg/util/sets"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/amounts"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Usage returns a Seed's capacity and use, and those of its datacenters, for its status.
func (s *Seed) Usage() (seedbed.Usage, map[string]seedbed.DatacenterStatus) {
	datacenters := map[string]seedbed.DatacenterStatus{}
	total, others, used := seedbed.Amounts{}, seedbed.Amounts{}, seedbed.Amounts{}
	for name, use := range s.used {
		amounts.Add(used, use, 1)
		datacenters[name] = seedbed.DatacenterStatus{
			Unfinished: use[amounts.Workloads], Usage: seedbed.Usage{Used: amounts.List(use)},
			Message: "It is no longer declared. Its workloads stay, but none can resume or grow until it is declared again",
		}
	}
	counted := sets.New[*seedbed.NodeGroup]() // declared capacity stands for its nodes
	for i := range s.sites {
		site := &s.sites[i]
		datacenters[site.Datacenter] = site.status(s.used[site.Datacenter])
		if len(site.declared.Capacity) > 0 {
			amounts.Add(total, amounts.Of(site.declared.Capacity), 1)
			counted.Insert(site.groups...)
		}
	}
	for i := range s.sites {
		for _, group := range s.sites[i].groups {
			if !counted.Has(group) {
				counted.Insert(group)
				amounts.Add(total, group.Allocatable, 1)
				amounts.Add(others, group.Others, 1)
			}
		}
	}
	return usage(total, others, used, amounts.Excess(total, amounts.Sum(others, used))), datacenters
}

func (s *site) status(used seedbed.Amounts) seedbed.DatacenterStatus {
	total, others := amounts.Of(s.declared.Capacity), seedbed.Amounts{}
	if s.measured() {
		for _, group := range s.groups {
			amounts.Add(total, group.Allocatable, 1)
			amounts.Add(others, group.Others, 1)
		}
	}
	status := seedbed.DatacenterStatus{Unfinished: s.workloads, Usage: usage(total, others, used, s.free)}
	switch {
	case s.problem != nil:
		status.Message = text.Message("Nothing is placed here until this is mended: " + s.problem.Error())
	case s.measured() && len(s.groups) == 0:
		status.Message = "No ready node matches its nodeSelector and tolerations. If its nodes scale from zero, declare its capacity"
	}
	return status
}

func usage(total, others, used, free seedbed.Amounts) seedbed.Usage {
	shown := seedbed.Amounts{}
	for name := range total {
		shown[name] = free[name]
	}
	return seedbed.Usage{Capacity: amounts.List(total), Others: amounts.List(others), Used: amounts.List(used), Free: amounts.List(shown)}
}
