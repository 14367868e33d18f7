package link

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	socks "golang.org/x/net/proxy"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// proxyPorts has the default port of each kind of proxy.
var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080"}

// ParseProxy parses the URL of a proxy. It returns nil for "". Its error does not repeat the URL, which may hold a password.
func ParseProxy(address string) (*url.URL, error) {
	if address == "" {
		return nil, nil
	}
	proxy, err := url.Parse(address)
	if err == nil {
		_, err = strconv.ParseUint(proxyPort(proxy), 10, 16)
	}
	if err != nil || proxy.Hostname() == "" || proxyPorts[proxy.Scheme] == "" {
		return nil, errors.New("must look like http://host:3128, and may also start with https:// or socks5://")
	}
	return proxy, nil
}

func proxyPort(proxy *url.URL) string { return cmp.Or(proxy.Port(), proxyPorts[proxy.Scheme]) }

// dialTCP connects to the address through the proxy or, if that is nil, as the environment says. The WebSocket library's own support for
// proxies is not used: it panics on a refusal that has no reason phrase, and verifies an HTTPS proxy with the hub's authority.
func dialTCP(ctx context.Context, address string, proxy *url.URL) (_ net.Conn, err error) {
	if proxy == nil {
		fromEnvironment := utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
		if proxy, err = fromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}}); err != nil {
			return nil, err
		}
	}
	switch {
	case proxy == nil:
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	case proxy.Scheme == "http", proxy.Scheme == "https":
		return dialByCONNECT(ctx, address, proxy)
	}
	dialer, err := socks.FromURL(proxy, socks.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", address)
}

func dialByCONNECT(ctx context.Context, address string, proxy *url.URL) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if proxy.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), proxyPort(proxy)))
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("the proxy's own certificate is not trusted: %w", err)
	} else if err != nil {
		return nil, err
	}
	stopWaiting := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = requestTunnel(conn, address, proxy.User); !stopWaiting() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// errProxyBroke stands for several errors that alternate at random, and would change a condition's message with each attempt.
var errProxyBroke = errors.New("the proxy closed the connection, or did not answer in HTTP")

func requestTunnel(conn net.Conn, address string, user *url.Userinfo) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if req.Write(conn) != nil {
		return errProxyBroke
	}
	// The buffer cannot swallow any of the server's bytes, because in TLS the client speaks first.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes)), req) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return errProxyBroke
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the proxy answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
