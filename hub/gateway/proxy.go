package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/httppool"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
)

// privateHeaderPrefixes lists the prefixes of the headers that identify the caller, or could be used to impersonate the caller.
var privateHeaderPrefixes = []string{"Authorization", "Cookie", "Set-Cookie", "Impersonate-", "X-Remote-", "X-Forwarded-", "X-Real-Ip", "Audit-Id"}

// proxy forwards an HTTP request to a port of a Pod.
func (g *Gateway) proxy(c *call) error {
	port := link.Port{BindingID: c.binding.ID, Port: c.req.PathValue("port")}
	if pod, name, both := strings.Cut(port.Port, ":"); both {
		port.Pod, port.Port = pod, name
	}
	number, err := g.portNumber(c, port)
	if err != nil {
		return err
	}
	target, err := proxyTarget(c.req)
	if err != nil {
		return statusError(http.StatusBadRequest, "%v", err)
	}
	// A spoke can report any binding id after a restore, so the pool is also named by the Seed and the namespace.
	target.Host = digest.Of([]string{string(c.seed.UID), c.key.Namespace, port.BindingID, port.Pod, port.Port})
	err = forward(c.w, c.req, target, number, func(ctx context.Context) (net.Conn, error) { return g.dialPort(ctx, c, port) })
	if status, explained := errors.AsType[*apierrors.StatusError](errors.Join(err, context.Cause(c.req.Context()))); err != nil && explained {
		return status
	} else if err != nil {
		return c.workloadError(http.StatusBadGateway, fmt.Errorf("gave no HTTP answer on localhost:%d", number))
	}
	return nil
}

// portNumbers maps a link.Port that has a name to the port's number, which the request's header Host needs.
var portNumbers = utilcache.NewLRUExpireCache(4096)

const portNumberTTL = 5 * time.Second

func (g *Gateway) portNumber(c *call, port link.Port) (int32, error) {
	if number, err := podaccess.Port(&corev1.Pod{}, port.Port); err == nil {
		return number, nil
	}
	if number, known := portNumbers.Get(port); known {
		return number.(int32), nil
	}
	_, pods, err := g.readPods(c.req.Context(), c)
	if err != nil {
		return 0, err
	}
	_, number, err := podaccess.ChoosePort(pods, podaccess.Selection{Pod: port.Pod, Port: port.Port})
	if err != nil {
		return 0, c.choiceError(err)
	}
	portNumbers.Add(port, number, portNumberTTL)
	return number, nil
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

var portTransport = httppool.NewTransport(httppool.PortIdleTimeout)

// forward sends the request on a connection from the pool that target.Host names. If that pool has none, it calls dial.
func forward(w http.ResponseWriter, req *http.Request, target *url.URL, port int32, dial httppool.Dialer) (failure error) {
	// Keep net/http from guessing a Content-Type for a response that has none.
	w.Header()["Content-Type"] = nil
	proxy := &httputil.ReverseProxy{
		FlushInterval: httppool.FlushInterval, ErrorLog: link.DebugLog, Transport: portTransport, BufferPool: httppool.Buffers,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Host = fmt.Sprint("localhost:", port)
			r.Out.URL = &url.URL{Scheme: "http", Host: target.Host, Path: target.Path, RawPath: target.RawPath, RawQuery: target.RawQuery}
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
	proxy.ServeHTTP(w, req.WithContext(httppool.WithDialer(req.Context(), dial)))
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
	if err == nil && strings.HasPrefix(location.Path, "/") && (location.Host == "" || location.Host == response.Request.Host) {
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
