package connection

import (
	"bytes"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
func (l *link) check(ctx context.Context, target Target) (*seedstatus.Report, error) {
	if err := l.ensureEndpoint(target); err != nil {
		return nil, err
	}
	if err := l.identify(ctx, target.Seed); err != nil {
		return nil, err
	}
	report := &seedstatus.Report{
		Versions: seedbed.SeedVersions{Cluster: l.identity.version},
		Conditions: map[seedbed.SeedConditionType]conditions.Cause{
			seedbed.SeedKubeconfigValid: conditions.True(seedbed.ReasonKubeconfigAccepted),
			seedbed.SeedReachable:       conditions.True(seedbed.ReasonProbeSucceeded),
		},
	}
	kinds, err := l.probeSeedlet(ctx, target.Seed, report)
	if err != nil {
		return nil, err
	}
	return report, l.ensureSpoke(ctx, kinds)
}

// ensureEndpoint creates a new endpoint when the kubeconfig changes. The engaged Spoke keeps using its old endpoint until the
// Spoke that replaces it has synced.
func (l *link) ensureEndpoint(target Target) error {
	if !bytes.Equal(l.lastKubeconfig, target.Kubeconfig) {
		l.lastKubeconfig, l.consecutiveFailures, l.lifetime = target.Kubeconfig, 0, credential.Lifetime{}
	}
	if target.UnusableCause != (conditions.Cause{}) {
		return &checkError{condition: seedbed.SeedKubeconfigValid, cause: target.UnusableCause, immediate: true}
	}
	if l.endpoint != nil && bytes.Equal(l.endpoint.kubeconfig, target.Kubeconfig) {
		return nil
	}
	next, err := newEndpoint(target.Kubeconfig, &l.failedCalls)
	if err != nil {
		return err
	}
	if l.endpoint != nil && (l.live == nil || l.live.endpoint != l.endpoint) {
		l.endpoint.close()
	}
	l.endpoint, l.identity, l.lifetime = next, identity{}, credential.LifetimeOf(next.config)
	return nil
}

// identify reads the cluster's id and version. It checks that the kubeconfig leads to this Seed's cluster, and that no other Seed
// has that cluster.
func (l *link) identify(ctx context.Context, seed *seedbed.Seed) error {
	options := l.provider.options
	if options.Clock.Since(l.identity.readAt) < identityTTL {
		return nil
	}
	system := &corev1.Namespace{}
	if err := l.endpoint.probes.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return err
	}
	id := text.Clip(string(system.UID), handshake.MaxValueLength)
	if refusal, err := l.provider.Registry.Acquire(ctx, seed, id, l.pinnedClusterID, "kubeconfig"); err != nil {
		return err
	} else if refusal.Reason != "" {
		return invalidKubeconfig(refusal.Reason, "%s", refusal.Message)
	}
	version, err := l.endpoint.serverVersion(ctx)
	if err != nil {
		return err
	}
	l.identity = identity{clusterID: id, version: text.Clip(version, handshake.MaxValueLength), readAt: options.Clock.Now()}
	return nil
}

// ensureSpoke makes sure that a Spoke is engaged for the current endpoint and kinds. A Spoke is engaged even if there are no
// kinds, because its credential must still be renewed.
func (l *link) ensureSpoke(ctx context.Context, kinds []workload.Kind) error {
	if l.live != nil && len(kinds) == 0 {
		// The seedlet is missing, but the copies still exist, so the hub keeps watching them.
		kinds = l.live.Kinds
	}
	current := func(spoke *Spoke) bool {
		return spoke != nil && spoke.endpoint == l.endpoint && slices.Equal(spoke.Kinds, kinds)
	}
	if l.syncing != nil && !current(l.syncing) {
		l.syncing.stop()
		l.syncing = nil
	}
	switch {
	case current(l.live):
		return l.live.watches.check()
	case l.syncing == nil:
		spoke, err := startSpoke(ctx, l.endpoint, kinds, l.provider.options)
		if err != nil {
			return err
		}
		l.syncing = spoke
	}
	if err := l.syncing.watches.check(); err != nil {
		return err
	}
	if !l.syncing.watches.ready() {
		return errUndecided
	}
	return l.engage()
}

// engage replaces the live Spoke with the Spoke that has just synced.
func (l *link) engage() error {
	next := l.syncing
	l.syncing = nil
	old := l.swapLive(next)
	err := l.provider.aware.Engage(next.ctx, multicluster.ClusterName(l.name), next)
	if old != nil {
		old.stop()
		if old.endpoint != next.endpoint {
			// The delay lets the calls that are in flight finish.
			time.AfterFunc(CallTimeout, old.endpoint.close)
		}
	}
	if err != nil {
		return watchFailed(err)
	}
	return nil
}
