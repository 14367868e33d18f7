package gateway

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
)

// private lists the beginnings of the headers that say who the caller is, or may let another pass for them.
var private = []string{"Authorization", "Cookie", "Set-Cookie", "Impersonate-", "X-Remote-", "X-Forwarded-", "X-Real-Ip", "Audit-Id"}

// proxy passes an HTTP request to a port. It goes through a port-forward, not the spoke's own proxy,
// so no NetworkPolicy is in its way, and none of it is read by the spoke's API server.
func (c *call) proxy() error {
	wish := podaccess.Selection{Port: c.req.PathValue("port")}
	if name, port, both := strings.Cut(wish.Port, ":"); both {
		wish = podaccess.Selection{Pod: name, Port: port}
	}
	pod, _, err := c.choose(wish)
	if err != nil {
		return err
	}
	port, err := podaccess.Port(pod, wish.Port)
	if err != nil {
		return c.refuse(http.StatusBadRequest, err)
	}
	target, err := proxyTarget(c.req)
	if err != nil {
		return status(http.StatusBadRequest, "%v", err)
	}
	conn, err := c.tunnel(pod, port)
	if err != nil {
		return c.blame(err)
	}
	defer func() { _ = conn.Close() }()

	if err := forward(c.w, c.req, conn, port, target); err != nil {
		return c.refuse(http.StatusBadGateway, fmt.Errorf("gives no HTTP answer on localhost:%d", port))
	}
	return nil
}

// proxyTarget returns the path and the query to ask the workload for. The hub's API server decodes a path
// and sorts a query before the gateway sees them, so a caller to whom that matters sends them in a header.
func proxyTarget(req *http.Request) (*url.URL, error) {
	exact := req.Header.Get(seedbed.AccessTargetHeader)
	if exact == "" {
		return &url.URL{Path: "/" + req.PathValue("path"), RawQuery: req.URL.RawQuery}, nil
	}
	target, err := url.ParseRequestURI(exact)
	if err != nil || !strings.HasPrefix(exact, "/") || strings.Contains(exact, " ") {
		return nil, fmt.Errorf("the header %s must be an escaped path, with any query, such as /files/a%%2Fb?x=1", seedbed.AccessTargetHeader)
	}
	return target, nil
}

func forward(w http.ResponseWriter, req *http.Request, conn net.Conn, port int32, target *url.URL) (failure error) {
	w.Header()["Content-Type"] = nil // or net/http would guess one for an answer that has none
	proxy := &httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: quietLog,
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Host = ""
			r.Out.URL = &url.URL{Scheme: "http", Host: fmt.Sprint("localhost:", port), Path: target.Path, RawPath: target.RawPath, RawQuery: target.RawQuery}
			r.Out.Header.Del(seedbed.AccessTargetHeader)
			dropPrivate(r.Out.Header)
		},
		ModifyResponse: func(response *http.Response) error {
			dropPrivate(response.Header)
			keepFromRewriting(response, req)
			// A page from a workload must not script the hub's API with its viewer's rights.
			response.Header.Add("Content-Security-Policy", "sandbox allow-scripts allow-forms")
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	proxy.ServeHTTP(w, req)
	return failure
}

// keepFromRewriting stops the hub's API server from turning the links in an answer into links to the
// gateway's own address in the cluster, which no caller can reach.
func keepFromRewriting(response *http.Response, asked *http.Request) {
	// That server rewrites a body only for this very spelling. To all others, a media type's case means nothing.
	if parameters, isPage := strings.CutPrefix(response.Header.Get("Content-Type"), "text/html"); isPage {
		response.Header.Set("Content-Type", "text/HTML"+parameters)
	}
	// It leaves a relative location alone, and that leads back through the proxy.
	location, err := url.Parse(response.Header.Get("Location"))
	if err == nil && strings.HasPrefix(location.Path, "/") && (location.Host == "" || location.Host == response.Request.URL.Host) {
		location.Scheme, location.Host = "", ""
		below := asked.PathValue("path")
		root := "./" + strings.Repeat("../", strings.Count(below, "/"))
		if below == "" && !strings.HasSuffix(asked.URL.Path, "/") {
			root += asked.PathValue("port") + "/"
		}
		response.Header.Set("Location", root+strings.TrimPrefix(location.String(), "/"))
	}
}

func dropPrivate(header http.Header) {
	dropTokenProtocol(header)
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return slices.ContainsFunc(private, func(start string) bool { return strings.HasPrefix(name, start) })
	})
}
