// Package relay holds the hub's ends of the links to seedlets, and opens streams on them. Every replica of the hub is a relay.
//
// A relay stores nothing. A seedlet that dials reaches any one relay, and the other relays ask that one for streams (peers.go). A
// direct Seed's seedlet need not dial, because each relay can open a link to it through the spoke's API server (direct.go). The edge
// is a client of the relays too (edge.go).
//
// The protocol is in internal/link, and the seedlet's side is in spoke/linkserver.
package relay

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/notify"
)

// Options configures a Relay.
type Options struct {
	// Namespace is the namespace that the hub runs in, and PodName is the name of this replica's Pod.
	Namespace, PodName string
	// BindAddress is where the relay listens for the other relays and at the link's own address. It is empty if it does not.
	BindAddress string
	// OwnAddress is the URL at which seedlets reach the relays without passing an API server. It may be empty.
	OwnAddress string
	// Peers lists the addresses of the other relays. If it is empty, they are the hub's other Pods.
	Peers []string
}

// Relay is this process's relay. It implements manager.Runnable.
type Relay struct {
	// AuthorityChanged is published when OwnAddress may return something new.
	AuthorityChanged notify.Topic[struct{}]

	options Options
	// hub reads from the hub's cache.
	hub      client.Client
	recorder events.EventRecorder
	clock    clock.PassiveClock

	links     registry
	peers     *Client
	authority atomic.Pointer[authority]
	// spokes maps a Seed's name to its *spokeClient.
	spokes  sync.Map
	dials   singleflight.Group
	counts  counters
	stopped atomic.Bool
}

// New returns a Relay with no links.
func New(options Options, hub client.Client, recorder events.EventRecorder, clk clock.PassiveClock) *Relay {
	r := &Relay{options: options, hub: hub, recorder: recorder, clock: clk}
	r.peers = r.newPeers()
	return r
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Relay) NeedLeaderElection() bool { return false }

// Start keeps the relay's links and its certificate valid until ctx is cancelled. It then closes the control links, which makes their
// seedlets dial another relay. Data links stay open for the streams that they carry.
func (r *Relay) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		r.loadAuthority(ctx)
		r.closeInvalidLinks(ctx)
		r.forgetDeletedSeeds(ctx)
	}, time.Second)
	r.stopped.Store(true)
	for _, held := range r.links.all() {
		if held.kind == link.Control {
			held.Close()
		}
	}
	return nil
}

// Open opens a stream to a Seed's seedlet. ctx bounds only the opening. The error is a *link.StreamError if the seedlet has refused,
// and otherwise wraps link.ErrNoLink.
func (r *Relay) Open(ctx context.Context, seed *seedbed.Seed, kind link.Kind, target link.Target) (*link.Stream, error) {
	tunnelled := seed.Spec.Connection.Tunnelled()
	stream, err := r.openHeld(ctx, r.links.dialledBy(seed.Name, kind), target)
	if errors.Is(err, link.ErrNoLink) && (tunnelled || r.options.OwnAddress != "") {
		stream, err = r.openAtPeer(ctx, seed.Name, kind, target)
	}
	if errors.Is(err, link.ErrNoLink) && !tunnelled && kind == link.Data {
		stream, err = r.openDirect(ctx, seed, target)
	}
	return stream, err
}

// NeedsPeer reports whether this relay would have to ask another relay for users' streams to the Seed.
func (r *Relay) NeedsPeer(seed *seedbed.Seed) bool {
	seedletDials := seed.Spec.Connection.Tunnelled() || seed.Status.Conditions[seedbed.SeedLinked].Reason == seedbed.ReasonThroughOwnAddress
	return seedletDials && len(r.links.dialledBy(seed.Name, link.Data)) == 0
}

// openHeld opens the stream on the first of the links that works. A standby seedlet leaves some streams to the leader's link.
func (r *Relay) openHeld(ctx context.Context, links []*heldLink, target link.Target) (*link.Stream, error) {
	for _, held := range links {
		stream, err := held.Open(ctx, target)
		if refusal, refused := errors.AsType[*link.StreamError](err); err == nil || (refused && refusal.Code != http.StatusMisdirectedRequest) {
			r.counts.streams.Add(1)
			return stream, err
		}
	}
	return nil, link.ErrNoLink
}

// relinkWait is how long a caller waits for a seedlet to dial again. It is shorter than the hub's probe, so that a probe can tell a
// missing link from a silent spoke.
const relinkWait = 2500 * time.Millisecond

// OpenOnceLinked is like Open, but waits a moment for a tunnelled Seed that has no link. So the loss of a relay delays a call, and
// does not fail it.
func (r *Relay) OpenOnceLinked(ctx context.Context, seed *seedbed.Seed, kind link.Kind, target link.Target) (*link.Stream, error) {
	giveUp := time.After(relinkWait)
	for {
		stream, err := r.Open(ctx, seed, kind, target)
		if !errors.Is(err, link.ErrNoLink) || !seed.Spec.Connection.Tunnelled() {
			return stream, err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-giveUp:
			return nil, err
		case <-ctx.Done():
			return nil, err
		}
	}
}

// DialAPIServer connects to a tunnelled Seed's API server.
func (r *Relay) DialAPIServer(ctx context.Context, seed *seedbed.Seed, kind link.Kind) (net.Conn, error) {
	timeout := link.DialTimeout
	if kind == link.Control {
		timeout = relinkWait
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stream, err := r.OpenOnceLinked(ctx, seed, kind, link.APIServer)
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// Ask opens a stream, and returns all that the seedlet sends on it.
func (r *Relay) Ask(ctx context.Context, seed *seedbed.Seed, kind link.Kind, target link.Target) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, link.DialTimeout)
	defer cancel()
	stream, err := r.Open(ctx, seed, kind, target)
	if err != nil {
		return nil, err
	}
	return stream.ReadAll(ctx)
}

// Check tries a Seed's data link, and returns the cause of the Seed's condition Linked.
func (r *Relay) Check(ctx context.Context, seed *seedbed.Seed) conditions.Cause {
	switch route, err := r.Ask(ctx, seed, link.Data, link.Route); {
	case err == nil && string(route) == seedbed.ReasonThroughOwnAddress:
		return conditions.True(seedbed.ReasonThroughOwnAddress)
	case err == nil:
		cause := conditions.True(seedbed.ReasonThroughAPIServer)
		if r.options.OwnAddress != "" {
			cause.Message = `The seedlet has not reached the link's own address ` + r.options.OwnAddress + `: "seedbed doctor" on the spoke says why`
		}
		return cause
	case seed.Spec.Connection.Tunnelled():
		return conditions.False(seedbed.ReasonLinkDown, `The seedlet has no data link, so exec, logs and ports do not work: run "seedbed doctor" on the spoke`)
	default:
		return conditions.False(seedbed.ReasonLinkDown, "Each connection to a Pod's port needs a port-forward of its own, which is slow. %s",
			cmp.Or(conditions.FromError(err).Message, "The seedlet does not answer on its link: check its Pod"))
	}
}
