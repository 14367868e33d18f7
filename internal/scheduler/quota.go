package scheduler

import (
	"fmt"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/amounts"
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
		quota.Used = amounts.Max(quota.Used, amounts.Sum(amounts.Of(status.Used), seedbed.Amounts{amounts.Workloads: status.Workloads}))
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
	return amounts.Excess(Stay{Demand: r.Needed()}.Quota(), held)
}

// forbids says why the workload is over quota though nothing else ran, or nothing.
func (q Quota) forbids(r *Request) string {
	for _, quota := range q.Caps {
		if most := quota.Spec.MaxPriority; most != nil && r.Priority > *most && r.Held == nil {
			return fmt.Sprintf("FleetQuota %s allows a priority of at most %d, and this has %d: lower it, or have an admin raise the quota", quota.Name, *most, r.Priority)
		}
		caps, needed := capsOf(quota), Stay{Demand: r.Needed()}.Quota()
		for _, name := range amounts.Names(r.moreQuota()) {
			if most, capped := caps[name]; capped && needed[name] > most {
				return fmt.Sprintf("FleetQuota %s allows %s %s in all, and this needs %s: an admin must raise it",
					quota.Name, amounts.Quantity(name, most), name, amounts.Quantity(name, needed[name]))
			}
		}
	}
	return ""
}

// delays says why the workload is over quota now, with held kept for others, or nothing.
func (q Quota) delays(more, held seedbed.Amounts) (why string) {
	for _, quota := range q.Caps {
		caps := capsOf(quota)
		for _, name := range amounts.Names(more) {
			switch most, capped := caps[name]; {
			case !capped:
			case q.Used[name]+more[name] > most:
				return fmt.Sprintf("FleetQuota %s has too little left of its %s %s: this waits until other work frees some", quota.Name, amounts.Quantity(name, most), name)
			case q.Used[name]+held[name]+more[name] > most:
				why = fmt.Sprintf("FleetQuota %s is keeping what is left of its %s for a higher priority", quota.Name, name)
			}
		}
	}
	return why
}

func capsOf(quota *seedbed.FleetQuota) seedbed.Amounts {
	caps := amounts.Of(quota.Spec.Hard)
	if most := quota.Spec.MaxWorkloads; most != nil {
		caps[amounts.Workloads] = int64(*most)
	}
	return caps
}
