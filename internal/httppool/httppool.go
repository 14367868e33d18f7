// Package httppool keeps HTTP connections to Pods for later requests. A request's host only names its pool of connections, and the
// request's context says how to dial. The gateway and the edge share it.
package httppool

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"
)

// PortIdleTimeout is how long an unused connection to a user's server should be kept. It is shorter than the keep-alive time of common
// servers, so that no request meets a connection that the server is just closing.
const PortIdleTimeout = time.Second

// FlushInterval is how long a proxy lets a response of known length wait, to send it together with what follows. Any other response is sent
// at once.
const FlushInterval = 10 * time.Millisecond

// Dialer connects to the Pod that a request is for.
type Dialer func(context.Context) (net.Conn, error)

type dialerKey struct{}

// WithDialer returns the context for a request to a Transport.
func WithDialer(ctx context.Context, dial Dialer) context.Context {
	return context.WithValue(ctx, dialerKey{}, dial)
}

// NewTransport returns a Transport for requests whose context comes from WithDialer.
func NewTransport(idleTimeout time.Duration) *http.Transport {
	return &http.Transport{
		DisableCompression: true, IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: 64, MaxResponseHeaderBytes: 1 << 20,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return ctx.Value(dialerKey{}).(Dialer)(ctx) },
	}
}

// These save httputil.ReverseProxy from allocating a buffer for each request. BulkBuffers is for transfers of files.
var (
	Buffers     httputil.BufferPool = &bufferPool{size: 32 << 10}
	BulkBuffers httputil.BufferPool = &bufferPool{size: 256 << 10}
)

type bufferPool struct {
	size int
	pool sync.Pool
}

func (p *bufferPool) Get() []byte {
	if buffer, found := p.pool.Get().(*[]byte); found {
		return *buffer
	}
	return make([]byte, p.size)
}

func (p *bufferPool) Put(buffer []byte) { p.pool.Put(&buffer) }
