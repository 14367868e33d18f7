package scheduler

import (
	"k8s.io/apimachinery/pkg/util/sets"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Usage returns a Seed's capacity and use, and those of its datacenters, for its status.
func (s *Seed) Usage() (seedbed.Usage, map[string]seedbed.DatacenterStatus) {
	datacenters := map[string]seedbed.DatacenterStatus{}
	total, others, used := seedbed.Amounts{}, seedbed.Amounts{}, seedbed.Amounts{}
	for name, use := range s.used {
		resources.Add(used, use, 1)
		datacenters[name] = seedbed.DatacenterStatus{
			Unfinished: use[resources.Workloads], Usage: seedbed.Usage{Used: resources.List(use)},
			Message: "It is no longer declared. Its workloads stay, but none can resume or grow until it is declared again",
		}
	}
	counted := sets.New[*seedbed.NodeGroup]() // declared capacity stands for its nodes
	for i := range s.sites {
		site := &s.sites[i]
		datacenters[site.Datacenter] = site.status(s.used[site.Datacenter])
		if len(site.declared.Capacity) > 0 {
			resources.Add(total, resources.Of(site.declared.Capacity), 1)
			counted.Insert(site.groups...)
		}
	}
	for i := range s.sites {
		for _, group := range s.sites[i].groups {
			if !counted.Has(group) {
				counted.Insert(group)
				resources.Add(total, group.Allocatable, 1)
				resources.Add(others, group.Others, 1)
			}
		}
	}
	return usage(total, others, used, resources.Excess(total, resources.Sum(others, used))), datacenters
}

func (s *site) status(used seedbed.Amounts) seedbed.DatacenterStatus {
	total, others := resources.Of(s.declared.Capacity), seedbed.Amounts{}
	if s.measured() {
		for _, group := range s.groups {
			resources.Add(total, group.Allocatable, 1)
			resources.Add(others, group.Others, 1)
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
	return seedbed.Usage{Capacity: resources.List(total), Others: resources.List(others), Used: resources.List(used), Free: resources.List(shown)}
}
