package egress

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/inetaf/tcpproxy"

	"github.com/seedbed-dev/seedbed/internal/link"
)

const tlsPort = 443

// serveTLS passes each connection on, without decrypting it, to the server that its handshake names.
func (p *Proxy) serveTLS(ctx context.Context, listener net.Listener) error {
	router := &tcpproxy.Proxy{ListenFunc: func(_, _ string) (net.Listener, error) { return helloListener{p.limit(listener)}, nil }}
	address := listener.Addr().String()
	router.AddSNIMatchRoute(address, func(context.Context, string) bool { return true }, tlsTarget(func(conn net.Conn) { p.forwardTLS(ctx, conn.(*tcpproxy.Conn)) }))
	router.AddRoute(address, tlsTarget(func(conn net.Conn) { // The caller has named no server, or does not speak TLS.
		p.Count("tls", false)
		_ = conn.Close()
	}))
	return router.Run()
}

func (p *Proxy) forwardTLS(ctx context.Context, caller *tcpproxy.Conn) {
	defer func() { _ = caller.Close() }()
	server, err := p.connect(ctx, addressOf(caller.RemoteAddr()), caller.HostName, tlsPort)
	if p.Count("tls", !errors.Is(err, errForbidden)); err == nil && caller.SetReadDeadline(time.Time{}) == nil {
		_ = link.Splice(ctx, caller, caller, server) // TLS itself tells the caller whether its data is complete.
	}
}

type tlsTarget func(net.Conn)

func (t tlsTarget) HandleConn(conn net.Conn) { t(conn) }

// helloListener gives each connection a deadline for its handshake, because tcpproxy would wait for ever.
type helloListener struct{ net.Listener }

func (l helloListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		_ = conn.SetReadDeadline(time.Now().Add(helloTimeout)) // A TCP connection supports deadlines.
	}
	return conn, err
}
