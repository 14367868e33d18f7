// Package metrics defines the hub's Prometheus metrics. Only the leader exports those of the fleet, so a sum over all replicas
// counts nothing twice. The help texts are published as reference documentation, so each must make sense on its own.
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
	seedInfo      = describe("seed_info", "Information about a Seed, in the labels: its location, its country, and the versions of its seedlet and of Kubernetes. The value is always 1.", "seed", "location", "country", "seedlet_version", "kubernetes_version")
	seedPhase     = describe("seed_phase", "The phase of a Seed. The value is 1 for the current phase, and 0 for each other phase.", "seed", "phase")
	seedCondition = describe("seed_condition", "The status of each condition of a Seed. The value is 1 for the current status (true, false or unknown), and 0 for the other two.", "seed", "condition", "status")
	seedCapacity  = describe("seed_capacity", "The total amount of a resource that a Seed offers, in cores for cpu, in bytes for memory and storage, and otherwise as a count. Absent while the Seed is unreachable or its status is stale.", "seed", "resource")
	seedUsed      = describe("seed_used", "The amount of a resource that is allocated to the fleet's workloads on a Seed, in cores for cpu, in bytes for memory and storage, and otherwise as a count.", "seed", "resource")
	seedFree      = describe("seed_free", "The amount of a resource on a Seed that neither the fleet's workloads nor the spoke's other Pods request, in cores for cpu, in bytes for memory and storage, and otherwise as a count. Absent while the Seed is unreachable or its status is stale.", "seed", "resource")
	seedWorkloads = describe("seed_workloads", "The number of workloads that are bound to a Seed, by kind and phase.", "seed", "kind", "phase")
	seedExpiry    = describe("seed_credential_expiry_timestamp_seconds", "The Unix time at which the hub's credential for a Seed expires. Absent if the credential never expires.", "seed")
	seedExpiring  = describe("seed_credential_expiring", "1 if the hub's credential for a Seed is in the last quarter of its lifetime, which means that it was not renewed in time. Otherwise 0.", "seed")
	seedOrphans   = describe("seed_orphans", "The number of orphans on a Seed: copies on its spoke that belong to no workload on the hub. Absent while the Seed is unreachable or its status is stale.", "seed")
	spokeErrors   = describe("spoke_errors_total", "The number of failed calls from the hub to a Seed's spoke, including probes, by cause: unanswered, denied, invalid, throttled or server.", "seed", "cause")

	fleetInfo      = describe("fleet_info", "Information about the fleet, in the labels: its id and the version of the hub. The value is always 1.", "fleet", "hub_version")
	fleetHeartbeat = describe("fleet_heartbeat_timestamp_seconds", "The Unix time at which the hub last wrote its heartbeat to the status of the Fleet.")
	fleetWorkloads = describe("fleet_workloads", "The number of workloads on the hub, whether or not they are bound to a Seed, by kind and phase.", "kind", "phase")
	failoverHeld   = describe("fleet_failover_held", "1 while the hub starts no failover from some or all Seeds, because the fault may be its own. Otherwise 0.")
	fleetWaiting   = describe("fleet_waiting_workloads", "The number of unfinished workloads that are blocked, by the reason of the condition that blocks them.", "reason")
)

// Fleet is a prometheus.Collector for the Fleet and its Seeds. It reads their status at each scrape, so a deleted Seed leaves no
// series behind.
type Fleet struct {
	// Hub is the hub's cache.
	Hub client.Reader
	// Failures returns the number of failed calls to a Seed's spoke, by cause.
	Failures func(seed string) map[string]uint64
}

// Describe sends nothing. That makes this an unchecked collector, whose series may come and go.
func (Fleet) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (f Fleet) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	seeds, fleet := &seedbed.SeedList{}, &seedbed.Fleet{}
	err := errors.Join(f.Hub.List(ctx, seeds, client.UnsafeDisableDeepCopy), f.Hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet))
	if err != nil {
		return // The missing series trigger the alert for a silent hub.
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

// scrape is the output channel of one Collect call.
type scrape chan<- prometheus.Metric

// gauge sends one sample. It cannot panic on a label value, because all values were decoded from JSON and so are valid UTF-8.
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
	// Values that only the spoke can report have no series while the Seed's status cannot be trusted.
	amounts := map[*prometheus.Desc]corev1.ResourceList{seedUsed: status.Used}
	if seedstatus.AccessTo(name, seed).StaleCause.Reason == "" {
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
