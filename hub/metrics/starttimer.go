package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// StartTimer is a prometheus.Collector that times the placement and the dispatch of each new workload. It uses the hub's own
// clock, because stored timestamps have a precision of only one second.
type StartTimer struct {
	clock               clock.PassiveClock
	placement, dispatch *prometheus.HistogramVec

	mu     sync.Mutex
	stages map[workloadKey]stage
}

type workloadKey struct {
	kind string
	key  client.ObjectKey
}

// stage is the step that is being timed for a workload: placement until it is bound, and dispatch after that.
type stage struct {
	began time.Time
	bound bool
}

// NewStartTimer returns a StartTimer with an empty series for each kind.
func NewStartTimer(clk clock.PassiveClock, kinds []workload.Kind) *StartTimer {
	s := &StartTimer{
		clock: clk, stages: map[workloadKey]stage{},
		placement: histogram("seedbed_placement_duration_seconds", "The time in seconds from when the leading hub first sees a workload until the workload is bound to a Seed, including any wait for capacity or quota.", "kind"),
		dispatch:  histogram("seedbed_dispatch_duration_seconds", "The time in seconds from when a new workload is bound to a Seed until the leading hub sees its copy on the spoke.", "kind"),
	}
	for _, kind := range kinds {
		s.placement.WithLabelValues(kind.Name())
		s.dispatch.WithLabelValues(kind.Name())
	}
	return s
}

func histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: name, Help: help, Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
	}, labels)
}

// Observe must be called for each change of a workload on the hub.
func (s *StartTimer) Observe(kind string, w workload.Workload, gone bool) {
	key, now := workloadKey{kind, client.ObjectKeyFromObject(w.Object())}, s.clock.Now()
	bound, status := w.Object().GetLabels()[seedbed.SeedLabel] != "", w.Status()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch current, timed := s.stages[key]; {
	case gone, status.Delivered():
		delete(s.stages, key)
	case !timed && !bound:
		s.stages[key] = stage{began: now}
	case timed && bound && !current.bound:
		s.placement.WithLabelValues(kind).Observe(now.Sub(current.began).Seconds())
		s.stages[key] = stage{began: now, bound: true}
	}
}

// ObserveCopy must be called for each change of a copy on a spoke.
func (s *StartTimer) ObserveCopy(e transport.Event) {
	key := workloadKey{e.Kind, e.Key}
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.stages[key]; current.bound {
		s.dispatch.WithLabelValues(e.Kind).Observe(s.clock.Since(current.began).Seconds())
		delete(s.stages, key)
	}
}

// Describe implements prometheus.Collector.
func (s *StartTimer) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, out) }

// Collect implements prometheus.Collector.
func (s *StartTimer) Collect(out chan<- prometheus.Metric) {
	s.placement.Collect(out)
	s.dispatch.Collect(out)
}
