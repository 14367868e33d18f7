package pool

import (
	"cmp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

const (
	// unreadyTimeout is how long a member may stay unready after it has been ready, or after a container has failed to start.
	unreadyTimeout = 2 * time.Minute
	// startTimeout is how long a member that shows no failure may take to become ready once it has a node. To allow for templates
	// that start slowly, the timeout doubles with each consecutive failure, up to three times.
	startTimeout = 10 * time.Minute
	// maxFlaps is the number of changes from ready to unready at which a member is broken. The timeouts would miss a member in a
	// crash loop, because it is briefly ready after each restart.
	maxFlaps = 3

	// maxBackoff limits the delay before a broken member is replaced. The delay doubles with each consecutive failure.
	maxBackoff = 5 * time.Minute
	// failureResetAfter is how long a member must have lived for its failure to start a new count of consecutive failures. It is
	// also how long a flap is remembered.
	failureResetAfter = 10 * time.Minute
)

// readinessHistory is what this process has observed of a member's readiness. It uses the hub's clock, and starts again when the
// hub restarts.
type readinessHistory struct {
	wasReady, sawFailure bool
	// unreadySince is when the member was first seen paused, or unready on a node. It is zero while the member is neither.
	unreadySince time.Time
	flaps        int
	lastFlap     time.Time
}

// trackReadiness continues the readiness history of the member's previous version, which may be nil.
func (m *Member) trackReadiness(previous *Member, now time.Time) {
	if previous != nil && previous.Binding.ID == m.Binding.ID {
		m.history = previous.history
	}
	h, ready := &m.history, meta.FindStatusCondition(m.Status.Conditions, agents.ConditionReady)
	hasNode := cmp.Or(m.Status.NodeName, m.Status.PodInfo.NodeName) != ""
	// No timeout runs for a member that is ready, that waits for capacity or a node, or whose readiness is unknown.
	if !m.paused() && (!hasNode || ready == nil || ready.Status != metav1.ConditionFalse) {
		h.wasReady, h.unreadySince = h.wasReady || m.Ready, time.Time{}
		return
	}
	h.sawFailure = h.sawFailure || h.wasReady || (ready != nil && ready.Reason == agents.ReasonStartContainerFailed)
	if h.unreadySince.IsZero() {
		h.unreadySince = now
	}
	if previous != nil && previous.Ready {
		if now.Sub(h.lastFlap) > failureResetAfter {
			h.flaps = 0
		}
		h.flaps, h.lastFlap = h.flaps+1, now
	}
}

// WasReady reports whether this process has seen the member ready.
func (m *Member) WasReady() bool { return m.history.wasReady }

func (m *Member) paused() bool { return m.Spec.Paused || m.Status.Phase == agents.SandboxPaused }

// brokenTime returns when the member broke, or when it will break if nothing changes. It is zero for a member that is ready, or
// that waits for capacity.
func (m *Member) brokenTime() time.Time {
	switch h := m.history; {
	case m.Status.Phase.Final():
		if finished := meta.FindStatusCondition(m.Status.Conditions, seedbed.WorkloadFinished); finished != nil {
			return finished.LastTransitionTime.Time
		}
		return m.CreationTimestamp.Time
	case h.flaps >= maxFlaps:
		return h.lastFlap
	case h.unreadySince.IsZero(), m.paused():
		return h.unreadySince
	case h.sawFailure:
		return h.unreadySince.Add(unreadyTimeout)
	}
	return m.history.unreadySince.Add(startTimeout << min(m.earlierFailures(), 3))
}

func (m *Member) earlierFailures() int {
	before, _ := strconv.ParseUint(m.Annotations[seedbed.FailuresAnnotation], 10, 16)
	return int(before)
}

// consecutiveFailures counts this broken member, and the broken members that it directly succeeded.
func (m *Member) consecutiveFailures() int {
	if wasUseful := m.Status.Phase.Final() || m.history.wasReady; wasUseful && m.brokenTime().Sub(m.CreationTimestamp.Time) > failureResetAfter+maxBackoff {
		return 1
	}
	return m.earlierFailures() + 1
}

// replacementTime returns when a broken member's backoff ends.
func (m *Member) replacementTime() time.Time {
	return m.brokenTime().Add(min(maxBackoff, time.Second<<min(m.consecutiveFailures(), 10)))
}
