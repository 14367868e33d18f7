package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seedbed-dev/seedbed/internal/render/isolation"
)

const (
	// dialTimeout covers the lookup and all attempts, and attemptTimeout one address.
	dialTimeout, attemptTimeout = 15 * time.Second, 4 * time.Second
	// recheckInterval is how long a connection can outlast the rule that allowed it.
	recheckInterval = 500 * time.Millisecond
)

// errForbidden marks a connection that a rule does not allow.
var errForbidden = errors.New("the Sandbox's network rule does not allow this")

// checkName returns the Pod at an address, if it may reach the name.
func (p *Proxy) checkName(from netip.Addr, name string) (*caller, error) {
	if pod := p.Pods.at(from); pod != nil && pod.egress != nil && pod.egress.AllowsName(name) {
		return pod, nil
	}
	return nil, fmt.Errorf("%w: it does not list the host %.260q", errForbidden, name)
}

// connect connects a Pod to a name that its rule lists. It checks the very addresses that it dials, so an answer that changes between two
// lookups cannot fool it. The connection is closed if the rule stops allowing it.
func (p *Proxy) connect(ctx context.Context, from netip.Addr, name string, port uint16) (net.Conn, error) {
	pod, err := p.checkName(from, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// With its final dot, the name is not looked up in the proxy's own search domains.
	addresses, err := p.Resolve(ctx, dns.Fqdn(name))
	if err != nil {
		return nil, fmt.Errorf("the host %s cannot be resolved", name)
	}
	if addresses = slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !p.mayReach(pod, address) }); len(addresses) == 0 {
		return nil, fmt.Errorf("%w: the host %s has only private or excluded addresses", errForbidden, name)
	}
	for _, address := range addresses {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		conn, err := p.Dial(attempt, "tcp", netip.AddrPortFrom(address.Unmap(), port).String())
		if cancel(); err == nil {
			return closeUnless(conn, func() bool {
				latest, err := p.checkName(from, name)
				return err == nil && latest.uid == pod.uid && p.mayReach(latest, address)
			}), nil
		}
	}
	return nil, fmt.Errorf("the host %s accepts no connection on port %d", name, port)
}

// mayReach refuses even the private ranges that the Pod's namespace may reach, because other Pods admit the proxy where they would not
// admit that Pod. For the same reason it refuses a workload's Pod that has a public address.
func (p *Proxy) mayReach(pod *caller, address netip.Addr) bool {
	return isolation.IsPublic(address) && !pod.egress.Excludes(address.Unmap()) && p.Pods.at(address) == nil
}

// closeUnless returns a connection that is closed once allowed returns false.
func closeUnless(conn net.Conn, allowed func() bool) net.Conn {
	open, stop := context.WithCancel(context.Background())
	go wait.UntilWithContext(open, func(context.Context) {
		if !allowed() {
			_ = conn.Close()
			stop()
		}
	}, recheckInterval)
	return &closingConn{Conn: conn, closed: stop}
}

// closingConn calls closed when it is closed. It passes on the end of one direction.
type closingConn struct {
	net.Conn
	closed func()
}

func (c *closingConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func (c *closingConn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

// These limit the connections to one replica of the proxy, so that no tenant can use up its memory or its file descriptors.
const maxPodConnections, maxNamespaceConnections = 256, 4096

// limitedListener closes a connection at once if it is not a known Pod's, or is past the limits.
type limitedListener struct {
	net.Listener
	proxy *Proxy
}

func (p *Proxy) limit(listener net.Listener) net.Listener { return limitedListener{listener, p} }

func (l limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if release := l.proxy.admit(l.proxy.Pods.at(addressOf(conn.RemoteAddr()))); release != nil {
			return &closingConn{Conn: conn, closed: sync.OnceFunc(release)}, nil
		}
		_ = conn.Close()
	}
}

// admit counts a connection until release is called. It returns nil if the Pod is nil, or may have no more.
func (p *Proxy) admit(pod *caller) (release func()) {
	if pod == nil {
		return nil
	}
	ofPod, allowed := p.connections.Acquire("pod/"+string(pod.uid), maxPodConnections)
	if !allowed {
		return nil
	}
	ofNamespace, allowed := p.connections.Acquire("namespace/"+pod.namespace, maxNamespaceConnections)
	if !allowed {
		ofPod()
		return nil
	}
	return func() { ofPod(); ofNamespace() }
}
