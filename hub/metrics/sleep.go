package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/sleep"
)

// Sleeps is a prometheus.Collector that counts sleeps and wakes, from the statuses of Sandboxes.
type Sleeps struct {
	sleeps, wakes *prometheus.CounterVec

	mu   sync.Mutex
	seen map[types.UID]sleepState
}

// sleepState has the number of a Sandbox's sleeps, and the cause of its present one, if any.
type sleepState struct {
	count   int32
	present agents.PauseCause
}

// NewSleeps returns a collector that counts nothing for the first status that it sees of a Sandbox.
func NewSleeps() *Sleeps {
	const causes = "by the cause of the sleep: IdleTimeout, ProbedIdle, or PauseTime with onIngressTraffic."
	s := &Sleeps{
		sleeps: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "seedbed_sleeps_total", Help: "The number of times that a Sandbox has gone to sleep, " + causes}, []string{"cause"}),
		wakes:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: "seedbed_wakes_total", Help: "The number of times that a Sandbox has woken, " + causes}, []string{"cause"}),
		seen:   map[types.UID]sleepState{},
	}
	for _, cause := range []agents.PauseCause{agents.PausedByIdleTimeout, agents.PausedByProbedIdle, agents.PausedByPauseTime} {
		s.sleeps.WithLabelValues(string(cause))
		s.wakes.WithLabelValues(string(cause))
	}
	return s
}

// Observe must be called for each change of a Sandbox on the hub. The hub may never see a short sleep or a short wake, other than in the count.
func (s *Sleeps) Observe(sandbox *agents.Sandbox, gone bool) {
	status := &sandbox.Status
	now := sleepState{count: status.Sleep.Count, present: status.Sleep.Cause}
	if now.present == "" && status.PausedBy == agents.PausedByPauseTime && sleep.OnIngressTraffic(sandbox) != nil {
		now.present = agents.PausedByPauseTime
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before, known := s.seen[sandbox.UID]
	if s.seen[sandbox.UID] = now; gone {
		delete(s.seen, sandbox.UID)
	}
	anotherSleep := now.count > before.count
	if !known || (now.present == before.present && !anotherSleep) {
		return
	}
	if before.present != "" && (anotherSleep || (now.present == "" && !sandbox.Spec.Paused && !status.Phase.Final())) {
		s.wakes.WithLabelValues(string(before.present)).Inc()
	}
	switch {
	case now.present != "":
		s.sleeps.WithLabelValues(string(now.present)).Inc()
	case anotherSleep:
		cause := agents.PausedByIdleTimeout
		if sleep.IdleState(sandbox) != nil {
			cause = agents.PausedByProbedIdle
		}
		s.sleeps.WithLabelValues(string(cause)).Inc()
		s.wakes.WithLabelValues(string(cause)).Inc()
	}
}

// Describe implements prometheus.Collector.
func (s *Sleeps) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, out) }

// Collect implements prometheus.Collector.
func (s *Sleeps) Collect(out chan<- prometheus.Metric) {
	s.sleeps.Collect(out)
	s.wakes.Collect(out)
}

// WakeTimer is a prometheus.Collector for the calls that this replica's gateway has held for a wake.
type WakeTimer struct{ *prometheus.HistogramVec }

// NewWakeTimer returns a WakeTimer that has observed no calls.
func NewWakeTimer() WakeTimer {
	t := WakeTimer{histogram("seedbed_wake_duration_seconds",
		"How long this replica of the hub has held a call to a Sandbox that was asleep, by the kind of pause, freeze or delete, and by result, woken or failed. Every replica exports it.", "pause", "result")}
	t.WithLabelValues("freeze", "woken")
	t.WithLabelValues("delete", "woken")
	return t
}

// ObserveWake records one call.
func (t WakeTimer) ObserveWake(frozen, woken bool, took time.Duration) {
	t.WithLabelValues(map[bool]string{true: "freeze", false: "delete"}[frozen], map[bool]string{true: "woken", false: "failed"}[woken]).Observe(took.Seconds())
}
