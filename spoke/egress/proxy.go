package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seedbed-dev/seedbed/internal/limiter"
	"github.com/seedbed-dev/seedbed/internal/netcheck"
	"github.com/seedbed-dev/seedbed/internal/render/isolation"
)

// Proxy serves all of the egress proxy's ports. It implements manager.Runnable.
type Proxy struct {
	Pods *Pods
	// Address is that of the proxy's Service.
	Address netip.Addr
	// Upstreams lists the hosts and ports of the cluster's DNS servers.
	Upstreams []string
	// LeaseHost is the name at which wardens ask for fencing leases. Every Pod may resolve it.
	LeaseHost string
	// Resolve returns the addresses of a fully qualified name.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	// Dial connects to an address that has been checked.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Count is told of each query, request and TLS connection of a Pod that has an egress rule.
	Count func(protocol string, allowed bool)

	// connections counts by a Pod's UID and by its namespace, and queries by a caller's address.
	connections limiter.Counter[string]
	queries     limiter.Counter[netip.Addr]
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Proxy) NeedLeaderElection() bool { return false }

// Start serves until ctx is cancelled.
func (p *Proxy) Start(ctx context.Context) error {
	servers, ctx := errgroup.WithContext(ctx)
	tcp := map[int]func(context.Context, net.Listener) error{isolation.ProxyHTTPPort: p.serveHTTP, isolation.ProxyTLSPort: p.serveTLS, isolation.ProxyDNSPort: p.serveDNSOverTCP}
	for slot := range netcheck.Slots {
		tcp[netcheck.FirstPort+slot] = p.serveChecks
	}
	// Every port listens before any answers, because a check takes a closed port for a blocked one.
	listeners := map[int]net.Listener{}
	for port := range tcp {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(":", port))
		if err != nil {
			return err
		}
		listeners[port] = listener
		context.AfterFunc(ctx, func() { _ = listener.Close() })
	}
	packets, err := new(net.ListenConfig).ListenPacket(ctx, "udp", fmt.Sprint(":", isolation.ProxyDNSPort))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = packets.Close() })
	servers.Go(func() error { return p.serveDNSOverUDP(ctx, packets) })
	for port, serve := range tcp {
		servers.Go(func() error { return serve(ctx, listeners[port]) })
	}
	if err := servers.Wait(); !errors.Is(context.Cause(ctx), context.Canceled) {
		return err
	}
	return nil
}

// serveChecks tells each caller the rule that the proxy knows for it, and reads nothing.
func (p *Proxy) serveChecks(_ context.Context, listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		if pod := p.Pods.at(addressOf(conn.RemoteAddr())); pod != nil {
			_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
			_, _ = io.WriteString(conn, pod.applied.Check().Rule) // If this fails, the check is repeated.
		}
		_ = conn.Close()
	}
}
