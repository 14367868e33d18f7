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

// StartTimer times each new workload's way to its spoke, by the hub's own clock, as stored times have only seconds.
type StartTimer struct {
	clock               clock.PassiveClock
	placement, dispatch *prometheus.HistogramVec

	mu      sync.Mutex
	running map[entrant]lap
}

type entrant struct {
	kind string
	key  client.ObjectKey
}

type lap struct {
	began time.Time
	bound bool
}

// NewStopwatch returns one that is a prometheus.Collector.
func NewStopwatch(clk clock.PassiveClock, kinds []workload.Kind) *StartTimer {
	s := &StartTimer{
		clock: clk, running: map[entrant]lap{},
		placement: histogram("seedbed_placement_duration_seconds", "From when the leader first sees a workload until it is bound, with any wait for room.", "kind"),
		dispatch:  histogram("seedbed_dispatch_duration_seconds", "From then until the leader sees its copy on the spoke.", "kind"),
	}
	for _, kind := range kinds {
		s.placement.WithLabelValues(kind.Name())
		s.dispatch.WithLabelValues(kind.Name())
	}
	return s
}

func histogram(name, help, label string) *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: name, Help: help, Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
	}, []string{label})
}

// Observe takes each change of a workload on the hub.
func (s *StartTimer) Observe(kind string, w workload.Workload, gone bool) {
	who, now := entrant{kind, client.ObjectKeyFromObject(w.Object())}, s.clock.Now()
	bound, status := w.Object().GetLabels()[seedbed.SeedLabel] != "", w.Status()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch current, timed := s.running[who]; {
	case gone, status.Delivered():
		delete(s.running, who)
	case !timed && !bound:
		s.running[who] = lap{began: now}
	case timed && bound && !current.bound:
		s.placement.WithLabelValues(kind).Observe(now.Sub(current.began).Seconds())
		s.running[who] = lap{began: now, bound: true}
	}
}

// Arrived takes each change of a copy.
func (s *StartTimer) Arrived(e transport.Event) {
	who := entrant{e.Kind, e.Key}
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.running[who]; current.bound {
		s.dispatch.WithLabelValues(e.Kind).Observe(s.clock.Since(current.began).Seconds())
		delete(s.running, who)
	}
}

// Describe implements prometheus.Collector.
func (s *StartTimer) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, out) }

// Collect implements prometheus.Collector.
func (s *StartTimer) Collect(out chan<- prometheus.Metric) {
	s.placement.Collect(out)
	s.dispatch.Collect(out)
}
