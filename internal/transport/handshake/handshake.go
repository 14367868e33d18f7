// Package meeting holds what the hub writes in a spoke's Seedlet, and what it makes of the
// answer, over any transport. It is pure.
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
	// MaxWord is the most bytes that the hub keeps of a version or an id that a spoke gives.
	MaxWord       = 128
	maxRuntimes   = 64
	maxTrusted    = 256
	maxFormerHubs = 16
)

// Spec returns what the hub tells a Seed's spoke.
func Spec(seed *seedbed.Seed, fleetID, hubID string) seedbed.SeedletSpec {
	spec := seedbed.SeedletSpec{FleetID: fleetID, HubID: hubID, Seed: seed.Name, Datacenters: map[string]seedbed.PodSettings{}}
	for name, datacenter := range seed.Spec.EffectiveDatacenters() {
		spec.Datacenters[name] = *datacenter.PodSettings.DeepCopy()
	}
	return spec
}

// Released returns the spec of a spoke that has left its fleet. Workloads that stay may need new Pods, so it keeps the datacenters.
func Released(spec *seedbed.SeedletSpec) seedbed.SeedletSpec {
	return seedbed.SeedletSpec{Datacenters: spec.Datacenters}
}

// OtherFleet is the finding, if there is one, that the spoke is not this fleet's to use.
func OtherFleet(seedlet *seedbed.Seedlet, fleetID string) (conditions.Cause, bool) {
	other := seedlet.Spec.FleetID
	return conditions.False(seedbed.ReasonOtherFleet,
		"The spoke belongs to fleet %q: delete its Seed on that fleet's hub or, if that hub is gone, the Seedlet on the spoke", other), other != "" && other != fleetID
}

// FormerHubs adds the hub that holds the spoke, if that is another.
func FormerHubs(spec *seedbed.SeedletSpec, hubID string) []string {
	former := spec.FormerHubs
	if spec.HubID != "" && spec.HubID != hubID {
		former = append([]string{spec.HubID}, former...)
	}
	return former[:min(len(former), maxFormerHubs)]
}

// Describe takes from a seedlet's own word only what the hub knows of, and returns the kinds served.
func Describe(seedlet *seedbed.Seedlet, known []workload.Kind, report *seedstatus.Report) []workload.Kind {
	said := seedlet.Status.Capabilities
	report.Versions.Seedlet = text.Clip(seedlet.Status.Version, MaxWord)
	report.Capabilities = &seedbed.Capabilities{SandboxRuntime: seedbed.SandboxRuntime(text.Clip(string(said.SandboxRuntime), MaxWord)), Freeze: said.Freeze, Fence: said.Fence}
	report.Nodes = capacity.Bound(seedlet.Status.Nodes)
	report.Capabilities.Runtimes, report.Capabilities.TrustedNamespaces = someNames(said.Runtimes, maxRuntimes), someNames(said.TrustedNamespaces, maxTrusted)
	report.Capabilities.PodFields = podfields.Known(said.PodFields)
	var kinds []workload.Kind
	for _, kind := range known {
		if slices.Contains(said.Kinds, kind.Name()) {
			kinds = append(kinds, kind)
			report.Capabilities.Kinds = append(report.Capabilities.Kinds, kind.Name())
		}
	}
	report.Findings[seedbed.SeedClusterInitialized] = conditions.True(seedbed.ReasonCRDsServed)
	if len(kinds) == 0 {
		report.Findings[seedbed.SeedClusterInitialized] = noKinds
	}
	return kinds
}

func someNames(all []string, most int) (names []string) {
	for _, name := range all[:min(len(all), most)] {
		if len(name) <= validation.DNS1123SubdomainMaxLength && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

var noKinds = conditions.False(seedbed.ReasonCRDsMissing,
	"The spoke serves no workload kind: if its seedlet has --sandbox-runtime=external, install that controller and its CRDs")

// Judge returns the finding for ResourcesReconciled.
func Judge(seedlet *seedbed.Seedlet, kinds int, alive bool) conditions.Cause {
	if !alive {
		return conditions.False(seedbed.ReasonSeedletSilent, "The seedlet's heartbeat has stopped: check its Pod and log on the spoke")
	}
	if !TookSpec(seedlet) {
		return conditions.False(seedbed.ReasonSpecPending, "The seedlet has not taken its spec yet: if this lasts, check its log on the spoke")
	}
	if err := version.CheckSeedlet(version.Current, seedlet.Status.Version); err != nil {
		return conditions.False(seedbed.ReasonSeedletIncompatible, "%v", err)
	}
	if kinds == 0 {
		return noKinds
	}
	return conditions.True(seedbed.ReasonSeedletReady)
}

// TookSpec reports whether the seedlet works by the spec that it has.
func TookSpec(seedlet *seedbed.Seedlet) bool {
	return seedlet.Spec.FleetID != "" && seedlet.Status.ObservedGeneration == seedlet.Generation
}

// HeartbeatMonitor tells whether a seedlet lives by watching its heartbeat move, on the hub's own clock.
type HeartbeatMonitor struct {
	// presumedDead keeps a hub restart from reviving a seedlet that was already silent.
	presumedDead bool
	last         metav1.Time
	movedAt      time.Time
}

// NewHeartbeatMonitor starts from what the Seed's status last said.
func NewHeartbeatMonitor(seed *seedbed.Seed) HeartbeatMonitor {
	return HeartbeatMonitor{presumedDead: seed.Status.Conditions[seedbed.SeedResourcesReconciled].Reason == seedbed.ReasonSeedletSilent}
}

// Observe takes in a heartbeat.
func (p *HeartbeatMonitor) Observe(heartbeat metav1.Time, now time.Time) {
	switch {
	case p.movedAt.IsZero():
		p.last, p.movedAt = heartbeat, now
	case !heartbeat.Equal(&p.last):
		p.last, p.movedAt, p.presumedDead = heartbeat, now, false
	}
}

// Alive reports whether the heartbeat has moved within the patience.
func (p *HeartbeatMonitor) Alive(now time.Time, patience time.Duration) bool {
	return !p.presumedDead && now.Sub(p.movedAt) < patience
}
