package relay

import (
	"context"
	"errors"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport/websocket"

	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
)

// selfCheckTimeout is shorter than the time after which a Seed without a link counts as unreachable. So a failure of the relays is
// known before the outages that it causes.
const selfCheckTimeout = 3 * time.Second

// noSeed is not a valid name, so no relay accepts a link under it.
const noSeed = "-"

// SelfCheck dials the relays as a seedlet would, and asks each other relay for a stream. It says what does not work, or returns "". While
// something does not, a Seed without a link may be running well. apiServer is the hub's own API server, or nil if the gateway is off.
func (r *Relay) SelfCheck(ctx context.Context, apiServer *rest.Config) string {
	ctx, cancel := context.WithTimeout(ctx, selfCheckTimeout)
	defer cancel()
	published, known := r.OwnAddress()
	switch {
	case !known:
		return "The relays' certificate authority has not been read yet"
	case apiServer == nil && published == nil:
		return "No seedlet can dial the hub, because the gateway is off and the link has no address of its own"
	case apiServer != nil && !reachedRelay(dialThrough(ctx, apiServer)):
		return "The hub cannot reach its own relays through its API server"
	}
	if published != nil {
		if _, err := credential.OwnAddress(published).Dial(ctx, link.AttachPath(noSeed), nil, nil); !reachedRelay(err) {
			return "The hub cannot reach its own relays at " + published.Server
		}
	}
	for _, address := range r.peers.directory.list(ctx, true) {
		_, err := link.Open(ctx, r.peers.transports[link.Control], "http://"+address+peerPath(noSeed, link.Control, link.Route))
		if _, answered := errors.AsType[*link.StreamError](err); !answered {
			return "The leading hub cannot reach the relay at " + address
		}
	}
	return ""
}

func dialThrough(ctx context.Context, apiServer *rest.Config) error {
	transport, holder, err := websocket.RoundTripperFor(apiServer)
	if err != nil {
		return err
	}
	target, err := url.JoinPath(apiServer.Host, link.AttachPath(noSeed))
	if err == nil {
		_, err = link.DialWith(ctx, transport, holder, target, nil)
	}
	return err
}

func reachedRelay(err error) bool {
	_, refused := link.RefusalOf(err)
	return refused
}
