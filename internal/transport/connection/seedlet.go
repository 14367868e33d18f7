package connection

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// seedletPatience allows for two lost heartbeats, or for a new seedlet to take the lease.
	seedletPatience = 35 * time.Second
	// specPatience is how long a seedlet may take over a new spec before it shows.
	specPatience = 3 * time.Second
)

var seedletKey = client.ObjectKey{Name: seedbed.SeedletName}

// meetSeedlet is the probe: it reads the spoke's Seedlet, keeps its spec current,
// and adds what it finds to the report. It returns the kinds to watch.
func (l *link) meetSeedlet(ctx context.Context, seed *seedbed.Seed, report *seedstatus.Report) ([]workload.Kind, error) {
	options := l.provider.options
	seedlet := &seedbed.Seedlet{}
	err := l.endpoint.probes.Get(ctx, seedletKey, seedlet)
	if apierrors.IsNotFound(err) {
		const message = `The spoke has no seedlet yet: unless one is starting, run "seedbed join" or install the seedlet's chart there`
		report.Findings[seedbed.SeedClusterInitialized] = conditions.False(seedbed.ReasonCRDsMissing, message)
		report.Findings[seedbed.SeedResourcesReconciled] = conditions.False(seedbed.ReasonSeedletMissing, message)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if finding, other := handshake.OtherFleet(seedlet, options.FleetID); other {
		l.provider.Registry.Release(l.name)
		return nil, invalid(finding.Reason, "%s", finding.Message)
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
	l.pulse.Observe(seedlet.Status.LastHeartbeatTime, now)
	if !handshake.TookSpec(seedlet) && now.Sub(l.spec.sent) < specPatience {
		return nil, errUndecided
	}

	kinds := handshake.Describe(seedlet, options.Kinds, report)
	report.ClusterID, report.Inherited = l.pinned, len(seedlet.Spec.FormerHubs) > 0
	report.Findings[seedbed.SeedResourcesReconciled] = handshake.Judge(seedlet, len(kinds), l.pulse.Alive(now, seedletPatience))
	if l.spec.refusal != nil {
		report.Findings[seedbed.SeedResourcesReconciled] = conditions.False(seedbed.ReasonSpecPending,
			"The spoke refuses the Seedlet's spec, which will be sent again: %s", reconciler.StableMessage(l.spec.refusal))
	}
	return kinds, nil
}

func releaseSeedlet(ctx context.Context, e *endpoint, options Options) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		seedlet := &seedbed.Seedlet{}
		if err := e.probes.Get(ctx, seedletKey, seedlet); err != nil || seedlet.Spec.FleetID != options.FleetID || seedlet.Spec.HubID != options.HubID {
			return client.IgnoreNotFound(err)
		}
		seedlet.Spec = handshake.Released(&seedlet.Spec)
		return e.probes.Update(ctx, seedlet)
	})
}
