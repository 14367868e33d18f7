package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8swebsocket "k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"
)

// Protocol is the WebSocket subprotocol of a link. A link that is dialled to the hub is a WebSocket, because API servers, HTTP
// proxies and load balancers all let that through.
const Protocol = "v1.link.seedbed.dev"

// DialTimeout is how long it may take to open a link.
const DialTimeout = 10 * time.Second

// Address says how to reach a server of the hub: its API server, or its relays.
type Address struct {
	Server     string `json:"server"`
	ServerName string `json:"serverName,omitempty"`
	// CA is empty for a server whose certificate is publicly trusted.
	CA []byte `json:"ca,omitempty"`
	// AlsoPublic trusts the public authorities in addition to CA, for a load balancer that has a certificate of its own.
	AlsoPublic bool `json:"alsoPublic,omitempty"`
}

// CheckServer returns an error unless server is an HTTPS URL. The error does not repeat the URL, which may hold a password.
func CheckServer(server string) error {
	if parsed, err := url.Parse(server); err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return errors.New("must look like https://host:port")
	}
	return nil
}

// Dial opens a WebSocket to a path at the address. If proxy is nil, the environment's HTTPS_PROXY and NO_PROXY apply.
func (a Address) Dial(ctx context.Context, path string, header http.Header, proxy *url.URL) (net.Conn, error) {
	target, err := url.JoinPath(a.Server, path)
	if err != nil {
		return nil, err
	}
	// client-go's WebSocket transport does not let its caller make the TCP connection.
	dialer := websocket.Dialer{
		Subprotocols: []string{Protocol}, HandshakeTimeout: DialTimeout, WriteBufferSize: dataFrameSize + frameHeaderSize,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, ServerName: a.ServerName, RootCAs: a.roots()},
		NetDialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := dialTCP(ctx, address, proxy)
			if err != nil {
				return nil, err
			}
			return &batchConn{Conn: conn}, nil
		},
	}
	socket, response, err := dialer.DialContext(ctx, "wss"+strings.TrimPrefix(target, "https"), header) //nolint:bodyclose // The library has read the body.
	switch {
	case errors.Is(err, websocket.ErrBadHandshake) && response != nil:
		return nil, refusedUpgrade(response)
	case err != nil:
		return nil, err
	case socket.Subprotocol() != Protocol:
		return nil, errors.Join(errors.New("the server accepts WebSockets, but is not a hub"), socket.Close())
	}
	return newSocketConn(socket), nil
}

// refusedUpgrade returns an *apierrors.StatusError if the response holds a Status.
func refusedUpgrade(response *http.Response) error {
	if status := (metav1.Status{}); json.NewDecoder(response.Body).Decode(&status) == nil && status.Kind == "Status" {
		return &apierrors.StatusError{ErrStatus: status}
	}
	return fmt.Errorf("the server did not accept a WebSocket, and answered %s", response.Status)
}

func (a Address) roots() *x509.CertPool {
	if len(a.CA) == 0 {
		return nil
	}
	roots := x509.NewCertPool()
	if a.AlsoPublic {
		public, _ := x509.SystemCertPool() // Without the public authorities, CA is still trusted.
		roots = cmp.Or(public, roots)
	}
	roots.AppendCertsFromPEM(a.CA)
	return roots
}

// DialWith opens a WebSocket with one of client-go's transports. If the server answers with a Status, the error is an
// *apierrors.StatusError.
func DialWith(ctx context.Context, transport http.RoundTripper, holder k8swebsocket.ConnectionHolder, target string, header http.Header) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, DialTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	if header != nil {
		req.Header = header.Clone()
	}
	socket, err := k8swebsocket.Negotiate(transport, holder, req, Protocol)
	if failure, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok {
		if status, ok := errors.AsType[*apierrors.StatusError](failure.Cause); ok {
			return nil, status
		}
	}
	if err != nil {
		return nil, err
	}
	return newSocketConn(socket), nil
}

// Requested reports whether a request asks for a link.
func Requested(req *http.Request) bool {
	protocols := websocket.Subprotocols(req)
	return len(protocols) > 0 && protocols[0] == Protocol
}

// Upgrade turns a request into a connection. If it fails, it has already answered the request.
func Upgrade(w http.ResponseWriter, req *http.Request) (net.Conn, error) {
	upgrader := websocket.Upgrader{Subprotocols: []string{Protocol}, HandshakeTimeout: DialTimeout}
	socket, err := upgrader.Upgrade(w, req, nil)
	if err != nil {
		return nil, err
	}
	return newSocketConn(socket), nil
}
