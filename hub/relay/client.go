package relay

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
)

const (
	// clientDialTimeout is short, because relays share a cluster with their clients, and a dead one must not use up the caller's time.
	clientDialTimeout = time.Second
	// holderTTL is how long a client remembers which relay last held a Seed's link.
	holderTTL = 10 * time.Minute
	// clientProtocol is the name by which TLS negotiates a connection that carries a link's protocol.
	clientProtocol = link.Protocol
)

// Identity is a certificate that the relays' authority has signed, together with that authority.
type Identity struct {
	roots       *x509.CertPool
	certificate tls.Certificate
}

// Directory finds the relays.
type Directory struct {
	// Addresses lists the relays' hosts and ports. If it is empty, the relays are the hub's Pods.
	Addresses []string
	// Pods is a cache that holds only the hub's Pods. They are relays on Port, except for the one that is named OwnPod.
	Pods         client.Reader
	Port, OwnPod string
}

// list returns the relays' addresses. With onlyReady, it leaves out the Pods that Kubernetes knows to be starting, stopping or lost.
func (d Directory) list(ctx context.Context, onlyReady bool) (addresses []string) {
	if len(d.Addresses) > 0 || d.Port == "" {
		return slices.Clone(d.Addresses)
	}
	pods := &corev1.PodList{}
	_ = d.Pods.List(ctx, pods, client.UnsafeDisableDeepCopy) // If this fails, no relay is known.
	for i := range pods.Items {
		pod := &pods.Items[i]
		ready := podstatus.Ready(pod) && pod.DeletionTimestamp == nil
		if pod.Name != d.OwnPod && pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "" && (ready || !onlyReady) {
			addresses = append(addresses, net.JoinHostPort(pod.Status.PodIP, d.Port))
		}
	}
	return addresses
}

// Client opens streams through relays. The edge has one, and each relay has one for the links that the others hold.
type Client struct {
	directory Directory
	// identity returns nil until the caller has a certificate.
	identity func() *Identity
	// transports has a transport for each kind of link, so that control streams have connections of their own here too.
	transports map[link.Kind]*http.Transport
	// holders maps a holderKey to the address of the relay that last had that link.
	holders *utilcache.Expiring
}

type holderKey struct {
	seed string
	kind link.Kind
}

// NewClient returns a Client, and opens no connection.
func NewClient(directory Directory, identity func() *Identity) *Client {
	c := &Client{directory: directory, identity: identity, transports: map[link.Kind]*http.Transport{}, holders: utilcache.NewExpiring()}
	for _, kind := range []link.Kind{link.Control, link.Data} {
		c.transports[kind] = link.NewTransport(kind, c.dial)
		c.transports[kind].IdleConnTimeout = holderTTL
	}
	return c
}

func (c *Client) dial(ctx context.Context, _, address string) (net.Conn, error) {
	identity := c.identity()
	if identity == nil {
		return nil, errNoAuthority
	}
	ctx, cancel := context.WithTimeout(ctx, clientDialTimeout)
	defer cancel()
	return link.DialTLS(ctx, address, &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: peerName, RootCAs: identity.roots, Certificates: []tls.Certificate{identity.certificate}, NextProtos: []string{clientProtocol},
	})
}

// openAtAny asks the relays in turn, until one does not answer that it lacks the link. It starts with the one that last held the link, and
// otherwise in a random order, so that a dead relay does not come first in every attempt.
func (c *Client) openAtAny(ctx context.Context, addresses []string, key holderKey, path string) (*link.Stream, error) {
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	holder, _ := c.holders.Get(key)
	if i := slices.IndexFunc(addresses, func(address string) bool { return address == holder }); i > 0 {
		addresses[0], addresses[i] = addresses[i], addresses[0]
	}
	for _, address := range addresses {
		stream, err := link.Open(ctx, c.transports[key.kind], "http://"+address+path)
		if refusal, refused := errors.AsType[*link.StreamError](err); err == nil || (refused && refusal.Code != http.StatusMisdirectedRequest) {
			if address != holder {
				c.holders.Set(key, address, holderTTL)
			}
			return stream, err
		}
		c.holders.Delete(key)
	}
	return nil, link.ErrNoLink
}
