// Package metrics describes the fleet to Prometheus. Only the leader does, so that sums need no care.
package metrics

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("seedbed_"+name, help, labels, nil)
}

var (
	seedInfo      = describe("seed_info", "Always 1.", "seed", "location", "country", "seedlet_version", "kubernetes_version")
	seedPhase     = describe("seed_phase", "1 for the Seed's phase, and 0 for the others.", "seed", "phase")
	seedCondition = describe("seed_condition", "1 for the status of each of the Seed's conditions, and 0 for the others.", "seed", "condition", "status")
	seedCapacity  = describe("seed_capacity", "What the Seed's nodes offer, in cores, bytes or pieces.", "seed", "resource")
	seedUsed      = describe("seed_used", "What of that the fleet's workloads request.", "seed", "resource")
	seedFree      = describe("seed_free", "What of it is left after those and the spoke's other Pods.", "seed", "resource")
	seedWorkloads = describe("seed_workloads", "The workloads that are bound to the Seed.", "seed", "kind", "phase")
	seedExpiry    = describe("seed_credential_expiry_timestamp_seconds", "When the hub's credential for a Seed expires. There is no series for one that does not.", "seed")
	seedExpiring  = describe("seed_credential_expiring", "1 if that credential is in the last quarter of its life, and so has missed its renewal.", "seed")
	seedOrphans   = describe("seed_orphans", "The copies on the spoke that the hub has no record of.", "seed")
	spokeErrors   = describe("spoke_errors_total", "Calls to the spoke that failed.", "seed", "cause")

	fleetInfo      = describe("fleet_info", "Always 1.", "fleet", "hub_version")
	fleetHeartbeat = describe("fleet_heartbeat_timestamp_seconds", "When the hub last wrote that it is alive.")
	fleetWorkloads = describe("fleet_workloads", "All workloads, bound or not.", "kind", "phase")
	failoverHeld   = describe("fleet_failover_held", "1 while more than half the Seeds are out of reach.")
	fleetWaiting   = describe("fleet_waiting_workloads", "The workloads that are held up, by the reason in their condition.", "reason")
)

// Fleet is a prometheus.Collector that reads stored status at each scrape, so a removed Seed leaves no series.
type Fleet struct {
	// Hub is the hub's cache.
	Hub      client.Reader
	Failures func(seed string) map[string]uint64
}

// Describe sends nothing, which tells the registry that the series come and go.
func (Fleet) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (f Fleet) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	seeds, fleet := &seedbed.SeedList{}, &seedbed.Fleet{}
	err := errors.Join(f.Hub.List(ctx, seeds, client.UnsafeDisableDeepCopy), f.Hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet))
	if err != nil {
		return // the alert on a silent hub covers it
	}
	scrape(out).fleet(fleet)
	for i := range seeds.Items {
		seed := &seeds.Items[i]
		scrape(out).seed(seed)
		for cause, count := range f.Failures(seed.Name) {
			out <- prometheus.MustNewConstMetric(spokeErrors, prometheus.CounterValue, float64(count), seed.Name, cause)
		}
	}
}

type scrape chan<- prometheus.Metric

// gauge cannot fail on a label, as all have come through JSON, and so are UTF-8.
func (s scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (s scrape) flag(desc *prometheus.Desc, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(desc, value, labels...)
}

func (s scrape) totals(desc *prometheus.Desc, totals seedbed.Totals, labels ...string) {
	for kind, summary := range totals.Summary {
		for phase, count := range summary.Phases {
			s.gauge(desc, float64(count), append(labels, kind, phase)...)
		}
	}
}

func (s scrape) fleet(fleet *seedbed.Fleet) {
	s.gauge(fleetInfo, 1, fleet.Spec.ID, fleet.Status.HubVersion)
	s.gauge(fleetHeartbeat, float64(max(0, fleet.Status.LastHeartbeatTime.Unix())))
	s.flag(failoverHeld, seedstatus.FailoverHeld(fleet) != "")
	s.totals(fleetWorkloads, fleet.Status.Totals)
	for reason, count := range fleet.Status.Waiting {
		s.gauge(fleetWaiting, float64(count), reason)
	}
}

func (s scrape) seed(seed *seedbed.Seed) {
	name, status := seed.Name, &seed.Status
	s.gauge(seedInfo, 1, name, seed.Spec.Location, seed.Spec.Country, status.Versions.Seedlet, status.Versions.Cluster)
	for _, phase := range seedstatus.Phases {
		s.flag(seedPhase, status.Phase == phase, name, string(phase))
	}
	for conditionType, condition := range status.Conditions {
		for _, value := range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown} {
			s.flag(seedCondition, condition.Status == value, name, string(conditionType), strings.ToLower(string(value)))
		}
	}
	// What only the spoke can tell has no series while the spoke is out of sight.
	amounts := map[*prometheus.Desc]corev1.ResourceList{seedUsed: status.Used}
	if seedstatus.AccessTo(name, seed).Doubt.Reason == "" {
		amounts[seedCapacity], amounts[seedFree] = status.Capacity, status.Free
		s.gauge(seedOrphans, float64(status.Orphans), name)
	}
	for resource := range status.Capacity {
		for desc, list := range amounts {
			s.gauge(desc, new(list[resource].DeepCopy()).AsApproximateFloat64(), name, string(resource))
		}
	}
	s.totals(seedWorkloads, status.Totals, name)
	s.flag(seedExpiring, status.Conditions[seedbed.SeedKubeconfigValid].Reason == seedbed.ReasonCredentialExpiring, name)
	if expires := status.Credential.Expires; expires != nil {
		s.gauge(seedExpiry, float64(expires.Unix()), name)
	}
}
