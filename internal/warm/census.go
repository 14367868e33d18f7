package warm

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/health"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
)

const (
	// A member that has ended keeps its place for a time that doubles with each in a row, up to maxBackoff.
	maxBackoff = 5 * time.Minute
	// forgiveAfter is the life after which an end starts a new row.
	forgiveAfter = 10 * time.Minute
)

// Census sorts a set's members by what is to become of them. Each group is oldest first.
type Census struct {
	set *agents.SandboxSet
	// revision is empty while the set's template is faulty.
	revision string

	ready, starting []*Member
	// held and ended ones cannot be claimed, but keep their places. The spent have ended, and waited that out.
	held, ended, spent []*Member
	// closed are on Seeds that take no work, and strays have yet to be given the set as their owner.
	closed, strays []*Member

	whyHeld health.Finding
	// Wake is when the census changes by time alone. Zero means never.
	Wake time.Duration
}

// TakeCensus takes the spare Sandboxes that bear the set's name.
func TakeCensus(set *agents.SandboxSet, revision string, spares []*Member, footing func(seed string) Footing, now time.Time) *Census {
	c := &Census{set: set, revision: revision}
	slices.SortFunc(spares, func(a, b *Member) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	footings := map[string]Footing{"": {}}
	for _, m := range spares {
		if owner := metav1.GetControllerOfNoCopy(m); m.DeletionTimestamp != nil || (owner != nil && owner.UID != set.UID) {
			continue
		}
		if _, known := footings[m.Binding.Seed]; !known {
			footings[m.Binding.Seed] = footing(m.Binding.Seed)
		}
		c.add(m, footings[m.Binding.Seed], now)
	}
	return c
}

func (c *Census) add(m *Member, on Footing, now time.Time) {
	switch {
	case m.restoring():
		if on.Ground != Lost && on.Ground != Closed {
			c.hold(m, Footing{Why: health.Bad(seedbed.ReasonRestoring, "The hub was restored, and has yet to find the copy of Sandbox %s", m.Name), Wake: on.Wake})
		}
	case metav1.GetControllerOfNoCopy(m) == nil:
		c.strays = append(c.strays, m)
		c.hold(m, Footing{Why: health.Bad(agents.ReasonStarting, "Sandbox %s is being adopted", m.Name)})
	case m.Binding.Left, on.Ground == Closed:
		c.closed = append(c.closed, m)
	case on.Ground == Lost:
	case on.Ground == Held:
		c.hold(m, on)
	case m.Status.Phase.Final() && c.current(m) && now.Before(m.retryTime()):
		c.ended, c.Wake = append(c.ended, m), reconciling.Soonest(c.Wake, m.retryTime().Sub(now))
	case m.Status.Phase.Final():
		c.spent = append(c.spent, m)
	case m.Ready:
		c.ready = append(c.ready, m)
	default:
		c.starting = append(c.starting, m)
	}
}

func (c *Census) hold(m *Member, on Footing) {
	c.held, c.whyHeld, c.Wake = append(c.held, m), cmp.Or(c.whyHeld, on.Why), reconciling.Soonest(c.Wake, on.Wake)
}

// current is true of all while there is nothing to replace them with.
func (c *Census) current(m *Member) bool {
	return c.revision == "" || m.Labels[agents.TemplateHashLabel] == c.revision
}

func (m *Member) endTime() time.Time {
	if finished := meta.FindStatusCondition(m.Status.Conditions, seedbed.WorkloadFinished); finished != nil {
		return finished.LastTransitionTime.Time
	}
	return m.CreationTimestamp.Time
}

// failures counts the members in a row that have ended in this one's place, with itself.
func (m *Member) failures() int {
	before, _ := strconv.ParseUint(m.Annotations[seedbed.FailuresAnnotation], 10, 16)
	if m.endTime().Sub(m.CreationTimestamp.Time) > forgiveAfter+maxBackoff {
		before = 0
	}
	return int(before) + 1
}

func (m *Member) retryTime() time.Time {
	return m.endTime().Add(min(maxBackoff, time.Second<<min(m.failures(), 10)))
}
