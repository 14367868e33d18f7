package pool

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Inventory groups a SandboxSet's unclaimed members by what must happen to them. Each group is sorted oldest first.
type Inventory struct {
	set          *agents.SandboxSet
	requirements Requirements

	ready, starting []*Member
	// unavailable and backingOff members cannot be claimed, but are not replaced yet. backingOff and replaceable members are both
	// broken. A member is replaceable once its backoff has passed, or at once if it is outdated.
	unavailable, backingOff, replaceable []*Member
	// evacuated members are on Seeds that accept no workloads. ownerless members still need the SandboxSet as their owner, and
	// are also listed in unavailable.
	evacuated, ownerless []*Member

	unavailableCause conditions.Cause
	// RequeueAfter is how long until the inventory changes merely because time passes. Zero means never.
	RequeueAfter time.Duration
}

// NewInventory evaluates the unclaimed Sandboxes that are labelled with the SandboxSet's name.
func NewInventory(set *agents.SandboxSet, requirements Requirements, unclaimed []*Member, availabilityOf func(seed string) SeedAvailability, now time.Time) *Inventory {
	inv := &Inventory{set: set, requirements: requirements}
	slices.SortFunc(unclaimed, func(a, b *Member) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	bySeed := map[string]SeedAvailability{"": {}}
	for _, m := range unclaimed {
		if _, known := bySeed[m.Binding.Seed]; !known {
			bySeed[m.Binding.Seed] = availabilityOf(m.Binding.Seed)
		}
		inv.add(m, bySeed[m.Binding.Seed], now)
	}
	return inv
}

func (inv *Inventory) add(m *Member, availability SeedAvailability, now time.Time) {
	fitness := inv.requirements.Evaluate(m, availability, now)
	inv.RequeueAfter, inv.unavailableCause = reconciler.Soonest(inv.RequeueAfter, fitness.RequeueAfter), cmp.Or(inv.unavailableCause, fitness.Cause)
	switch fitness.State {
	case Starting:
		inv.starting = append(inv.starting, m)
	case Available:
		inv.ready = append(inv.ready, m)
	case Broken:
		if wait := m.replacementTime().Sub(now); wait > 0 && inv.upToDate(m) {
			inv.backingOff, inv.RequeueAfter = append(inv.backingOff, m), reconciler.Soonest(inv.RequeueAfter, wait)
		} else {
			inv.replaceable = append(inv.replaceable, m)
		}
	case Ownerless:
		inv.ownerless, inv.unavailable = append(inv.ownerless, m), append(inv.unavailable, m)
	case Unverified:
		inv.unavailable = append(inv.unavailable, m)
	case Evacuated:
		inv.evacuated = append(inv.evacuated, m)
	}
}

// upToDate reports whether the member matches the SandboxSet's template. While the template is invalid, every member counts as up
// to date, because no replacement could be created.
func (inv *Inventory) upToDate(m *Member) bool {
	return inv.requirements.Revision == "" || !inv.requirements.isOutdated(m)
}

// Status returns the SandboxSet's new status. blocker, if set, is why no members can be created.
func (inv *Inventory) Status(blocker conditions.Cause, now time.Time) agents.SandboxSetStatus {
	set := inv.set
	status := agents.SandboxSetStatus{
		ObservedGeneration: set.Generation, UpdateRevision: inv.requirements.Revision, Selector: Selector(set.Name).String(),
		AvailableReplicas: int32(len(inv.ready)), Conditions: set.Status.DeepCopy().Conditions,
	}
	// Count unavailable members only up to spec.replicas. Some may have been replaced while their Seed was lost, and a restarted
	// hub treats them as unavailable until it has seen the outage last for itself.
	unavailable := inv.unavailable[:max(0, min(len(inv.unavailable), int(set.Spec.Replicas)-len(inv.ready)-len(inv.starting)))]
	for _, group := range [][]*Member{inv.ready, inv.starting, unavailable} {
		status.Replicas += int32(len(group))
		status.UpdatedReplicas += inv.countUpdated(group)
	}
	status.UpdatedAvailableReplicas = inv.countUpdated(inv.ready)
	for _, m := range inv.ready {
		if status.AvailableBySeed == nil {
			status.AvailableBySeed = map[string]int32{}
		}
		status.AvailableBySeed[m.Binding.Seed]++
	}
	if blocker.Reason == "" && status.UpdatedAvailableReplicas >= set.Spec.Replicas {
		setCondition(&status.Conditions, agents.ConditionReady, true, conditions.Cause{Reason: agents.ReasonStocked}, set.Generation, now)
	} else {
		setCondition(&status.Conditions, agents.ConditionReady, false, cmp.Or(blocker, inv.notReadyCause(len(unavailable) > 0)), set.Generation, now)
	}
	return status
}

func (inv *Inventory) countUpdated(members []*Member) int32 {
	return int32(count(members, func(m *Member) bool { return !inv.requirements.isOutdated(m) }))
}

// notReadyCause returns the most useful explanation of why the pool is not full and up to date.
func (inv *Inventory) notReadyCause(anyUnavailable bool) conditions.Cause {
	if len(inv.backingOff) > 0 {
		m, state, advice := inv.backingOff[0], "has finished", "a member's command must not exit"
		if m.paused() {
			state, advice = "is paused", "a member must keep running"
		} else if !m.Status.Phase.Final() {
			state, advice = "does not stay ready", "its containers must start, and pass their probes"
		}
		return conditions.False(agents.ReasonBackingOff, "Sandbox %s %s, and will be replaced at %s: %s",
			m.Name, state, m.replacementTime().UTC().Format(time.RFC3339), cmp.Or(m.Status.Message, advice))
	}
	for _, m := range inv.starting {
		if cause, abnormal := m.unreadyCause(); abnormal {
			return cause
		}
	}
	outdated := int(inv.countUpdated(inv.ready)) < len(inv.ready)
	switch {
	case anyUnavailable:
		return inv.unavailableCause
	case maxUnavailable(inv.set.Spec.ScaleStrategy, intstr.FromInt32(1), int(inv.set.Spec.Replicas)) == 0:
		return conditions.False(agents.ReasonStarting, "No members are created while spec.scaleStrategy.maxUnavailable is 0")
	case outdated && UpdateBudget(inv.set) == 0:
		return conditions.False(agents.ReasonUpdating, "Outdated members leave the pool only when they are claimed, because spec.updateStrategy.maxUnavailable is 0")
	case outdated:
		return conditions.False(agents.ReasonUpdating, "Outdated members are being replaced")
	}
	return conditions.False(agents.ReasonStarting, "Members are starting")
}

func setCondition(list *[]metav1.Condition, conditionType string, isTrue bool, cause conditions.Cause, generation int64, now time.Time) {
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(list, metav1.Condition{
		Type: conditionType, Status: status, Reason: cause.Reason, Message: text.Message(cause.Message),
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
	})
}
