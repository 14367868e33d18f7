package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
)

// connectProxy starts an HTTP proxy that tunnels every CONNECT to far's API server, whatever host it names.
func connectProxy() (url string, tunnels func() int32) {
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		target, err := new(net.Dialer).DialContext(r.Context(), "tcp", strings.TrimPrefix(far.Config.Host, "https://"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer func() { _ = target.Close() }()
		caller, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = caller.Close() }()
		count.Add(1)
		_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(caller, target) }()
		_, _ = io.Copy(target, caller)
	}))
	DeferCleanup(server.Close)
	return server.URL, count.Load
}
