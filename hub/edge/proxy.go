package edge

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"regexp"
	"slices"
	"strings"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/httppool"
	"github.com/seedbed-dev/seedbed/internal/link"
)

// proxy passes a request to the sandbox, and its answer back. It returns an error only if it has written nothing.
func (e *Edge) proxy(w http.ResponseWriter, req *http.Request, v *visit) (failed error) {
	// Keep net/http from guessing a Content-Type for a response that has none, and from ending the request's body when the response starts.
	w.Header()["Content-Type"] = nil
	_ = http.NewResponseController(w).EnableFullDuplex() // Both HTTP/1.1 and HTTP/2 support it.
	proxy := &httputil.ReverseProxy{
		Transport: e.pools.ports, BufferPool: httppool.Buffers, FlushInterval: httppool.FlushInterval, ErrorLog: link.DebugLog,
		Rewrite: v.rewrite, ModifyResponse: v.confine,
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failed = err },
	}
	dial := func(ctx context.Context) (net.Conn, error) { return e.dialPort(ctx, v.sandbox, v.port) }
	switch {
	case v.toAgent():
		proxy.Transport, dial = e.pools.forAgent(v.sandbox), func(ctx context.Context) (net.Conn, error) { return e.dialAgent(ctx, v.sandbox, active) }
		if req.URL.Path == agentapi.FilesPath {
			proxy.BufferPool = httppool.BulkBuffers
		}
	case req.ProtoMajor == 2 && isGRPC(req) && !v.speaksTLS():
		proxy.Transport = e.pools.grpc
	}
	proxy.ServeHTTP(w, req.WithContext(httppool.WithDialer(req.Context(), dial)))
	return failed
}

// isGRPC reports whether a request needs HTTP/2 all the way. gRPC-Web does not.
func isGRPC(req *http.Request) bool {
	contentType := req.Header.Get("Content-Type")
	return contentType == "application/grpc" || strings.HasPrefix(contentType, "application/grpc+")
}

func (v *visit) speaksTLS() bool {
	return v.record != nil && slices.Contains(v.record.HTTPSPorts, v.port)
}

func (v *visit) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host = "http", v.poolName(v.port, v.began)
	if v.speaksTLS() {
		r.Out.URL.Scheme = "https"
	}
	r.Out.Header.Del(trafficTokenHeader)
	if v.toAgent() {
		return
	}
	r.Out.URL.RawQuery = r.In.URL.RawQuery // ReverseProxy has dropped what Go cannot parse, but the sandbox's server may understand it.
	r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
	if r.SetXForwarded(); r.In.Header.Get("X-Forwarded-Proto") == "https" { // An Ingress has ended the TLS.
		r.Out.Header.Set("X-Forwarded-Proto", "https")
	}
	if v.record != nil && v.record.MaskHost != "" {
		r.Out.Host = maskedHost(v.record.MaskHost, v.port)
	}
}

// confine keeps a response from affecting other sandboxes, which share its domain, and from giving a port URL away.
func (v *visit) confine(response *http.Response) error {
	cookies := response.Header["Set-Cookie"]
	for i, cookie := range cookies {
		cookies[i] = cookieDomain.ReplaceAllString(cookie, "")
	}
	if !v.expires.IsZero() && response.Header.Get("Referrer-Policy") == "" {
		response.Header.Set("Referrer-Policy", "same-origin")
	}
	return nil
}

var cookieDomain = regexp.MustCompile(`(?i);\s*domain\s*=[^;]*`)
