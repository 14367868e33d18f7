package connection

import (
	"bytes"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// identityTTL is how often the cluster's id and version are read again.
const identityTTL = time.Minute

type identity struct {
	clusterID string
	version   string
	readAt    time.Time
}

// check connects to the spoke if necessary, probes the spoke, and keeps its cache running. When nothing has changed, a check
// costs the spoke one GET.
func (m *monitor) check(ctx context.Context, target Target) (*seedstatus.Report, error) {
	if err := m.ensureEndpoint(target); err != nil {
		return nil, err
	}
	if err := m.identify(ctx, target.Seed); err != nil {
		return nil, err
	}
	report := &seedstatus.Report{
		Versions: seedbed.SeedVersions{Cluster: m.identity.version},
		Conditions: map[seedbed.SeedConditionType]conditions.Cause{
			seedbed.SeedKubeconfigValid: conditions.True(seedbed.ReasonKubeconfigAccepted),
			seedbed.SeedReachable:       conditions.True(seedbed.ReasonProbeSucceeded),
		},
	}
	kinds, err := m.probeSeedlet(ctx, target.Seed, report)
	if err != nil {
		return nil, err
	}
	return report, m.ensureSpoke(ctx, kinds)
}

// ensureEndpoint creates a new endpoint when the kubeconfig or the way to the spoke changes. The engaged Spoke keeps using its old endpoint until the
// Spoke that replaces it has synced.
func (m *monitor) ensureEndpoint(target Target) error {
	if !bytes.Equal(m.lastKubeconfig, target.Kubeconfig) {
		m.lastKubeconfig, m.consecutiveFailures, m.lifetime = target.Kubeconfig, 0, credential.Lifetime{}
	}
	if target.Blocked != (Blocked{}) {
		return &checkError{condition: target.Blocked.Condition, cause: target.Blocked.Cause, immediate: true}
	}
	if m.endpoint != nil && bytes.Equal(m.endpoint.kubeconfig, target.Kubeconfig) && m.endpoint.tunnelled == target.Seed.Spec.Connection.Tunnelled() {
		return nil
	}
	next, err := newEndpoint(target.Kubeconfig, m.provider.tunnelTo(target.Seed), &m.failedCalls)
	if err != nil {
		return err
	}
	if m.endpoint != nil && (m.live == nil || m.live.endpoint != m.endpoint) {
		m.endpoint.close()
	}
	m.endpoint, m.identity, m.lifetime = next, identity{}, credential.LifetimeOf(next.config)
	return nil
}

// identify reads the cluster's id and version. It checks that the kubeconfig leads to this Seed's cluster, and that no other Seed
// has that cluster.
func (m *monitor) identify(ctx context.Context, seed *seedbed.Seed) error {
	options := m.provider.options
	if options.Clock.Since(m.identity.readAt) < identityTTL {
		return nil
	}
	clusterID, err := handshake.ReadClusterID(ctx, m.endpoint.probes)
	if err != nil {
		return err
	}
	id := text.Clip(clusterID, handshake.MaxValueLength)
	if refusal, err := m.provider.Registry.Acquire(ctx, seed, id, m.pinnedClusterID, "kubeconfig"); err != nil {
		return err
	} else if refusal.Reason != "" {
		return invalidKubeconfig(refusal.Reason, "%s", refusal.Message)
	}
	version, err := m.endpoint.serverVersion(ctx)
	if err != nil {
		return err
	}
	m.identity = identity{clusterID: id, version: text.Clip(version, handshake.MaxValueLength), readAt: options.Clock.Now()}
	return nil
}

// ensureSpoke makes sure that a Spoke is engaged for the current endpoint and kinds. A Spoke is engaged even if there are no
// kinds, because its credential must still be renewed.
func (m *monitor) ensureSpoke(ctx context.Context, kinds []workload.Kind) error {
	if m.live != nil && len(kinds) == 0 {
		// The seedlet is missing, but the copies still exist, so the hub keeps watching them.
		kinds = m.live.Kinds
	}
	current := func(spoke *Spoke) bool {
		return spoke != nil && spoke.endpoint == m.endpoint && slices.Equal(spoke.Kinds, kinds)
	}
	if m.syncing != nil && !current(m.syncing) {
		m.syncing.stop()
		m.syncing = nil
	}
	switch {
	case current(m.live):
		return m.live.watches.check()
	case m.syncing == nil:
		spoke, err := startSpoke(ctx, m.endpoint, kinds, m.provider.options)
		if err != nil {
			return err
		}
		m.syncing = spoke
	}
	if err := m.syncing.watches.check(); err != nil {
		return err
	}
	if !m.syncing.watches.ready() {
		return errUndecided
	}
	return m.engage()
}

// engage replaces the live Spoke with the Spoke that has just synced.
func (m *monitor) engage() error {
	next := m.syncing
	m.syncing = nil
	old := m.swapLive(next)
	err := m.provider.aware.Engage(next.ctx, multicluster.ClusterName(m.name), next)
	if old != nil {
		old.stop()
		if old.endpoint != next.endpoint {
			// The delay lets the calls that are in flight finish.
			time.AfterFunc(CallTimeout, old.endpoint.close)
		}
	}
	go m.watchLink(next.ctx)
	if err != nil {
		return watchFailed(err)
	}
	return nil
}
