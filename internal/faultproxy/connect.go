package faultproxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
)

// ListenForCONNECT makes the proxy also an HTTP proxy, at another address, for the ports of the given hosts. The same fault applies to those
// connections. It returns the host and port to connect to.
func (p *Proxy) ListenForCONNECT(ctx context.Context, address string, hosts ...string) (string, error) {
	return p.listen(ctx, address, func(client net.Conn) (string, error) {
		// A client sends nothing more before the answer, so the reader holds back no data.
		req, err := http.ReadRequest(bufio.NewReader(client))
		if err != nil {
			return "", err
		}
		p.awaitPassage()
		if req.Method != http.MethodConnect || !slices.Contains(hosts, req.URL.Hostname()) {
			_, _ = io.WriteString(client, "HTTP/1.1 403 Forbidden\r\n\r\n")
			return "", errors.New("the request is not for a host that is allowed")
		}
		_, err = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		return req.URL.Host, err
	})
}
