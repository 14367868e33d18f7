package failover

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// SeedCounts counts the Seeds that have ever been reached, and how many of those Seeds are unreachable now. It decides about the failover
// hold, which is in effect while the fault is more likely in the hub or its network than in the Seeds.
type SeedCounts struct {
	Down, Joined int
	// TunnelsDown and Tunnelled count only the tunnelled Seeds.
	TunnelsDown, Tunnelled int
	// AwaitingFirstLink counts the unreachable tunnelled Seeds that have not had a link to this hub.
	AwaitingFirstLink int
	// RelayProblem says what keeps seedlets from dialling the relays. It is empty if nothing is known to.
	RelayProblem string
}

func (c *SeedCounts) add(seed SeedState) {
	count := func(counter *int, applies bool) {
		if seed.Joined && applies {
			*counter++
		}
	}
	count(&c.Joined, true)
	count(&c.Down, seed.Down)
	count(&c.Tunnelled, seed.Tunnelled)
	count(&c.TunnelsDown, seed.Tunnelled && seed.Down)
	count(&c.AwaitingFirstLink, seed.Tunnelled && seed.Down && seed.AwaitsFirstLink)
}

func (c SeedCounts) mostSeedsDown() bool { return 2*c.Down > c.Joined }

// mostTunnelsDown catches a fault that the hub cannot see from inside its cluster, such as a closed firewall. One Seed alone shows nothing.
func (c SeedCounts) mostTunnelsDown() bool { return c.TunnelsDown > 1 && 2*c.TunnelsDown > c.Tunnelled }

// holdFor says why failover from a Seed is held, or returns "". Tenants read the result, so it names no address.
func (c SeedCounts) holdFor(seed SeedState) string {
	switch {
	case c.mostSeedsDown():
		return "more than half of the Seeds are unreachable"
	case !seed.Tunnelled:
		return ""
	case c.RelayProblem != "":
		return "the hub's own relays do not work"
	case c.mostTunnelsDown():
		return "more than half of the tunnelled Seeds are unreachable"
	case seed.AwaitsFirstLink:
		return "the Seed has not had a link to this hub yet"
	}
	return ""
}

// Hold returns the cause of the Fleet's condition FailoverHeld.
func (c SeedCounts) Hold() conditions.Cause {
	const advice = `For a Seed that is really down, run "seedbed failover SEED"`
	held := func(reason, format string, args ...any) conditions.Cause {
		return conditions.Cause{Status: metav1.ConditionTrue, Reason: reason, Message: fmt.Sprintf(format, args...) + ". " + advice}
	}
	switch {
	case c.RelayProblem != "" && c.TunnelsDown > 0 && (c.Down == c.TunnelsDown || !c.mostSeedsDown()):
		return held(seedbed.ReasonRelaysDown, "%s, so nothing fails over from a tunnelled Seed", c.RelayProblem)
	case c.mostSeedsDown():
		return held(seedbed.ReasonMostSeedsDown, "%d of %d Seeds are unreachable, so the fault may be in the hub or its network", c.Down, c.Joined)
	case c.mostTunnelsDown():
		return held(seedbed.ReasonMostTunnelsDown, "%d of %d tunnelled Seeds are unreachable, so spokes may be unable to reach the hub", c.TunnelsDown, c.Tunnelled)
	case c.AwaitingFirstLink > 0:
		return held(seedbed.ReasonAwaitingFirstLink, "%d of %d tunnelled Seeds have not had a link to this hub yet, so nothing fails over from those", c.AwaitingFirstLink, c.Tunnelled)
	}
	return conditions.Cause{Status: metav1.ConditionFalse, Reason: seedbed.ReasonMostSeedsUp}
}
