package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strings"
	"time"

	"github.com/seedbed-dev/seedbed/internal/httppool"
	"github.com/seedbed-dev/seedbed/internal/link"
)

const (
	httpPort = 80
	// helloTimeout is how long a caller may take to name its host.
	helloTimeout = 10 * time.Second
	idleTimeout  = 30 * time.Second
)

// client is one connection from a Pod. It has its own connections to hosts, so that no Pod's request uses one that was checked for another.
type client struct {
	address   netip.Addr
	transport *http.Transport
}

type clientKey struct{}

func (p *Proxy) serveHTTP(_ context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: http.HandlerFunc(p.forwardRequest), ReadHeaderTimeout: helloTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 64 << 10, ErrorLog: link.DebugLog,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			c, limited := &client{address: addressOf(conn.RemoteAddr())}, conn.(*closingConn)
			c.transport = &http.Transport{
				DisableCompression: true, IdleConnTimeout: idleTimeout, MaxIdleConns: 1, MaxResponseHeaderBytes: 1 << 20,
				DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
					return p.connect(ctx, c.address, strings.TrimSuffix(address, fmt.Sprint(":", httpPort)), httpPort)
				},
			}
			release := limited.closed
			limited.closed = func() { release(); c.transport.CloseIdleConnections() }
			return context.WithValue(ctx, clientKey{}, c)
		},
	}
	return server.Serve(p.limit(listener))
}

// forwardRequest checks each request of a connection. net/http has already replaced the header Host with the host of an absolute URL, so
// the name that is checked is the one that is dialled, and the one that the host is sent.
func (p *Proxy) forwardRequest(w http.ResponseWriter, req *http.Request) {
	c, name := req.Context().Value(clientKey{}).(*client), strings.TrimSuffix(req.Host, fmt.Sprint(":", httpPort))
	refuse := func(w http.ResponseWriter, _ *http.Request, err error) {
		status := http.StatusBadGateway
		if errors.Is(err, errForbidden) {
			status = http.StatusForbidden
		}
		http.Error(w, "seedbed-egress: "+err.Error(), status)
	}
	_, err := p.checkName(c.address, name)
	if req.Method == http.MethodConnect {
		err = fmt.Errorf("%w: the proxy needs no CONNECT, so connect to the host by its name", errForbidden)
	}
	if p.Count("http", err == nil); err != nil {
		refuse(w, req, err)
		return
	}
	w.Header()["Content-Type"] = nil // Keep net/http from guessing one.
	(&httputil.ReverseProxy{
		Transport: c.transport, BufferPool: httppool.Buffers, FlushInterval: httppool.FlushInterval, ErrorLog: link.DebugLog, ErrorHandler: refuse,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", name, r.In.URL.RawQuery
		},
	}).ServeHTTP(w, req)
}
