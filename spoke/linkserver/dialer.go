package linkserver

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/notify"
	"github.com/seedbed-dev/seedbed/internal/text"
)

const (
	// The time between two attempts is a tenth of the outage so far, within these limits. So a lost relay costs a fraction of a
	// second, and a fleet does not flood a hub that is down.
	minRedialInterval, maxRedialInterval = 200 * time.Millisecond, 8 * time.Second
	// betterRouteInterval is how often a seedlet that has a link tries the routes that it would prefer.
	betterRouteInterval = 20 * time.Second
	// settingsInterval is how often the settings are read again, because a join token's file gives no event.
	settingsInterval = 2 * time.Second
)

// Dialer keeps a link to a relay for as long as the seedlet has a link credential. It implements manager.Runnable.
type Dialer struct {
	ReadSettings func(context.Context) (Settings, error)
	// ClusterID is the UID of this cluster's kube-system namespace.
	ClusterID string
	Streams   *Streams
	Clock     clock.Clock
	// Changed is published when State changes.
	Changed notify.Topic[struct{}]

	state atomic.Pointer[State]
	wake  chan struct{}
	// settings belongs to the goroutine of Start.
	settings Settings
}

// NewDialer completes a Dialer.
func NewDialer(d *Dialer) *Dialer {
	d.wake = make(chan struct{}, 1)
	d.state.Store(&State{})
	return d
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Dialer) NeedLeaderElection() bool { return false }

// State describes the seedlet's link. It is the zero value while the seedlet has nothing to dial.
type State struct {
	// Linked is the cause of the Seedlet's condition Linked.
	Linked conditions.Cause
	// SecretVersion is that of the Settings that Linked describes.
	SecretVersion string
}

// State returns the state of the link.
func (d *Dialer) State() State { return *d.state.Load() }

// SettingsChanged makes the Dialer read its settings at once.
func (d *Dialer) SettingsChanged() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Start dials until ctx is cancelled.
func (d *Dialer) Start(ctx context.Context) error {
	var (
		current  *session
		nextDial time.Time
		lostAt   = d.Clock.Now()
	)
	for ctx.Err() == nil {
		if d.updateSettings(ctx) {
			nextDial, lostAt = time.Time{}, d.Clock.Now()
		}
		routes := d.settings.routes()
		if current != nil && (current.ended() || len(routes) == 0) {
			current.retire()
			current, nextDial, lostAt = nil, time.Time{}, d.Clock.Now()
		}
		if !d.Clock.Now().Before(nextDial) {
			current = d.improve(ctx, current, routes)
			nextDial = d.Clock.Now().Add(redialInterval(current != nil, d.Clock.Since(lostAt)))
		}
		select {
		case <-ctx.Done():
		case <-current.endedChannel():
		case <-d.wake:
		case <-d.Clock.After(min(settingsInterval, nextDial.Sub(d.Clock.Now()))):
		}
	}
	current.retire()
	return nil
}

func redialInterval(linked bool, outage time.Duration) time.Duration {
	if linked {
		return betterRouteInterval
	}
	return wait.Jitter(min(max(outage/10, minRedialInterval), maxRedialInterval), 0.25)
}

// updateSettings reports whether the settings have changed. It keeps the known ones if they cannot be read, because that says nothing
// about them.
func (d *Dialer) updateSettings(ctx context.Context) (changed bool) {
	latest, err := d.ReadSettings(ctx)
	if err != nil && len(latest.Credentials) == 0 {
		if len(d.settings.Credentials) == 0 {
			d.setState(conditions.False(seedbed.ReasonLinkDown, "The link credential cannot be read: %v", err))
		}
		return false
	}
	changed, d.settings = !equality.Semantic.DeepEqual(latest, d.settings), latest
	if len(latest.routes()) == 0 {
		d.setState(conditions.Cause{})
	}
	return changed
}

// improve dials the routes that come before the current one, and returns the session to use from now on. It gives up the current
// session only for one that works.
func (d *Dialer) improve(ctx context.Context, current *session, routes []route) *session {
	rank := slices.IndexFunc(routes, func(r route) bool { return current != nil && equality.Semantic.DeepEqual(r, current.route) })
	if rank >= 0 {
		routes = routes[:rank]
	}
	if len(routes) == 0 {
		if current != nil {
			d.setState(conditions.True(current.route.Reason))
		}
		return current
	}
	// A dial is abandoned if the current session ends, because it may hang at an address that is closed to this spoke.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-current.endedChannel():
			cancel()
		case <-ctx.Done():
		}
	}()
	next, failures := d.dialFirst(ctx, routes)
	switch {
	case next != nil:
		current.retire()
		d.setState(linkedCause(next.route, routes, failures))
		return next
	case ctx.Err() != nil:
	case rank >= 0:
		d.setState(linkedCause(current.route, routes, failures))
	default:
		// A session whose route is no longer in the settings still works, but could not be replaced if it broke.
		d.setState(unlinkedCause(routes, failures))
	}
	return current
}

// linkedCause names the link's own address if the seedlet would rather use that.
func linkedCause(used route, routes []route, failures []error) conditions.Cause {
	cause := conditions.True(used.Reason)
	if preferred := routes[0]; preferred.Reason == seedbed.ReasonThroughOwnAddress && used.Reason != preferred.Reason {
		cause.Message = unlinkedCause(routes[:1], failures[:1]).Message
	}
	return cause
}

// unlinkedCause explains the failure of the first credential that the hub has not refused, because a refused one may only be a join token
// that was used. If the hub has refused them all, it returns the last refusal.
func unlinkedCause(routes []route, failures []error) (cause conditions.Cause) {
	refused := sets.New[string]()
	for i, err := range failures {
		if refusal, ok := refusalOf(err); ok {
			cause = refusal
			refused.Insert(routes[i].Credential.Token)
		}
	}
	var messages []string
	for i, r := range routes {
		if !refused.Has(r.Credential.Token) {
			messages = append(messages, r.describe()+": "+text.StableError(failures[i], link.DialTimeout))
		}
	}
	if len(messages) > 0 {
		return conditions.False(seedbed.ReasonLinkDown, "The seedlet cannot dial the hub at %s", strings.Join(sets.List(sets.New(messages...)), "; or at "))
	}
	return cause
}

func refusalOf(err error) (conditions.Cause, bool) {
	cause, refused := link.RefusalOf(err)
	if apierrors.IsUnauthorized(err) {
		cause, refused = conditions.False(seedbed.ReasonLinkCredentialRejected,
			"The hub's API server does not accept the link credential: it was revoked, replaced or used, or the address leads to another cluster or to a proxy with its own authentication"), true
	}
	if cause.Reason == seedbed.ReasonLinkCredentialRejected {
		cause.Message += `. Run "seedbed join --tunnel" again, or give the chart a new token from "seedbed token create --tunnel"`
	}
	return cause, refused
}

func (d *Dialer) setState(cause conditions.Cause) {
	state := State{Linked: cause}
	if cause.Reason != "" {
		state.SecretVersion = d.settings.SecretVersion
	}
	if *d.state.Swap(&state) != state {
		log.Log.WithName("link").Info("The link's state has changed", "status", cause.Status, "reason", cause.Reason, "message", cause.Message)
		d.Changed.Publish(struct{}{})
	}
}
