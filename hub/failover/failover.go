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

// FenceWait is how long after the last renewal every Pod with that lease has stopped.
// Its margin is for the freeze itself, and for clocks that run at different speeds.
func FenceWait(terms seedbed.Failover) time.Duration {
	if !terms.Fenced() {
		return 0
	}
	return terms.After.Duration + terms.After.Duration/100 + 5*time.Second
}

// DecideFailover returns a workload's urge to leave a Seed that is out of reach. The urge may be held back for now.
func DecideFailover(w workload.Workload, b binding.Binding, seed *seedbed.Seed, standing OutageStatus) MoveDecision {
	access, terms := seedstatus.AccessTo(b.Seed, seed), b.Failover
	dead := access.Release == seedbed.ReleaseDead
	if w.Finished() || !access.Down() || (!terms.Moves() && !dead) {
		return MoveDecision{}
	}
	urge := MoveDecision{Cause: fmt.Sprintf("Seed %s is out of reach", b.Seed), Avoid: []string{b.Seed}, Abandon: true}
	grace := terms.After.Duration - standing.Counted
	switch access.Release {
	case seedbed.ReleaseHeld:
		grace = terms.After.Duration - standing.Lasted
	case seedbed.ReleaseDead:
		grace = 0
	}
	switch left := max(grace, FenceWait(terms)-standing.Unrenewed); {
	case access.Paused:
		urge.Held = &conditions.Cause{Reason: seedbed.ReasonSeedPaused, Message: "the Seed is paused"}
	case standing.Braked && access.Release == "":
		urge.Held = &conditions.Cause{Reason: seedbed.ReasonFailoverHeld, Message: fmt.Sprintf(
			`failover is held, since more than half the Seeds are out of reach: an admin can release it with "seedbed failover %s"`, b.Seed)}
	case left > 0 || !standing.Down:
		urge.Wake = max(0, left)
		urge.Held = &conditions.Cause{Reason: seedbed.ReasonGracePeriod, Message: fmt.Sprintf(
			"it fails over only once the hub has seen that for %s", max(terms.After.Duration, FenceWait(terms)).Round(time.Second))}
	}
	return urge
}
