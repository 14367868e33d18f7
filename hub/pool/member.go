package pool

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Member is a Sandbox that is in a pool, or that a claim has taken. It is shared, and must not be modified.
type Member struct {
	*agents.Sandbox
	// Binding is the zero value until the member is placed.
	Binding binding.Binding
	// Ready means that the member is running and ready, has an IP address, and is not being moved, restored, paused or deleted.
	Ready bool

	history readinessHistory
}

// MemberOf reads a Sandbox's binding and status.
func MemberOf(sandbox *agents.Sandbox) *Member {
	m, status := &Member{Sandbox: sandbox}, &sandbox.Status
	m.Binding, _ = binding.Of(sandbox)
	m.Ready = status.Phase == agents.SandboxRunning && meta.IsStatusConditionTrue(status.Conditions, agents.ConditionReady) &&
		cmp.Or(status.SandboxIP, status.PodInfo.PodIP) != "" &&
		sandbox.DeletionTimestamp == nil && m.Binding.Seed != "" && m.Binding.Next == nil && !m.restoring() && !m.paused()
	return m
}

// AsOnSpoke returns the member with the current status of its copy, which the hub's object may not show yet. spokeCopy is nil if
// the spoke has no copy.
func (m *Member) AsOnSpoke(spokeCopy *agents.Sandbox) *Member {
	sandbox := *m.Sandbox
	sandbox.Status = agents.SandboxStatus{}
	// A copy loses seedbed.SpareAnnotation when its member is claimed. That reveals a claim which the hub no longer knows about.
	if spokeCopy != nil && spokeCopy.DeletionTimestamp == nil && (!workload.IsUnclaimedMember(m) || metav1.HasAnnotation(spokeCopy.ObjectMeta, seedbed.SpareAnnotation)) {
		sandbox.Status = spokeCopy.Status
	}
	seen := MemberOf(&sandbox)
	seen.history = m.history
	return seen
}

// unschedulable reports whether placement has tried to place the member, and has not succeeded so far.
func (m *Member) unschedulable() bool {
	return m.Binding.Seed == "" && meta.IsStatusConditionFalse(m.Status.Conditions, seedbed.WorkloadPlaced)
}

// restoring reports whether the member was restored and its copy has not been found yet. Only the copy shows whether the member
// was claimed after the backup.
func (m *Member) restoring() bool {
	return m.Binding.BelongsToOtherUID(m) || (m.Binding.Seed == "" && recovery.MarkedAsRestored(m))
}

// unreadyCause explains why the member is not ready. abnormal is false if the member is merely starting.
func (m *Member) unreadyCause() (why conditions.Cause, abnormal bool) {
	status := workload.Sandboxes.Wrap(m.Sandbox).Status()
	cause := status.BlockingCondition()
	for _, conditionType := range []string{agents.ConditionInplaceUpdate, agents.ConditionReady, agents.ConditionNetworkRule} {
		c := status.Condition(conditionType)
		if cause == nil && c != nil && c.Status != metav1.ConditionTrue && c.Reason != agents.ReasonPodPending && c.Reason != agents.ReasonInplaceUpdating {
			cause = c
		}
	}
	if cause == nil {
		return conditions.False(agents.ReasonStarting, "Sandbox %s is starting", m.Name), false
	}
	return conditions.False(cause.Reason, "%s", text.Join("Sandbox "+m.Name, cmp.Or(cause.Message, status.Message, cause.Reason))), true
}

// Availability is what a Seed's state means for the members on that Seed.
type Availability int

// The values of Availability.
const (
	// SeedUsable means that the members can be claimed.
	SeedUsable Availability = iota
	// SeedUncertain means that the members cannot be claimed, but are not replaced.
	SeedUncertain
	// SeedLost means that the members are replaced. They are not deleted, because the Seed may be reachable again soon.
	SeedLost
	// SeedClosed means that the members are deleted and replaced.
	SeedClosed
)

// lostGracePeriod is how long a Seed must be unreachable before its members are replaced. It covers a brief outage, and leaves
// time for the failover hold to start if more Seeds become unreachable.
const lostGracePeriod = 10 * time.Second

// SeedAvailability is an Availability with details. For SeedUncertain, Cause explains the state, and RequeueAfter is how long
// until the state changes merely because time passes.
type SeedAvailability struct {
	Availability
	Cause        conditions.Cause
	RequeueAfter time.Duration
}

// AvailabilityOf returns the availability of the named Seed. seed is nil if the Seed does not exist.
func AvailabilityOf(name string, seed *seedbed.Seed, outage failover.OutageStatus) SeedAvailability {
	access := seedstatus.AccessTo(name, seed)
	unreachable := cmp.Or(access.StaleCause, conditions.False(seedbed.ReasonSeedUnreachable, "Seed %s is unreachable", name))
	switch {
	case seed == nil:
		return SeedAvailability{Availability: SeedLost}
	case access.Paused:
		return SeedAvailability{Availability: SeedUncertain, Cause: conditions.False(seedbed.ReasonSeedPaused, "Seed %s is paused", name)}
	case access.Down() && access.Release == seedbed.ReleaseDead:
		return SeedAvailability{Availability: SeedClosed}
	case access.Down() && (access.Release != "" || outage.GraceBeforeHold >= lostGracePeriod):
		return SeedAvailability{Availability: SeedLost}
	case access.Down() && outage.FailoverHeld:
		return SeedAvailability{Availability: SeedUncertain, Cause: conditions.False(seedbed.ReasonFailoverHeld,
			`The members on Seed %s are not replaced, because %s: an admin can run "seedbed failover %[1]s"`, name, outage.HoldCause)}
	case access.Down() && outage.GraceElapsed >= lostGracePeriod:
		return SeedAvailability{Availability: SeedLost}
	case access.StaleCause.Reason != "", outage.Down:
		return SeedAvailability{Availability: SeedUncertain, Cause: unreachable, RequeueAfter: max(0, lostGracePeriod-outage.GraceElapsed)}
	case access.Terminating, seed.Spec.Unschedulable, seed.Spec.Drain != "":
		return SeedAvailability{Availability: SeedClosed}
	}
	return SeedAvailability{}
}
