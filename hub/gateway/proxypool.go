package gateway

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// idlePortTimeout is how long an unused HTTP connection to a Pod is kept. It is shorter than the keep-alive time of common servers, so
// that no request meets a connection that the server is just closing.
const idlePortTimeout = time.Second

// portTransport keeps HTTP connections to Pods for later requests. A request's host only names its pool of connections, and the request's
// context says how to dial.
var portTransport = &http.Transport{
	DisableCompression: true, IdleConnTimeout: idlePortTimeout, MaxIdleConnsPerHost: 64, MaxResponseHeaderBytes: 1 << 20,
	DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return ctx.Value(dialKey{}).(dialFunc)(ctx)
	},
}

type (
	dialKey  struct{}
	dialFunc func(context.Context) (net.Conn, error)
)

// copyBuffers saves httputil.ReverseProxy from allocating a buffer for each request.
var copyBuffers = &bufferPool{sync.Pool{New: func() any { return new([32 << 10]byte) }}}

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte       { return p.pool.Get().(*[32 << 10]byte)[:] }
func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*[32 << 10]byte)(buffer)) }
