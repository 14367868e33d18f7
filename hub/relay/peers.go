package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch,namespace=seedbed-system

const (
	// peerPattern is the route on which a relay opens streams for another relay.
	peerPattern = "POST /peer/{kind}/{seed}/"
	// peerDialTimeout is short, because relays share a cluster, and a dead one must not use up the caller's time.
	peerDialTimeout = time.Second
	// holderTTL is how long a relay remembers which other relay last held a Seed's link.
	holderTTL = 10 * time.Minute
)

// peers opens streams through the links that other relays hold.
type peers struct {
	relay *Relay
	// transports has a transport for each kind of link, so that control streams have connections of their own here too.
	transports map[link.Kind]*http.Transport
	// holders maps a holderKey to the address of the relay that last had that link.
	holders *utilcache.Expiring
}

type holderKey struct {
	seed string
	kind link.Kind
}

func newPeers(r *Relay) *peers {
	p := &peers{relay: r, transports: map[link.Kind]*http.Transport{}, holders: utilcache.NewExpiring()}
	onlyHTTP2 := &http.Protocols{}
	onlyHTTP2.SetHTTP2(true)
	for _, kind := range []link.Kind{link.Control, link.Data} {
		p.transports[kind] = &http.Transport{Protocols: onlyHTTP2, HTTP2: kind.Settings(), DisableCompression: true, IdleConnTimeout: holderTTL, DialTLSContext: p.dial}
	}
	return p
}

func (p *peers) dial(ctx context.Context, network, address string) (net.Conn, error) {
	current := p.relay.authority.Load()
	if current == nil {
		return nil, errNoAuthority
	}
	ctx, cancel := context.WithTimeout(ctx, peerDialTimeout)
	defer cancel()
	config := &tls.Config{MinVersion: tls.VersionTLS13, ServerName: peerName, RootCAs: current.pool, Certificates: []tls.Certificate{current.leaf}, NextProtos: []string{"h2"}}
	return (&tls.Dialer{Config: config}).DialContext(ctx, network, address)
}

// addresses returns the other relays. With onlyReady, it leaves out the Pods that Kubernetes knows to be starting, stopping or lost.
func (p *peers) addresses(ctx context.Context, onlyReady bool) (addresses []string) {
	options := p.relay.options
	_, port, err := net.SplitHostPort(options.BindAddress)
	if len(options.Peers) > 0 || err != nil {
		return slices.Clone(options.Peers)
	}
	pods := &corev1.PodList{}
	_ = p.relay.hub.List(ctx, pods, client.UnsafeDisableDeepCopy) // The cache holds only the hub's Pods. If it fails, no other relay is known.
	for i := range pods.Items {
		pod := &pods.Items[i]
		ready := podstatus.Ready(pod) && pod.DeletionTimestamp == nil
		if pod.Name != options.PodName && pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "" && (ready || !onlyReady) {
			addresses = append(addresses, net.JoinHostPort(pod.Status.PodIP, port))
		}
	}
	return addresses
}

// open asks the other relays in turn. It starts with the one that last held the link, and otherwise in a random order, so that a dead
// relay does not come first in every attempt.
func (p *peers) open(ctx context.Context, seed string, kind link.Kind, target link.Target) (*link.Stream, error) {
	addresses, key := p.addresses(ctx, false), holderKey{seed, kind}
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	holder, _ := p.holders.Get(key)
	if i := slices.IndexFunc(addresses, func(address string) bool { return address == holder }); i > 0 {
		addresses[0], addresses[i] = addresses[i], addresses[0]
	}
	for _, address := range addresses {
		stream, err := p.openAt(ctx, address, seed, kind, target)
		if refusal, refused := errors.AsType[*link.StreamError](err); err == nil || (refused && refusal.Code != http.StatusMisdirectedRequest) {
			if address != holder {
				p.holders.Set(key, address, holderTTL)
			}
			return stream, err
		}
		p.holders.Delete(key)
	}
	return nil, link.ErrNoLink
}

func (p *peers) openAt(ctx context.Context, address, seed string, kind link.Kind, target link.Target) (*link.Stream, error) {
	return link.Open(ctx, p.transports[kind], "https://"+address+"/peer/"+string(kind)+"/"+seed+string(target))
}

// servePeer opens a stream for another relay. It uses only the links that this relay holds, so no request goes round in a circle.
func (r *Relay) servePeer(w http.ResponseWriter, req *http.Request) {
	if len(req.TLS.VerifiedChains) == 0 {
		http.Error(w, "only a relay may open streams", http.StatusUnauthorized)
		return
	}
	kind, seed := link.Kind(req.PathValue("kind")), req.PathValue("seed")
	target := link.Target(strings.TrimPrefix(req.URL.RequestURI(), "/peer/"+string(kind)+"/"+seed))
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
