// Package warm decides what a warm pool, and a claim on it, are to do. It is pure.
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

// Member is a Sandbox of a pool, or one that a claim has taken from it. It must not be modified.
type Member struct {
	*agents.Sandbox
	// Binding is the zero value until it has one.
	Binding binding.Binding
	// Ready means that it runs, with an address, and is staying where it is.
	Ready bool

	history history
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

// AsOnSpoke returns the member with the status that its copy has now, which the hub's object may not show yet. The copy is nil if there is none.
func (m *Member) AsOnSpoke(held *agents.Sandbox) *Member {
	sandbox := *m.Sandbox
	sandbox.Status = agents.SandboxStatus{}
	// The copy of a member that anybody has claimed loses its mark, even if the hub no longer knows of the claim.
	if held != nil && held.DeletionTimestamp == nil && (!workload.IsUnclaimedMember(m) || metav1.HasAnnotation(held.ObjectMeta, seedbed.SpareAnnotation)) {
		sandbox.Status = held.Status
	}
	seen := MemberOf(&sandbox)
	seen.history = m.history
	return seen
}

// refused means that placement has found it no place so far.
func (m *Member) refused() bool {
	return m.Binding.Seed == "" && meta.IsStatusConditionFalse(m.Status.Conditions, seedbed.WorkloadPlaced)
}

// restoring means that its copy, which alone knows whether it was claimed after the backup, is yet to be seen.
func (m *Member) restoring() bool {
	return m.Binding.MadeForAnother(m) || (m.Binding.Seed == "" && recovery.Marked(m))
}

func (m *Member) adapted() workload.Workload { return workload.Sandboxes.Wrap(m.Sandbox) }

// settled means that the spoke has carried out its present spec.
func (m *Member) settled() bool { return m.adapted().Applied() }

// holdUp says why it is not ready, and whether that is more than the usual start.
func (m *Member) holdUp() (why conditions.Cause, amiss bool) {
	status := m.adapted().Status()
	cause := status.Obstacle()
	for _, conditionType := range []string{agents.ConditionInplaceUpdate, agents.ConditionReady} {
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

// Availability is what a Seed's state means for the members on it.
type Availability int

// The values of Ground.
const (
	// Firm members can be claimed.
	Firm Availability = iota
	// Held members cannot be, but keep their places in the pool.
	Held
	// Lost members are replaced. They are not deleted, since the Seed may be back soon.
	Lost
	// Closed members are replaced and deleted.
	Closed
)

// lossGrace lets a blip pass, and the brake come on if more Seeds follow.
const lossGrace = 10 * time.Second

// SeedAvailability is a Ground, with why it is Held and when that ends by itself.
type SeedAvailability struct {
	Availability
	Why  conditions.Cause
	Wake time.Duration
}

// AvailabilityOf returns that on the named Seed. The Seed is nil if it does not exist.
func AvailabilityOf(name string, seed *seedbed.Seed, standing failover.OutageStatus) SeedAvailability {
	access := seedstatus.AccessTo(name, seed)
	doubt := cmp.Or(access.Doubt, conditions.False(seedbed.ReasonSeedUnreachable, "Seed %s is out of reach", name))
	switch {
	case seed == nil:
		return SeedAvailability{Availability: Lost}
	case access.Paused:
		return SeedAvailability{Availability: Held, Why: conditions.False(seedbed.ReasonSeedPaused, "Seed %s is paused", name)}
	case access.Down() && access.Release == seedbed.ReleaseDead:
		return SeedAvailability{Availability: Closed}
	case access.Down() && (access.Release != "" || standing.BeforeBrake >= lossGrace):
		return SeedAvailability{Availability: Lost}
	case access.Down() && standing.Braked:
		return SeedAvailability{Availability: Held, Why: conditions.False(seedbed.ReasonFailoverHeld,
			`More than half the Seeds are out of reach, so members there are not replaced: an admin can run "seedbed failover %s"`, name)}
	case access.Down() && standing.Counted >= lossGrace:
		return SeedAvailability{Availability: Lost}
	case access.Doubt.Reason != "", standing.Down:
		return SeedAvailability{Availability: Held, Why: doubt, Wake: max(0, lossGrace-standing.Counted)}
	case access.Terminating, seed.Spec.Unschedulable, seed.Spec.Drain != "":
		return SeedAvailability{Availability: Closed}
	}
	return SeedAvailability{}
}
