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

	"github.com/seedbed-dev/seedbed/internal/reach"
)

// private lists the beginnings of the headers that say who the caller is, or may let another pass for them.
var private = []string{"Authorization", "Cookie", "Set-Cookie", "Impersonate-", "X-Remote-", "X-Forwarded-", "X-Real-Ip", "Audit-Id"}

// proxy passes an HTTP request to a port. It goes through a port-forward, not the spoke's own proxy,
// so no NetworkPolicy is in its way, and none of it is read by the spoke's API server.
func (c *call) proxy() error {
	wish := reach.Wish{Port: c.req.PathValue("port")}
	if name, port, both := strings.Cut(wish.Port, ":"); both {
		wish = reach.Wish{Pod: name, Port: port}
	}
	pod, _, err := c.choose(wish)
	if err != nil {
		return err
	}
	port, err := reach.Port(pod, wish.Port)
	if err != nil {
		return c.refuse(http.StatusBadRequest, err)
	}
	conn, err := c.tunnel(pod, port)
	if err != nil {
		return c.blame(err)
	}
	defer func() { _ = conn.Close() }()

	var failure error
	proxy := &httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: quietLog,
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Host = ""
			r.Out.URL = &url.URL{Scheme: "http", Host: fmt.Sprint("localhost:", port), Path: "/" + r.In.PathValue("path"), RawQuery: r.In.URL.RawQuery}
			dropPrivate(r.Out.Header)
		},
		ModifyResponse: func(response *http.Response) error {
			dropPrivate(response.Header)
			// A page from a workload must not script the hub's API with its viewer's rights.
			response.Header.Add("Content-Security-Policy", "sandbox allow-scripts allow-forms")
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	if proxy.ServeHTTP(c.w, c.req); failure != nil {
		return c.refuse(http.StatusBadGateway, fmt.Errorf("gives no HTTP answer on localhost:%d", port))
	}
	return nil
}

func dropPrivate(header http.Header) {
	dropTokenProtocol(header)
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return slices.ContainsFunc(private, func(start string) bool { return strings.HasPrefix(name, start) })
	})
}
