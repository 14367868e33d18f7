// Package handshake computes the spec that the hub writes to a spoke's Seedlet, and interprets the status that the seedlet writes
// back. It does no I/O.
package handshake

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/podfields"
	"github.com/seedbed-dev/seedbed/internal/resources/capacity"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// MaxValueLength is the number of bytes to which the hub cuts a version or an id that a spoke reports.
	MaxValueLength = 128
	maxRuntimes    = 64
	maxTrusted     = 256
	maxFormerHubs  = 16
)

// Spec returns the Seedlet spec for a Seed's spoke.
func Spec(seed *seedbed.Seed, fleetID, hubID string) seedbed.SeedletSpec {
	spec := seedbed.SeedletSpec{FleetID: fleetID, HubID: hubID, Seed: seed.Name, Datacenters: map[string]seedbed.PodSettings{}}
	for name, datacenter := range seed.Spec.EffectiveDatacenters() {
		spec.Datacenters[name] = *datacenter.PodSettings.DeepCopy()
	}
	return spec
}

// ReleasedSpec returns the Seedlet spec for a spoke that has left its fleet. The spec keeps the datacenters, because workloads that
// stay on the spoke may need new Pods.
func ReleasedSpec(spec *seedbed.SeedletSpec) seedbed.SeedletSpec {
	return seedbed.SeedletSpec{Datacenters: spec.Datacenters}
}

// CheckOtherFleet reports whether the spoke belongs to another fleet. If so, the Cause says that for the Seed's status.
func CheckOtherFleet(seedlet *seedbed.Seedlet, fleetID string) (conditions.Cause, bool) {
	other := seedlet.Spec.FleetID
	return conditions.False(seedbed.ReasonOtherFleet,
		"The spoke belongs to fleet %q: delete its Seed on that fleet's hub or, if that hub is gone, delete the Seedlet on the spoke", other), other != "" && other != fleetID
}

// FormerHubs returns the value of spec.formerHubs that the hub with the given id should write. If another hub controls the spoke
// now, that hub is added at the front.
func FormerHubs(spec *seedbed.SeedletSpec, hubID string) []string {
	former := spec.FormerHubs
	if spec.HubID != "" && spec.HubID != hubID {
		former = append([]string{spec.HubID}, former...)
	}
	return former[:min(len(former), maxFormerHubs)]
}

// FillReport adds the seedlet's version, capabilities and nodes to the report, and returns the workload kinds that the spoke
// serves. A spoke is not trusted, so FillReport limits the size of each value, and drops kinds and Pod fields that the hub does
// not know.
func FillReport(seedlet *seedbed.Seedlet, known []workload.Kind, report *seedstatus.Report) []workload.Kind {
	reported := seedlet.Status.Capabilities
	report.Versions.Seedlet = text.Clip(seedlet.Status.Version, MaxValueLength)
	report.Capabilities = &seedbed.Capabilities{
		SandboxRuntime: seedbed.SandboxRuntime(text.Clip(string(reported.SandboxRuntime), MaxValueLength)), NetworkPolicy: seedbed.NetworkEnforcement(text.Clip(string(reported.NetworkPolicy), MaxValueLength)),
		Freeze: reported.Freeze, Sleep: reported.Sleep, Fence: reported.Fence, Agent: reported.Agent,
	}
	report.Nodes = capacity.Bound(seedlet.Status.Nodes)
	report.Capabilities.Runtimes, report.Capabilities.TrustedNamespaces = boundedNames(reported.Runtimes, maxRuntimes), boundedNames(reported.TrustedNamespaces, maxTrusted)
	report.Capabilities.PodFields = podfields.Known(reported.PodFields)
	var kinds []workload.Kind
	for _, kind := range known {
		if slices.Contains(reported.Kinds, kind.Name()) {
			kinds = append(kinds, kind)
			report.Capabilities.Kinds = append(report.Capabilities.Kinds, kind.Name())
		}
	}
	report.Conditions[seedbed.SeedClusterInitialized] = conditions.True(seedbed.ReasonCRDsServed)
	if len(kinds) == 0 {
		report.Conditions[seedbed.SeedClusterInitialized] = noKinds
	}
	return kinds
}

// boundedNames returns at most limit names, without duplicates and without names that are too long to be valid.
func boundedNames(all []string, limit int) (names []string) {
	for _, name := range all[:min(len(all), limit)] {
		if len(name) <= validation.DNS1123SubdomainMaxLength && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

var noKinds = conditions.False(seedbed.ReasonCRDsMissing,
	"The spoke serves no workload kind: if its seedlet runs with --sandbox-runtime=external, install the external Sandbox controller and its CRDs")

// SeedletCondition returns the cause of the Seed's condition ResourcesReconciled. kinds is the number of workload kinds that the spoke
// serves.
func SeedletCondition(seedlet *seedbed.Seedlet, kinds int, alive bool) conditions.Cause {
	if !alive {
		return conditions.False(seedbed.ReasonSeedletSilent, "The seedlet's heartbeat has stopped: check its Pod and log on the spoke")
	}
	if !SpecObserved(seedlet) {
		return conditions.False(seedbed.ReasonSpecPending, "The seedlet has not applied its latest spec yet: if this continues, check the seedlet's log on the spoke")
	}
	if err := version.CheckSeedlet(version.Current, seedlet.Status.Version); err != nil {
		return conditions.False(seedbed.ReasonSeedletIncompatible, "%v", err)
	}
	if kinds == 0 {
		return noKinds
	}
	return conditions.True(seedbed.ReasonSeedletReady)
}

// SpecObserved reports whether the Seedlet has a spec from a hub, and the seedlet has observed the latest generation of that spec.
func SpecObserved(seedlet *seedbed.Seedlet) bool {
	return seedlet.Spec.FleetID != "" && seedlet.Status.ObservedGeneration == seedlet.Generation
}

// HeartbeatMonitor decides whether a seedlet is alive. It measures on the hub's clock how long ago the heartbeat last changed, so
// the spoke's clock does not matter.
type HeartbeatMonitor struct {
	// presumedDead keeps a seedlet whose heartbeat had already stopped from counting as alive after the hub restarts.
	presumedDead bool
	last         metav1.Time
	changedAt    time.Time
}

// NewHeartbeatMonitor returns a monitor that starts from the Seed's stored status.
func NewHeartbeatMonitor(seed *seedbed.Seed) HeartbeatMonitor {
	return HeartbeatMonitor{presumedDead: seed.Status.Conditions[seedbed.SeedResourcesReconciled].Reason == seedbed.ReasonSeedletSilent}
}

// Observe records the heartbeat time that the Seedlet has now.
func (m *HeartbeatMonitor) Observe(heartbeat metav1.Time, now time.Time) {
	switch {
	case m.changedAt.IsZero():
		m.last, m.changedAt = heartbeat, now
	case !heartbeat.Equal(&m.last):
		m.last, m.changedAt, m.presumedDead = heartbeat, now, false
	}
}

// Alive reports whether the heartbeat has changed within the timeout.
func (m *HeartbeatMonitor) Alive(now time.Time, timeout time.Duration) bool {
	return !m.presumedDead && now.Sub(m.changedAt) < timeout
}
