package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// Quota holds the FleetQuotas of a namespace, and the namespace's usage.
type Quota struct {
	FleetQuotas []*seedbed.FleetQuota
	Used        seedbed.Amounts
}

// QuotaFromStatus returns a Quota with the usage that the FleetQuotas' status shows, for callers that run outside the hub.
func QuotaFromStatus(quotas []seedbed.FleetQuota) (quota Quota) {
	for i := range quotas {
		status := quotas[i].Status
		quota.FleetQuotas = append(quota.FleetQuotas, &quotas[i])
		quota.Used = resources.Max(quota.Used, resources.Sum(resources.Of(status.Used), seedbed.Amounts{resources.Workloads: status.Workloads}))
	}
	return quota
}

// additionalQuota returns the quota that the workload needs beyond what it already holds.
func (r *Request) additionalQuota() seedbed.Amounts {
	var held seedbed.Amounts
	switch {
	case r.HeldQuota != nil:
		held = r.HeldQuota
	case r.Current != nil:
		held = r.Current.Quota()
	}
	return resources.Excess(r.totalQuota(), held)
}

// totalQuota returns all the quota that the workload needs.
func (r *Request) totalQuota() seedbed.Amounts {
	return Allocation{Demand: r.DemandToHold(), Storage: r.Storage}.Quota()
}

// OmitsRequest reports whether the workload would start to use a resource without requesting it, which would bypass a quota on that
// resource. It is false for a workload that keeps running as it was admitted.
func (r *Request) OmitsRequest(name corev1.ResourceName) bool {
	switch {
	case !slices.Contains(r.Unrequested, name), r.HeldQuota != nil, r.AdoptSlot != nil:
		return false
	case r.Current == nil:
		return true
	}
	total := r.Total()
	return !r.Paused && (total[corev1.ResourcePods] > r.Current.Demand[corev1.ResourcePods] || total[name] < r.Current.Demand[name])
}

// GrantedPriority returns the priority that counts against other namespaces. It is at most zero, unless a FleetQuota allows more
// with maxPriority.
func (q Quota) GrantedPriority(priority int32) int32 {
	granted := false
	for _, quota := range q.FleetQuotas {
		if limit := quota.Spec.MaxPriority; limit != nil {
			priority, granted = min(priority, *limit), true
		}
	}
	if !granted {
		return min(priority, 0)
	}
	return priority
}

// checkLimits explains why the workload would exceed the quota even if the namespace had no other workloads. It returns "" if the
// workload is within the limits.
func (q Quota) checkLimits(r *Request) string {
	for _, quota := range q.FleetQuotas {
		if limit := quota.Spec.MaxPriority; limit != nil && r.Priority > *limit && r.HeldQuota == nil {
			return fmt.Sprintf("FleetQuota %s allows a priority of at most %d, but the workload has priority %d: lower the priority, or ask an admin to raise the quota", quota.Name, *limit, r.Priority)
		}
		limits, needed := limitsOf(quota), r.totalQuota()
		for _, name := range r.Unrequested {
			if _, limited := limits[name]; limited && r.OmitsRequest(name) {
				return fmt.Sprintf("FleetQuota %s limits %s, so each container must request it: set resources.requests.%[2]s", quota.Name, name)
			}
		}
		for _, name := range resources.Names(r.additionalQuota()) {
			if limit, limited := limits[name]; limited && needed[name] > limit {
				return fmt.Sprintf("FleetQuota %s allows %s %s in total, but the workload needs %s: an admin must raise the quota",
					quota.Name, resources.Quantity(name, limit), name, resources.Quantity(name, needed[name]))
			}
		}
	}
	return ""
}

// checkFree explains why the quota cannot cover the additional amounts now, without using what is reserved for other workloads.
// It returns "" if the quota can cover them.
func (q Quota) checkFree(additional, reservedQuota seedbed.Amounts) (message string, cause waitCause) {
	for _, quota := range q.FleetQuotas {
		limits := limitsOf(quota)
		identity := func() string { return quota.Name + " " + resources.String(limits) }
		for _, name := range resources.Names(additional) {
			switch limit, limited := limits[name]; {
			case !limited:
			case q.Used[name]+additional[name] > limit:
				return fmt.Sprintf("FleetQuota %s allows %s %s, and not enough of that is free: waiting for other workloads to release some", quota.Name, resources.Quantity(name, limit), name), waitCause{quota: identity()}
			case q.Used[name]+reservedQuota[name]+additional[name] > limit:
				message, cause = fmt.Sprintf("FleetQuota %s has its remaining %s reserved for a higher-priority workload", quota.Name, name), waitCause{quota: identity(), behindReservation: true}
			}
		}
	}
	return message, cause
}

func limitsOf(quota *seedbed.FleetQuota) seedbed.Amounts {
	limits := resources.Of(quota.Spec.Hard)
	if limit := quota.Spec.MaxWorkloads; limit != nil {
		limits[resources.Workloads] = int64(*limit)
	}
	return limits
}
