package relay

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/seedbed-dev/seedbed/internal/link"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch,namespace=seedbed-system

// peerPattern is the route on which a relay opens streams for another relay.
const peerPattern = "POST /peer/{kind}/{seed}/"

func peerPath(seed string, kind link.Kind, target link.Target) string {
	return "/peer/" + string(kind) + "/" + seed + string(target)
}

func (r *Relay) newPeers() *Client {
	_, port, _ := net.SplitHostPort(r.options.BindAddress) // A relay that does not listen has no peers.
	return NewClient(Directory{Addresses: r.options.Peers, Pods: r.hub, Port: port, OwnPod: r.options.PodName}, func() *Identity {
		if current := r.authority.Load(); current != nil {
			return &current.Identity
		}
		return nil
	})
}

// openAtPeer opens a stream through a link that another relay holds.
func (r *Relay) openAtPeer(ctx context.Context, seed string, kind link.Kind, target link.Target) (*link.Stream, error) {
	return r.peers.openAtAny(ctx, r.peers.directory.list(ctx, false), holderKey{seed, kind}, peerPath(seed, kind, target))
}

// servePeer opens a stream for another relay. It uses only the links that this relay holds, so no request goes round in a circle.
func (r *Relay) servePeer(w http.ResponseWriter, req *http.Request) {
	kind, seed := link.Kind(req.PathValue("kind")), req.PathValue("seed")
	target := link.Target(strings.TrimPrefix(req.URL.RequestURI(), peerPath(seed, kind, "")))
	stream, err := r.openHeld(req.Context(), r.links.dialledBy(seed, kind), target)
	if errors.Is(err, link.ErrNoLink) {
		err = &link.StreamError{Code: http.StatusMisdirectedRequest, Message: err.Error()}
	}
	if err != nil {
		link.Refuse(w, err)
		return
	}
	r.counts.forPeers.Add(1)
	defer r.counts.forPeers.Add(-1)
	link.Accept(w, req, stream)
}
