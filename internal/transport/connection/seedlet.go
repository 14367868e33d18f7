package connection

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/fencing"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/handshake"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// heartbeatTimeout allows for two lost heartbeats, or for a new seedlet to win the leader election.
	heartbeatTimeout = 35 * time.Second
	// specGracePeriod is how long a seedlet may take to observe a new spec before the Seed's status reports the delay.
	specGracePeriod = 3 * time.Second
)

var seedletKey = client.ObjectKey{Name: seedbed.SeedletName}

// probeSeedlet reads the spoke's Seedlet, updates its spec if necessary, and adds the results to the report. It returns the
// workload kinds to watch.
func (m *monitor) probeSeedlet(ctx context.Context, seed *seedbed.Seed, report *seedstatus.Report) ([]workload.Kind, error) {
	options := m.provider.options
	seedlet := &seedbed.Seedlet{}
	err := m.endpoint.probes.Get(ctx, seedletKey, seedlet)
	if apierrors.IsNotFound(err) {
		const message = `The spoke has no seedlet yet: unless the seedlet is still starting, run "seedbed join" or install the seedlet's chart on the spoke`
		report.Conditions[seedbed.SeedClusterInitialized] = conditions.False(seedbed.ReasonCRDsMissing, message)
		report.Conditions[seedbed.SeedResourcesReconciled] = conditions.False(seedbed.ReasonSeedletMissing, message)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if cause, other := handshake.CheckOtherFleet(seedlet, options.FleetID); other {
		m.provider.Registry.Release(m.name)
		return nil, invalidKubeconfig(cause.Reason, "%s", cause.Message)
	}
	if err := checkNotTakenOver(seedlet, options.HubID); err != nil {
		return nil, err
	}
	m.pinnedClusterID = m.identity.clusterID

	now := options.Clock.Now()
	if err := m.sendSpec(ctx, seed, seedlet, now); err != nil {
		return nil, err
	}
	m.renewLeases(ctx, seedlet)
	m.heartbeat.Observe(seedlet.Status.LastHeartbeatTime, now)
	if !handshake.SpecObserved(seedlet) && now.Sub(m.lastSpecWrite.sentAt) < specGracePeriod {
		return nil, errUndecided
	}

	kinds := handshake.FillReport(seedlet, options.Kinds, report)
	report.ClusterID, report.Inherited = m.pinnedClusterID, len(seedlet.Spec.FormerHubs) > 0
	report.Conditions[seedbed.SeedResourcesReconciled] = handshake.SeedletCondition(seedlet, len(kinds), m.heartbeat.Alive(now, heartbeatTimeout))
	if m.lastSpecWrite.refusal != nil {
		report.Conditions[seedbed.SeedResourcesReconciled] = conditions.False(seedbed.ReasonSpecPending,
			"The spoke refuses the Seedlet's spec, which will be sent again: %s", reconciler.StableMessage(m.lastSpecWrite.refusal))
	}
	return kinds, nil
}

// releaseSeedlet removes this fleet and this hub from the Seedlet's spec, unless another fleet or hub controls the spoke by now.
func releaseSeedlet(ctx context.Context, e *endpoint, options Options) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		seedlet := &seedbed.Seedlet{}
		if err := e.probes.Get(ctx, seedletKey, seedlet); err != nil || seedlet.Spec.FleetID != options.FleetID || seedlet.Spec.HubID != options.HubID {
			return client.IgnoreNotFound(err)
		}
		seedlet.Spec = handshake.ReleasedSpec(&seedlet.Spec)
		if err := e.probes.Update(ctx, seedlet); err != nil {
			return err
		}
		clearLinkCredential(ctx, e)
		return nil
	})
}

func (e *endpoint) linkSecret(ctx context.Context) (*corev1.Secret, error) {
	seedlet, secret := &seedbed.Seedlet{}, &corev1.Secret{}
	if err := e.probes.Get(ctx, seedletKey, seedlet); err != nil {
		return nil, err
	}
	if seedlet.Status.Link == nil {
		return nil, errNoLinkEnd
	}
	return secret, e.calls.Get(ctx, client.ObjectKey{Namespace: seedlet.Status.Link.Namespace, Name: seedbed.LinkName}, secret)
}

var errNoLinkEnd = errors.New("the seedlet has not said where its link ends")

// clearLinkCredential stops the seedlet of a spoke that has left from dialling the hub. It also removes the proxy's URL, which may hold a
// password. It ends a tunnel, so it must be the last call.
func clearLinkCredential(ctx context.Context, e *endpoint) {
	// If this fails, the seedlet is refused when it dials, and says so in its status.
	if secret, err := e.linkSecret(ctx); err == nil && len(secret.Data) > 0 {
		secret.Data = nil
		_ = e.calls.Update(ctx, secret)
	}
}

// specWrite records the last attempt to write the Seedlet's spec.
type specWrite struct {
	sentAt time.Time
	// wanted is the spec that the hub sent. stored is that spec after the spoke's webhooks have changed it, and also counts as up
	// to date.
	wanted, stored seedbed.SeedletSpec
	refusal        error
}

// sendSpec keeps the Seedlet's spec up to date. If the spoke refuses the spec, sendSpec records that and returns no error,
// because the spoke is still reachable.
func (m *monitor) sendSpec(ctx context.Context, seed *seedbed.Seed, seedlet *seedbed.Seedlet, now time.Time) error {
	same, last := equality.Semantic.DeepEqual, m.lastSpecWrite
	wanted := handshake.Spec(seed, m.provider.options.FleetID, m.provider.options.HubID)
	wanted.FormerHubs = handshake.FormerHubs(&seedlet.Spec, wanted.HubID)
	repeat := same(wanted, last.wanted)
	switch {
	case seedstatus.Paused(seed), same(seedlet.Spec, wanted), repeat && last.refusal == nil && same(seedlet.Spec, last.stored):
		m.lastSpecWrite.refusal = nil
		return nil
	case repeat && last.refusal != nil && now.Sub(last.sentAt) < reconciler.MaxBackoff:
		return nil
	}

	updated := seedlet.DeepCopy()
	wanted.DeepCopyInto(&updated.Spec)
	switch err := m.endpoint.probes.Update(ctx, updated); {
	case err == nil:
		*seedlet, m.lastSpecWrite = *updated, specWrite{sentAt: now, wanted: wanted, stored: updated.Spec}
	case apierrors.IsConflict(err):
		return errUndecided
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsInternalError(err):
		m.lastSpecWrite = specWrite{sentAt: now, wanted: wanted, refusal: err}
	default:
		return err
	}
	return nil
}

// checkNotTakenOver returns an error if another hub of this fleet has taken the spoke over from this hub.
func checkNotTakenOver(seedlet *seedbed.Seedlet, hubID string) error {
	if spec := &seedlet.Spec; spec.HubID != hubID && slices.Contains(spec.FormerHubs, hubID) {
		return invalidKubeconfig(seedbed.ReasonOtherHub,
			`Another hub of this fleet, in cluster %s, has taken the spoke over: to take it back, run "seedbed join" against this hub`, text.Clip(spec.HubID, handshake.MaxValueLength))
	}
	return nil
}

// renewLeases renews the spoke's fencing leases by answering the seedlet's challenge. The update is conditional on the Seedlet
// being unchanged, so it fails if another hub has just taken the spoke over. renewLeases does nothing until the cache has synced,
// because the cache shows which leases to deny. After a failure, the next probe tries again.
func (m *monitor) renewLeases(ctx context.Context, seedlet *seedbed.Seedlet) {
	options, challenge := m.provider.options, seedlet.Status.LeaseChallenge
	if challenge == "" || challenge == m.answeredChallenge || m.live == nil || seedlet.Spec.HubID != options.HubID {
		return
	}
	denied, err := m.provider.DeniedBindings(ctx, m.name)
	if err == nil && len(denied) > fencing.MaxDenied {
		err = fmt.Errorf("more than %d superseded copies have not been deleted yet", fencing.MaxDenied)
	}
	if err == nil {
		answered := seedlet.DeepCopy()
		metav1.SetMetaDataAnnotation(&answered.ObjectMeta, fencing.Annotation, fencing.Answer{Challenge: challenge, Denied: denied}.String())
		if err = m.endpoint.probes.Update(ctx, answered); err == nil {
			m.answeredChallenge = challenge
		}
	}
	if err != nil && !apierrors.IsConflict(err) {
		log.FromContext(ctx).Error(err, "Cannot renew the fencing leases")
	}
}
