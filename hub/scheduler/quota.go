package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// Quota is a namespace's FleetQuotas, with its use.
type Quota struct {
	Caps []*seedbed.FleetQuota
	Used seedbed.Amounts
}

// QuotaAsReported returns the quotas with the use that their status shows.
func QuotaAsReported(caps []seedbed.FleetQuota) (quota Quota) {
	for i := range caps {
		status := caps[i].Status
		quota.Caps = append(quota.Caps, &caps[i])
		quota.Used = resources.Max(quota.Used, resources.Sum(resources.Of(status.Used), seedbed.Amounts{resources.Workloads: status.Workloads}))
	}
	return quota
}

// moreQuota returns what the workload would take of a quota, beyond what it holds.
func (r *Request) moreQuota() seedbed.Amounts {
	var held seedbed.Amounts
	switch {
	case r.Held != nil:
		held = r.Held
	case r.Stay != nil:
		held = r.Stay.Quota()
	}
	return resources.Excess(r.quota(), held)
}

// quota returns all that the workload would take of a quota.
func (r *Request) quota() seedbed.Amounts {
	return Allocation{Demand: r.Needed(), Storage: r.Storage}.Quota()
}

// Evades reports whether the workload would start to use a resource without requesting it. What runs as it was admitted does not.
func (r *Request) Evades(name corev1.ResourceName) bool {
	switch {
	case !slices.Contains(r.Unrequested, name), r.Held != nil, r.Found != nil:
		return false
	case r.Stay == nil:
		return true
	}
	total := r.Total()
	return !r.Resting && (total[corev1.ResourcePods] > r.Stay.Demand[corev1.ResourcePods] || total[name] < r.Stay.Demand[name])
}

// Granted returns the priority that counts against other namespaces: none above zero, unless a quota grants it with maxPriority.
func (q Quota) Granted(priority int32) int32 {
	granted := false
	for _, quota := range q.Caps {
		if most := quota.Spec.MaxPriority; most != nil {
			priority, granted = min(priority, *most), true
		}
	}
	if !granted {
		return min(priority, 0)
	}
	return priority
}

// forbids says why the workload is over quota though nothing else ran, or nothing.
func (q Quota) forbids(r *Request) string {
	for _, quota := range q.Caps {
		if most := quota.Spec.MaxPriority; most != nil && r.Priority > *most && r.Held == nil {
			return fmt.Sprintf("FleetQuota %s allows a priority of at most %d, and this has %d: lower it, or have an admin raise the quota", quota.Name, *most, r.Priority)
		}
		caps, needed := capsOf(quota), r.quota()
		for _, name := range r.Unrequested {
			if _, capped := caps[name]; capped && r.Evades(name) {
				return fmt.Sprintf("FleetQuota %s caps %s, so each container must request it: set resources.requests.%[2]s", quota.Name, name)
			}
		}
		for _, name := range resources.Names(r.moreQuota()) {
			if most, capped := caps[name]; capped && needed[name] > most {
				return fmt.Sprintf("FleetQuota %s allows %s %s in all, and this needs %s: an admin must raise it",
					quota.Name, resources.Quantity(name, most), name, resources.Quantity(name, needed[name]))
			}
		}
	}
	return ""
}

// delays says why the workload is over quota now, with held kept for others, or nothing.
func (q Quota) delays(more, held seedbed.Amounts) (why string, w wait) {
	for _, quota := range q.Caps {
		caps := capsOf(quota)
		full := func() string { return quota.Name + " " + resources.String(caps) }
		for _, name := range resources.Names(more) {
			switch most, capped := caps[name]; {
			case !capped:
			case q.Used[name]+more[name] > most:
				return fmt.Sprintf("FleetQuota %s has too little left of its %s %s: this waits until other work frees some", quota.Name, resources.Quantity(name, most), name), wait{quota: full()}
			case q.Used[name]+held[name]+more[name] > most:
				why, w = fmt.Sprintf("FleetQuota %s is keeping what is left of its %s for a higher priority", quota.Name, name), wait{quota: full(), behindPriority: true}
			}
		}
	}
	return why, w
}

func capsOf(quota *seedbed.FleetQuota) seedbed.Amounts {
	caps := resources.Of(quota.Spec.Hard)
	if most := quota.Spec.MaxWorkloads; most != nil {
		caps[resources.Workloads] = int64(*most)
	}
	return caps
}
