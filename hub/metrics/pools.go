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
	poolWanted    = describe("pool_wanted_sandboxes", "The number of unclaimed members that a pool should have, which is the spec.replicas of its SandboxSet.", "namespace", "pool")
	poolAvailable = describe("pool_available_sandboxes", "The number of unclaimed members of a pool (SandboxSet) that are ready to be claimed.", "namespace", "pool")
	poolClaims    = describe("pool_claims_total", "The number of SandboxClaims on a pool, by result: hit if the pool had enough ready members when the claim arrived, and otherwise miss.", "namespace", "pool", "result")
)

// Claims is a prometheus.Collector for pools and their claims. A deleted SandboxSet leaves no series behind.
type Claims struct {
	hub      client.Reader
	clock    clock.PassiveClock
	duration *prometheus.HistogramVec

	mu     sync.Mutex
	began  map[client.ObjectKey]time.Time
	counts map[claimResult]float64
}

// claimResult is the key by which claims are counted.
type claimResult struct {
	set client.ObjectKey
	hit bool
}

// NewClaims returns a collector that reads SandboxSets from hub, which should be the hub's cache.
func NewClaims(hub client.Reader, clk clock.PassiveClock) *Claims {
	c := &Claims{hub: hub, clock: clk, began: map[client.ObjectKey]time.Time{}, counts: map[claimResult]float64{}}
	c.duration = histogram("seedbed_claim_duration_seconds", "The time in seconds from when the leading hub first reconciles a SandboxClaim until the claim is completed, by the reason of its Completed condition.", "reason")
	c.duration.WithLabelValues(agents.ReasonAllReplicasClaimed)
	return c
}

// Started starts timing a claim.
func (c *Claims) Started(claim client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.began[claim] = c.clock.Now()
}

// Completed records the duration of a claim that has completed with the given reason.
func (c *Claims) Completed(claim client.ObjectKey, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if began, timed := c.began[claim]; timed {
		c.duration.WithLabelValues(reason).Observe(c.clock.Since(began).Seconds())
	}
	delete(c.began, claim)
}

// Forget stops timing a claim that has been deleted.
func (c *Claims) Forget(claim client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.began, claim)
}

// CountArrival counts a new claim on a SandboxSet. hit means that the pool had enough ready members.
func (c *Claims) CountArrival(set client.ObjectKey, hit bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[claimResult{set, hit}]++
}

// Describe sends nothing. That makes this an unchecked collector, whose series may come and go.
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
	// Keep only the counts of the SandboxSets that still exist.
	kept := map[claimResult]float64{}
	for i := range sets.Items {
		set := &sets.Items[i]
		scrape(out).gauge(poolWanted, float64(set.Spec.Replicas), set.Namespace, set.Name)
		scrape(out).gauge(poolAvailable, float64(set.Status.AvailableReplicas), set.Namespace, set.Name)
		for result, hit := range map[string]bool{"hit": true, "miss": false} {
			key := claimResult{client.ObjectKeyFromObject(set), hit}
			kept[key] = c.counts[key]
			out <- prometheus.MustNewConstMetric(poolClaims, prometheus.CounterValue, kept[key], set.Namespace, set.Name, result)
		}
	}
	c.counts = kept
}
