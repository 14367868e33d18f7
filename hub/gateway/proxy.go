package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
)

// privateHeaderPrefixes lists the prefixes of the headers that identify the caller, or could be used to impersonate the caller.
var privateHeaderPrefixes = []string{"Authorization", "Cookie", "Set-Cookie", "Impersonate-", "X-Remote-", "X-Forwarded-", "X-Real-Ip", "Audit-Id"}

// proxy forwards an HTTP request to a port of a Pod. It uses a port-forward rather than the spoke's Pod proxy, so that no
// NetworkPolicy blocks the request, and the spoke's API server does not interpret it.
func (c *call) proxy() error {
	selection := podaccess.Selection{Port: c.req.PathValue("port")}
	if name, port, both := strings.Cut(selection.Port, ":"); both {
		selection = podaccess.Selection{Pod: name, Port: port}
	}
	pod, _, err := c.choosePod(selection)
	if err != nil {
		return err
	}
	port, err := podaccess.Port(pod, selection.Port)
	if err != nil {
		return c.workloadError(http.StatusBadRequest, err)
	}
	target, err := proxyTarget(c.req)
	if err != nil {
		return statusError(http.StatusBadRequest, "%v", err)
	}
	conn, err := c.tunnel(pod, port)
	if err != nil {
		return c.spokeError(err)
	}
	defer func() { _ = conn.Close() }()

	if err := forward(c.w, c.req, conn, port, target); err != nil {
		return c.workloadError(http.StatusBadGateway, fmt.Errorf("gave no HTTP answer on localhost:%d", port))
	}
	return nil
}

// proxyTarget returns the path and the query to request from the workload. The hub's API server decodes the path and sorts the
// query before the gateway sees them, so a caller that needs them unchanged sends them in a header.
func proxyTarget(req *http.Request) (*url.URL, error) {
	exact := req.Header.Get(seedbed.AccessTargetHeader)
	if exact == "" {
		return &url.URL{Path: "/" + req.PathValue("path"), RawQuery: req.URL.RawQuery}, nil
	}
	target, err := url.ParseRequestURI(exact)
	if err != nil || !strings.HasPrefix(exact, "/") || strings.Contains(exact, " ") {
		return nil, fmt.Errorf("the header %s must be an escaped path with an optional query, such as /files/a%%2Fb?x=1", seedbed.AccessTargetHeader)
	}
	return target, nil
}

func forward(w http.ResponseWriter, req *http.Request, conn net.Conn, port int32, target *url.URL) (failure error) {
	// Keep net/http from guessing a Content-Type for a response that has none.
	w.Header()["Content-Type"] = nil
	proxy := &httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: quietLog,
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Host = ""
			r.Out.URL = &url.URL{Scheme: "http", Host: fmt.Sprint("localhost:", port), Path: target.Path, RawPath: target.RawPath, RawQuery: target.RawQuery}
			r.Out.Header.Del(seedbed.AccessTargetHeader)
			dropPrivateHeaders(r.Out.Header)
		},
		ModifyResponse: func(response *http.Response) error {
			dropPrivateHeaders(response.Header)
			preventLinkRewriting(response, req)
			// A page that a workload serves must not be able to call the hub's API with its viewer's credentials.
			response.Header.Add("Content-Security-Policy", "sandbox allow-scripts allow-forms")
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	proxy.ServeHTTP(w, req)
	return failure
}

// preventLinkRewriting stops the hub's API server from rewriting the links in a response. It would point them at the gateway's
// address inside the cluster, which no caller can reach.
func preventLinkRewriting(response *http.Response, req *http.Request) {
	// The API server rewrites a body only if the media type is spelled exactly "text/html". Clients ignore the case.
	if parameters, isPage := strings.CutPrefix(response.Header.Get("Content-Type"), "text/html"); isPage {
		response.Header.Set("Content-Type", "text/HTML"+parameters)
	}
	// The API server does not rewrite a relative Location, and a relative Location leads back through the proxy.
	location, err := url.Parse(response.Header.Get("Location"))
	if err == nil && strings.HasPrefix(location.Path, "/") && (location.Host == "" || location.Host == response.Request.URL.Host) {
		location.Scheme, location.Host = "", ""
		below := req.PathValue("path")
		root := "./" + strings.Repeat("../", strings.Count(below, "/"))
		if below == "" && !strings.HasSuffix(req.URL.Path, "/") {
			root += req.PathValue("port") + "/"
		}
		response.Header.Set("Location", root+strings.TrimPrefix(location.String(), "/"))
	}
}

func dropPrivateHeaders(header http.Header) {
	dropTokenProtocol(header)
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return slices.ContainsFunc(privateHeaderPrefixes, func(start string) bool { return strings.HasPrefix(name, start) })
	})
}

// tunnel opens a connection to a port of a Pod, which lasts until the call finishes. client-go's port forwarder is no use here,
// because it can only listen on a local port and takes no context.
func (c *call) tunnel(pod *corev1.Pod, port int32) (net.Conn, error) {
	ctx := c.req.Context()
	response, err := c.open(ctx, http.MethodPost, pod, seedbed.AccessPortForward, nil, http.Header{ //nolint:bodyclose // The body is closed when the call finishes.
		"Connection": {"Upgrade"}, "Upgrade": {spdy.HeaderSpdy31}, httpstream.HeaderProtocolVersion: {portforward.PortForwardV1Name},
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	switched, ok := response.Body.(io.ReadWriteCloser)
	if !ok {
		return nil, errors.New("the spoke did not switch protocols for the port-forward")
	}
	session, err := spdy.NewClientConnection(streamConn{switched})
	if err != nil {
		return nil, err
	}
	stream := func(streamType string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, streamType)
		header.Set(corev1.PortHeader, fmt.Sprint(port))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(header)
	}
	failures, err := stream(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	data, err := stream(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}
	go func() {
		if n, _ := io.Copy(io.Discard, failures); n > 0 {
			_ = data.Close()
		}
	}()
	return streamConn{data}, nil
}

// streamConn adapts a stream, which has neither addresses nor deadlines, to net.Conn.
type streamConn struct {
	io.ReadWriteCloser
}

func (streamConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (streamConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (streamConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (streamConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (streamConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
