package failover

import (
	"fmt"
	"time"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// FenceWait returns how long after the last renewal of a fencing lease every Pod with that lease is certain to be frozen. The
// margin of 1% and 5 s allows for clocks that run at different speeds, and for the freeze itself.
func FenceWait(policy seedbed.Failover) time.Duration {
	if !policy.Fenced() {
		return 0
	}
	return policy.After.Duration + policy.After.Duration/100 + 5*time.Second
}

// DecideFailover decides whether a workload should fail over from its Seed. It returns the zero value if the workload should not.
// If the workload should, but not yet, the decision's Blocked says why.
func DecideFailover(w workload.Workload, b binding.Binding, seed *seedbed.Seed, outage OutageStatus) MoveDecision {
	access, policy := seedstatus.AccessTo(b.Seed, seed), b.Failover
	dead := access.Release == seedbed.ReleaseDead
	if w.Finished() || !access.Down() || (!policy.Moves() && !dead) {
		return MoveDecision{}
	}
	decision := MoveDecision{Cause: fmt.Sprintf("Seed %s is unreachable", b.Seed), Avoid: []string{b.Seed}, Failover: true}
	// An admin's release also counts the time under the failover hold. Declaring the Seed dead skips the grace period. Neither
	// shortens the wait for a fencing lease to expire.
	grace := policy.After.Duration - outage.GraceElapsed
	switch access.Release {
	case seedbed.ReleaseHeld: // An admin has released the workloads that the hold kept back.
		grace = policy.After.Duration - outage.DownFor
	case seedbed.ReleaseDead:
		grace = 0
	}
	remaining := max(grace, FenceWait(policy)-outage.SinceRenewal)
	switch {
	case access.Paused:
		decision.Blocked = seedPausedCause()
	case outage.FailoverHeld && access.Release == "":
		decision.Blocked = conditions.Errorf(seedbed.ReasonFailoverHeld,
			`failover is on hold, because %s: an admin can release the hold with "seedbed failover %s"`, outage.HoldCause, b.Seed)
	case remaining > 0 || !outage.Down:
		decision.RequeueAfter = max(0, remaining)
		decision.Blocked = conditions.Errorf(seedbed.ReasonGracePeriod,
			"the workload fails over only after the hub has seen the outage last for %s", max(policy.After.Duration, FenceWait(policy)).Round(time.Second))
	}
	return decision
}
