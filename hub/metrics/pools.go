package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

var (
	poolWanted    = describe("pool_wanted_sandboxes", "The SandboxSet's spec.replicas.", "namespace", "pool")
	poolAvailable = describe("pool_available_sandboxes", "Its members that a claim can take now.", "namespace", "pool")
	poolClaims    = describe("pool_claims_total", "Claims that the stock covered on arrival (hit), and those that it did not (miss).", "namespace", "pool", "result")
)

// Claims is a prometheus.Collector for pools and their claims. A set that is deleted leaves no series.
type Claims struct {
	hub      client.Reader
	clock    clock.PassiveClock
	duration *prometheus.HistogramVec

	mu    sync.Mutex
	began map[client.ObjectKey]time.Time
	taken map[client.ObjectKey]takings
}

type takings struct{ hits, misses float64 }

// NewClaims takes the hub's cache.
func NewClaims(hub client.Reader, clk clock.PassiveClock) *Claims {
	c := &Claims{hub: hub, clock: clk, began: map[client.ObjectKey]time.Time{}, taken: map[client.ObjectKey]takings{}}
	c.duration = histogram("seedbed_claim_duration_seconds", "From when the leader takes a claim up until it has ended, by the reason of that.", "reason")
	c.duration.WithLabelValues(agents.ReasonAllReplicasClaimed)
	return c
}

// Began starts a claim's clock.
func (c *Claims) Began(claim client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.began[claim] = c.clock.Now()
}

// Ended stops it.
func (c *Claims) Ended(claim client.ObjectKey, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if began, timed := c.began[claim]; timed {
		c.duration.WithLabelValues(reason).Observe(c.clock.Since(began).Seconds())
	}
	delete(c.began, claim)
}

// Forget drops a claim that is gone.
func (c *Claims) Forget(claim client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.began, claim)
}

// Arrived counts a new claim on that set.
func (c *Claims) Arrived(set client.ObjectKey, hit bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.taken[set]
	if hit {
		t.hits++
	} else {
		t.misses++
	}
	c.taken[set] = t
}

// Describe sends nothing, which tells the registry that the series come and go.
func (*Claims) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c *Claims) Collect(out chan<- prometheus.Metric) {
	c.duration.Collect(out)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	sets := &agents.SandboxSetList{}
	if c.hub.List(ctx, sets, client.UnsafeDisableDeepCopy) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	living := map[client.ObjectKey]takings{}
	for i := range sets.Items {
		set, key := &sets.Items[i], client.ObjectKeyFromObject(&sets.Items[i])
		living[key] = c.taken[key]
		scrape(out).gauge(poolWanted, float64(set.Spec.Replicas), set.Namespace, set.Name)
		scrape(out).gauge(poolAvailable, float64(set.Status.AvailableReplicas), set.Namespace, set.Name)
		for result, count := range map[string]float64{"hit": living[key].hits, "miss": living[key].misses} {
			out <- prometheus.MustNewConstMetric(poolClaims, prometheus.CounterValue, count, set.Namespace, set.Name, result)
		}
	}
	c.taken = living
}
