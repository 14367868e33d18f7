package pool

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Status returns the set's. problem, if set, is what keeps it from making members.
func (c *Inventory) Status(problem conditions.Cause, now time.Time) agents.SandboxSetStatus {
	set := c.set
	status := agents.SandboxSetStatus{
		ObservedGeneration: set.Generation, UpdateRevision: c.standard.Revision, Selector: Selector(set.Name).String(),
		AvailableReplicas: int32(len(c.ready)), Conditions: set.Status.DeepCopy().Conditions,
	}
	if set.Spec.TemplateRef != nil {
		status.CurrentRevision = set.Spec.TemplateRef.Name
	}
	// Those that were replaced while their Seed was lost do not count again because a new hub process must see that for itself.
	held := c.held[:max(0, min(len(c.held), int(set.Spec.Replicas)-len(c.ready)-len(c.starting)))]
	for _, group := range [][]*Member{c.ready, c.starting, held} {
		status.Replicas, status.UpdatedReplicas = status.Replicas+int32(len(group)), status.UpdatedReplicas+c.updated(group)
	}
	status.UpdatedAvailableReplicas = c.updated(c.ready)
	for _, m := range c.ready {
		if status.AvailableBySeed == nil {
			status.AvailableBySeed = map[string]int32{}
		}
		status.AvailableBySeed[m.Binding.Seed]++
	}
	if problem.Reason == "" && status.UpdatedAvailableReplicas >= set.Spec.Replicas {
		setCondition(&status.Conditions, agents.ConditionReady, true, conditions.Cause{Reason: agents.ReasonStocked}, set.Generation, now)
	} else {
		setCondition(&status.Conditions, agents.ConditionReady, false, cmp.Or(problem, c.shortfall(len(held) > 0)), set.Generation, now)
	}
	return status
}

func (c *Inventory) updated(members []*Member) int32 {
	return int32(count(members, func(m *Member) bool { return !c.standard.outdates(m) }))
}

// shortfall gives the most telling reason for a pool that is not full and up to date.
func (c *Inventory) shortfall(held bool) conditions.Cause {
	if len(c.ended) > 0 {
		m, what, cause := c.ended[0], "has ended", "a member's command must not exit"
		if m.paused() {
			what, cause = "is paused", "a member must run"
		} else if !m.Status.Phase.Final() {
			what, cause = "does not stay ready", "its containers must start, and pass their probes"
		}
		return conditions.False(agents.ReasonBackingOff, "Sandbox %s %s, and is replaced at %s: %s",
			m.Name, what, m.retryTime().UTC().Format(time.RFC3339), cmp.Or(m.Status.Message, cause))
	}
	for _, m := range c.starting {
		if why, amiss := m.holdUp(); amiss {
			return why
		}
	}
	outdated := int(c.updated(c.ready)) < len(c.ready)
	switch {
	case held:
		return c.whyHeld
	case budget(c.set.Spec.ScaleStrategy, intstr.FromInt32(1), int(c.set.Spec.Replicas)) == 0:
		return conditions.False(agents.ReasonStarting, "No member is made while spec.scaleStrategy.maxUnavailable is 0")
	case outdated && c.updateBudget() == 0:
		return conditions.False(agents.ReasonUpdating, "Old members leave only by claims while spec.updateStrategy.maxUnavailable is 0")
	case outdated:
		return conditions.False(agents.ReasonUpdating, "Old members are being replaced")
	}
	return conditions.False(agents.ReasonStarting, "Members are starting")
}

func setCondition(conditions *[]metav1.Condition, conditionType string, holds bool, why conditions.Cause, generation int64, now time.Time) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: why.Reason, Message: text.Message(why.Message),
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
	})
}
