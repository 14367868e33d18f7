package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/seedbed-dev/seedbed/hub/relay"
)

var (
	relayLinks       = describe("relay_links", "The number of links that end in this replica of the hub, by kind: control or data. Every replica exports it.", "kind")
	relayOpenStreams = describe("relay_open_streams", "The number of open streams on the links that end in this replica of the hub, by the kind of link. Every replica exports it.", "kind")
	relayStreams     = describe("relay_streams_total", "The number of streams that seedlets have answered on the links that end in this replica of the hub. Every replica exports it.")
	relayRefusals    = describe("relay_refused_links_total", "The number of links that this replica of the hub has refused, by reason: LinkCredentialRejected or OtherCluster. Every replica exports it.", "reason")
)

// Relay is a prometheus.Collector for the relay of this process.
type Relay func() relay.Stats

// Describe implements prometheus.Collector.
func (r Relay) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(r, out) }

// Collect implements prometheus.Collector.
func (r Relay) Collect(out chan<- prometheus.Metric) {
	stats := r()
	for kind, links := range stats.Links {
		scrape(out).gauge(relayLinks, float64(links), string(kind))
		scrape(out).gauge(relayOpenStreams, float64(stats.OpenStreams[kind]), string(kind))
	}
	out <- prometheus.MustNewConstMetric(relayStreams, prometheus.CounterValue, float64(stats.StreamsOpened))
	for reason, count := range stats.Refused {
		out <- prometheus.MustNewConstMetric(relayRefusals, prometheus.CounterValue, float64(count), reason)
	}
}
