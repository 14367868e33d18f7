// Package link is the protocol of a link: a standing connection that carries many streams between a relay and a seedlet.
//
// A link is HTTP/2, and the relay is always its client, whichever side has dialled. So only the hub's side can open a stream. A
// stream is one request, whose two bodies are the two directions of a TCP connection. The command "seedbed port-forward" uses the
// same protocol with the gateway.
//
// The relay is in hub/relay, and the seedlet's side is in spoke/linkserver.
package link

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Kind says what a link carries. Each kind has connections of its own, so that users' traffic cannot delay a probe or a lease.
type Kind string

// The kinds of links.
const (
	// Control carries the calls of the hub's controllers to the spoke's API server.
	Control Kind = "control"
	// Data carries users' streams.
	Data Kind = "data"
)

const (
	// streamWindow is how much one stream may send before the receiver has read it.
	streamWindow = 1 << 20
	// MaxStreams is the number of streams that a link carries at once. Their windows together fit in the window of the connection,
	// so no number of stalled streams stops another stream.
	MaxStreams       = 2000
	connectionWindow = MaxStreams * streamWindow
	dataFrameSize    = 256 << 10
	frameHeaderSize  = 9
)

// Settings returns the HTTP/2 settings for both ends of a connection that carries links of this kind.
func (k Kind) Settings() *http.HTTP2Config {
	settings := &http.HTTP2Config{
		MaxConcurrentStreams: MaxStreams, MaxReceiveBufferPerStream: streamWindow, MaxReceiveBufferPerConnection: connectionWindow,
		// A ping can wait behind users' data, and a data link that is closed by mistake breaks their streams.
		MaxReadFrameSize: dataFrameSize, SendPingTimeout: 5 * time.Second, PingTimeout: 10 * time.Second,
	}
	if k == Control {
		// A seedlet notices a silent relay within the sum of these two times.
		settings.MaxReadFrameSize, settings.SendPingTimeout, settings.PingTimeout = 16<<10, 1500*time.Millisecond, 2500*time.Millisecond
	}
	return settings
}

// plainHTTP2 is HTTP/2 without TLS of its own. The connection underneath is already encrypted, or is on loopback.
func plainHTTP2() *http.Protocols {
	protocols := &http.Protocols{}
	protocols.SetUnencryptedHTTP2(true)
	return protocols
}

// ErrNoLink means that no relay has a link to the Seed.
var ErrNoLink = errors.New("the Seed has no link")

// NewTransport returns a transport that opens streams on the connections that dial returns. Its URLs have the scheme http.
func NewTransport(kind Kind, dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{Protocols: plainHTTP2(), HTTP2: kind.Settings(), DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes, DialContext: dial}
}

// Client is the end of a link that opens streams.
type Client struct {
	http   *http.ClientConn
	closed <-chan struct{}
}

// NewClient starts a link on conn, and takes ownership of conn.
func NewClient(ctx context.Context, conn net.Conn, kind Kind) (*Client, error) {
	watched := watchClose(conn)
	transport := NewTransport(kind, func(context.Context, string, string) (net.Conn, error) { return watched, nil })
	defer context.AfterFunc(ctx, func() { _ = watched.Close() })()
	client, err := transport.NewClientConn(ctx, "http", "link:80")
	if err != nil {
		_ = watched.Close()
		return nil, err
	}
	return &Client{http: client, closed: watched.closed}, nil
}

// Open opens a stream to the target. ctx bounds only the opening.
func (c *Client) Open(ctx context.Context, target Target) (*Stream, error) {
	return Open(ctx, c.http, "http://link"+string(target))
}

// Streams returns the number of open streams.
func (c *Client) Streams() int { return c.http.InFlight() }

// Closed returns a channel that is closed when the link has ended.
func (c *Client) Closed() <-chan struct{} { return c.closed }

// Close ends the link, and breaks its streams.
func (c *Client) Close() { _ = c.http.Close() }

const maxHeaderBytes = 8 << 10

// DebugLog is an error log for net/http, which is shown only at a high verbosity, because most streams end by breaking.
var DebugLog = slog.NewLogLogger(logr.ToSlogHandler(log.Log.WithName("http").V(1)), slog.LevelInfo)

// NewServer returns a server that serves a link on each connection that it accepts.
func NewServer(kind Kind, handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, Protocols: plainHTTP2(), HTTP2: kind.Settings(), MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: DialTimeout,
		ErrorLog: DebugLog, // The server logs each link that breaks, which its caller reports anyway.
	}
}

// Serve serves a link on conn, and returns when the link has ended. Once ctx is done, the link accepts no new streams, and ends
// with its last open stream.
func Serve(ctx context.Context, conn net.Conn, kind Kind, handler http.Handler) {
	server, watched := NewServer(kind, handler), watchClose(conn)
	// A shutdown reaches only a connection on which HTTP/2 has started. The server reports it as idle at that moment.
	started := make(chan struct{})
	markStarted := sync.OnceFunc(func() { close(started) })
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateIdle {
			markStarted()
		}
	}
	defer context.AfterFunc(ctx, func() {
		select {
		case <-started:
			_ = server.Shutdown(context.WithoutCancel(ctx))
		case <-watched.closed:
		}
	})()
	_ = server.Serve(&singleListener{conn: watched}) // It returns only once the connection is closed.
}

// singleListener accepts one connection. Its next Accept fails once that connection is closed.
type singleListener struct {
	conn     *watchedConn
	accepted bool
}

func (l *singleListener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.conn, nil
	}
	<-l.conn.closed
	return nil, net.ErrClosed
}

func (l *singleListener) Close() error   { return nil }
func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }

// watchedConn tells its owner when net/http has closed it.
type watchedConn struct {
	net.Conn
	once   sync.Once
	closed chan struct{}
}

func watchClose(conn net.Conn) *watchedConn {
	return &watchedConn{Conn: conn, closed: make(chan struct{})}
}

func (c *watchedConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
