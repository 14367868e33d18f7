package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var edgeOpenRequests = describe("edge_open_requests", "The number of open requests in this replica of the edge, which includes streams and WebSockets. Only the edge exports it.")

// Edge is a prometheus.Collector for the edge.
type Edge struct {
	// OpenRequests must be set before the collector is registered.
	OpenRequests func() int64
	calls        *prometheus.HistogramVec
}

// NewEdge returns an Edge that has observed no calls.
func NewEdge() *Edge {
	return &Edge{calls: histogram("seedbed_edge_call_duration_seconds", "How long this replica of the edge took for a call to E2B's control API, by route and HTTP status. Only the edge exports it.", "route", "code")}
}

// ObserveCall records a call to the control API.
func (e *Edge) ObserveCall(route string, status int, took time.Duration) {
	e.calls.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// Describe implements prometheus.Collector.
func (e *Edge) Describe(out chan<- *prometheus.Desc) {
	out <- edgeOpenRequests
	e.calls.Describe(out)
}

// Collect implements prometheus.Collector.
func (e *Edge) Collect(out chan<- prometheus.Metric) {
	scrape(out).gauge(edgeOpenRequests, float64(e.OpenRequests()))
	e.calls.Collect(out)
}
