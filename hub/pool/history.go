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
	// troublePatience is how long a member may stay unready once it has been ready, or a container of it has failed to start.
	troublePatience = 2 * time.Minute
	// startPatience is how long a member that shows no trouble may take to become ready on its
	// node. It doubles with each failure in a row, up to three times, for templates that are slow to start.
	startPatience = 10 * time.Minute
	// maxLapses is how often a member may stop being ready. One that crashes in a loop is ready for a moment each time.
	maxLapses = 3

	// A broken member keeps its place for a time that doubles with each in a row, up to maxBackoff.
	maxBackoff = 5 * time.Minute
	// forgiveAfter is the life after which an end starts a new row, and the time after which a lapse is forgotten.
	forgiveAfter = 10 * time.Minute
)

// history is what this process has seen of a member's readiness. It goes by the hub's clock, and a new process starts it anew.
type history struct {
	wasReady, troubled bool
	// unreadySince is when it was first seen to have a node, or to be paused, and not to be ready. It is zero otherwise.
	unreadySince time.Time
	lapses       int
	lastLapse    time.Time
}

// Follow carries on the history of the member's previous version, which may be nil.
func (m *Member) Follow(previous *Member, now time.Time) {
	if previous != nil && previous.Binding.ID == m.Binding.ID {
		m.history = previous.history
	}
	h, ready := &m.history, meta.FindStatusCondition(m.Status.Conditions, agents.ConditionReady)
	hasNode := cmp.Or(m.Status.NodeName, m.Status.PodInfo.NodeName) != ""
	if !m.paused() && (!hasNode || ready == nil || ready.Status != metav1.ConditionFalse) { // it is ready, waits for room, or is out of sight
		h.wasReady, h.unreadySince = h.wasReady || m.Ready, time.Time{}
		return
	}
	h.troubled = h.troubled || h.wasReady || (ready != nil && ready.Reason == agents.ReasonStartContainerFailed)
	if h.unreadySince.IsZero() {
		h.unreadySince = now
	}
	if previous != nil && previous.Ready {
		if now.Sub(h.lastLapse) > forgiveAfter {
			h.lapses = 0
		}
		h.lapses, h.lastLapse = h.lapses+1, now
	}
}

// WasReady reports whether this process has seen the member ready.
func (m *Member) WasReady() bool { return m.history.wasReady }

func (m *Member) paused() bool { return m.Spec.Paused || m.Status.Phase == agents.SandboxPaused }

// brokenTime returns when the member broke, or will have if nothing changes. It is zero for one that is ready, or waits for room.
func (m *Member) brokenTime() time.Time {
	switch h := m.history; {
	case m.Status.Phase.Final():
		if finished := meta.FindStatusCondition(m.Status.Conditions, seedbed.WorkloadFinished); finished != nil {
			return finished.LastTransitionTime.Time
		}
		return m.CreationTimestamp.Time
	case h.lapses >= maxLapses:
		return h.lastLapse
	case h.unreadySince.IsZero(), m.paused():
		return h.unreadySince
	case h.troubled:
		return h.unreadySince.Add(troublePatience)
	}
	return m.history.unreadySince.Add(startPatience << min(m.earlierFailures(), 3))
}

func (m *Member) earlierFailures() int {
	before, _ := strconv.ParseUint(m.Annotations[seedbed.FailuresAnnotation], 10, 16)
	return int(before)
}

// failures counts the members in a row that have broken in this one's place, with itself.
func (m *Member) failures() int {
	if served := m.Status.Phase.Final() || m.history.wasReady; served && m.brokenTime().Sub(m.CreationTimestamp.Time) > forgiveAfter+maxBackoff {
		return 1
	}
	return m.earlierFailures() + 1
}

func (m *Member) retryTime() time.Time {
	return m.brokenTime().Add(min(maxBackoff, time.Second<<min(m.failures(), 10)))
}
