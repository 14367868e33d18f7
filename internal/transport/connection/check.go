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

// check is one round of the link. At rest it costs the spoke one GET.
func (l *link) check(ctx context.Context, target Target) (*seedstatus.Report, error) {
	if err := l.dial(target); err != nil {
		return nil, err
	}
	if err := l.identify(ctx, target.Seed); err != nil {
		return nil, err
	}
	report := &seedstatus.Report{
		Versions: seedbed.SeedVersions{Cluster: l.identity.version},
		Findings: map[seedbed.SeedConditionType]conditions.Cause{
			seedbed.SeedKubeconfigValid: conditions.True(seedbed.ReasonKubeconfigAccepted),
			seedbed.SeedReachable:       conditions.True(seedbed.ReasonProbeSucceeded),
		},
	}
	kinds, err := l.meetSeedlet(ctx, target.Seed, report)
	if err != nil {
		return nil, err
	}
	return report, l.watch(ctx, kinds)
}

// dial follows the kubeconfig. The engaged Spoke serves on until its successor has synced.
func (l *link) dial(target Target) error {
	if !bytes.Equal(l.tried, target.Kubeconfig) {
		l.tried, l.failures, l.lifetime = target.Kubeconfig, 0, credential.Lifetime{}
	}
	if target.Unusable != (conditions.Cause{}) {
		return &fault{condition: seedbed.SeedKubeconfigValid, finding: target.Unusable, certain: true}
	}
	if l.endpoint != nil && bytes.Equal(l.endpoint.kubeconfig, target.Kubeconfig) {
		return nil
	}
	next, err := dial(target.Kubeconfig, &l.failed)
	if err != nil {
		return err
	}
	if l.endpoint != nil && (l.live == nil || l.live.endpoint != l.endpoint) {
		l.endpoint.close()
	}
	l.endpoint, l.identity, l.lifetime = next, identity{}, credential.LifetimeOf(next.config)
	return nil
}

// identify makes sure that the kubeconfig leads to this Seed's cluster, and no other's.
func (l *link) identify(ctx context.Context, seed *seedbed.Seed) error {
	options := l.provider.options
	if options.Clock.Since(l.identity.readAt) < identityTTL {
		return nil
	}
	system := &corev1.Namespace{}
	if err := l.endpoint.probes.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return err
	}
	id := text.Clip(string(system.UID), handshake.MaxWord)
	if refusal, err := l.provider.Registry.Claim(ctx, seed, id, l.pinned, "kubeconfig"); err != nil {
		return err
	} else if refusal.Reason != "" {
		return invalid(refusal.Reason, "%s", refusal.Message)
	}
	version, err := l.endpoint.serverVersion(ctx)
	if err != nil {
		return err
	}
	l.identity = identity{clusterID: id, version: text.Clip(version, handshake.MaxWord), readAt: options.Clock.Now()}
	return nil
}

// watch keeps an engaged Spoke for the present endpoint and kinds. With no kinds
// there is still one, because its credential must be renewed.
func (l *link) watch(ctx context.Context, kinds []workload.Kind) error {
	if l.live != nil && len(kinds) == 0 {
		kinds = l.live.Kinds // the seedlet is away, but its copies are still there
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

func (l *link) engage() error {
	next := l.syncing
	l.syncing = nil
	old := l.swap(next)
	err := l.provider.aware.Engage(next.ctx, multicluster.ClusterName(l.name), next)
	if old != nil {
		old.stop()
		if old.endpoint != next.endpoint {
			time.AfterFunc(CallTimeout, old.endpoint.close) // lets calls under way finish
		}
	}
	if err != nil {
		return watchFailed(err)
	}
	return nil
}
