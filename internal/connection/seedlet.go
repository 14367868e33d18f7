package connection

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/capacity"
	"github.com/seedbed-dev/seedbed/internal/health"
	"github.com/seedbed-dev/seedbed/internal/reconciling"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// seedletPatience allows for two lost heartbeats, or for a new seedlet to take the lease.
	seedletPatience = 35 * time.Second
	// specPatience is how long a seedlet may take over a new spec before it shows.
	specPatience = 3 * time.Second
	maxRuntimes  = 64
	maxTrusted   = 256
)

var seedletKey = client.ObjectKey{Name: seedbed.SeedletName}

// meetSeedlet is the probe: it reads the spoke's Seedlet, keeps its spec current,
// and adds what it finds to the report. It returns the kinds to watch.
func (l *link) meetSeedlet(ctx context.Context, seed *seedbed.Seed, report *health.Report) ([]workload.Kind, error) {
	options := l.provider.options
	seedlet := &seedbed.Seedlet{}
	err := l.endpoint.probes.Get(ctx, seedletKey, seedlet)
	if apierrors.IsNotFound(err) {
		const message = `The spoke has no seedlet: run "seedbed join", or install the seedlet's chart there`
		report.Findings[seedbed.SeedClusterInitialized] = health.Bad(seedbed.ReasonCRDsMissing, message)
		report.Findings[seedbed.SeedResourcesReconciled] = health.Bad(seedbed.ReasonSeedletMissing, message)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if other := seedlet.Spec.FleetID; other != "" && other != options.FleetID {
		l.provider.registry.release(l.name)
		return nil, invalid(seedbed.ReasonOtherFleet,
			"The spoke belongs to fleet %q: delete its Seed on that fleet's hub or, if that hub is gone, the Seedlet on the spoke", other)
	}
	if err := checkCustody(seedlet, options.HubID); err != nil {
		return nil, err
	}
	l.pinned = l.identity.clusterID

	now := options.Clock.Now()
	if err := l.sendSpec(ctx, seed, seedlet, now); err != nil {
		return nil, err
	}
	l.renewLeases(ctx, seedlet)
	l.pulse.observe(seedlet.Status.LastHeartbeatTime, now)
	if !tookSpec(seedlet) && now.Sub(l.spec.sent) < specPatience {
		return nil, errUndecided
	}

	kinds := describe(seedlet, options.Kinds, report)
	report.ClusterID, report.Inherited = l.pinned, len(seedlet.Spec.FormerHubs) > 0
	report.Findings[seedbed.SeedResourcesReconciled] = judge(seedlet, len(kinds), l.pulse.alive(now))
	if l.spec.refusal != nil {
		report.Findings[seedbed.SeedResourcesReconciled] = health.Bad(seedbed.ReasonSpecPending,
			"The spoke refuses the Seedlet's spec, which will be sent again: %s", reconciling.Wording(l.spec.refusal))
	}
	return kinds, nil
}

// describe takes from a seedlet's own word only what the hub knows of, and returns the kinds served.
func describe(seedlet *seedbed.Seedlet, known []workload.Kind, report *health.Report) []workload.Kind {
	said := seedlet.Status.Capabilities
	report.Versions.Seedlet = text.Clip(seedlet.Status.Version, maxVersion)
	report.Capabilities = &seedbed.Capabilities{SandboxRuntime: seedbed.SandboxRuntime(text.Clip(string(said.SandboxRuntime), maxVersion)), Freeze: said.Freeze, Fence: said.Fence}
	report.Nodes = capacity.Bound(seedlet.Status.Nodes)
	report.Capabilities.Runtimes, report.Capabilities.TrustedNamespaces = someNames(said.Runtimes, maxRuntimes), someNames(said.TrustedNamespaces, maxTrusted)
	var kinds []workload.Kind
	for _, kind := range known {
		if slices.Contains(said.Kinds, kind.Name()) {
			kinds = append(kinds, kind)
			report.Capabilities.Kinds = append(report.Capabilities.Kinds, kind.Name())
		}
	}
	report.Findings[seedbed.SeedClusterInitialized] = health.Good(seedbed.ReasonCRDsServed)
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

var noKinds = health.Bad(seedbed.ReasonCRDsMissing,
	"The spoke serves no workload kind: if its seedlet has --sandbox-runtime=external, install that controller and its CRDs")

func judge(seedlet *seedbed.Seedlet, kinds int, alive bool) health.Finding {
	if !alive {
		return health.Bad(seedbed.ReasonSeedletSilent, "The seedlet's heartbeat has stopped: check its Pod and log on the spoke")
	}
	if !tookSpec(seedlet) {
		return health.Bad(seedbed.ReasonSpecPending, "The seedlet has not taken its spec yet: if this lasts, check its log on the spoke")
	}
	if err := version.CheckSeedlet(version.Current, seedlet.Status.Version); err != nil {
		return health.Bad(seedbed.ReasonSeedletIncompatible, "%v", err)
	}
	if kinds == 0 {
		return noKinds
	}
	return health.Good(seedbed.ReasonSeedletReady)
}

func tookSpec(seedlet *seedbed.Seedlet) bool {
	return seedlet.Spec.FleetID != "" && seedlet.Status.ObservedGeneration == seedlet.Generation
}

func releaseSeedlet(ctx context.Context, e *endpoint, options Options) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		seedlet := &seedbed.Seedlet{}
		if err := e.probes.Get(ctx, seedletKey, seedlet); err != nil || seedlet.Spec.FleetID != options.FleetID || seedlet.Spec.HubID != options.HubID {
			return client.IgnoreNotFound(err)
		}
		seedlet.Spec = seedbed.SeedletSpec{Datacenters: seedlet.Spec.Datacenters} // workloads that stay may need new Pods
		return e.probes.Update(ctx, seedlet)
	})
}

// pulse tells whether a seedlet lives by watching its heartbeat move, on the hub's own clock.
type pulse struct {
	// presumedDead keeps a hub restart from reviving a seedlet that was already silent.
	presumedDead bool
	last         metav1.Time
	movedAt      time.Time
}

func (p *pulse) observe(heartbeat metav1.Time, now time.Time) {
	switch {
	case p.movedAt.IsZero():
		p.last, p.movedAt = heartbeat, now
	case !heartbeat.Equal(&p.last):
		p.last, p.movedAt, p.presumedDead = heartbeat, now, false
	}
}

func (p *pulse) alive(now time.Time) bool {
	return !p.presumedDead && now.Sub(p.movedAt) < seedletPatience
}
