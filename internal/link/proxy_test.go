package link

import (
	"bufio"
	"context"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	. "github.com/onsi/gomega"
)

func TestParseProxyRefusesAURLWithoutRepeatingIt(t *testing.T) {
	for _, address := range []string{"u:secret@host:3128", "ftp://u:secret@host:21", "http://u:secret@host:99999", "http://u:secret@"} {
		NewWithT(t).Expect(ParseProxy(address)).Error().To(MatchError(And(HavePrefix("must look like"), Not(ContainSubstring("secret")))), address)
	}
}

func TestADialNamesWhatIsWrongWithItsProxy(t *testing.T) {
	for answer, cause := range map[string]string{
		"HTTP/1.1 403\r\nContent-Length: 0\r\n\r\n": "the proxy answered 403 Forbidden",
		"HTTP/1.1 407 Who\r\n\r\n":                  "the proxy answered 407 Proxy Authentication Required",
		"SSH-2.0\r\n":                               errProxyBroke.Error(),
		"":                                          errProxyBroke.Error(),
	} {
		proxy := listen(t, func(conn *net.TCPConn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			_, _ = io.WriteString(conn, answer)
			_ = conn.Close()
		})
		_, err := Address{Server: "https://hub.test"}.Dial(t.Context(), "/", nil, &url.URL{Scheme: "http", Host: proxy})
		NewWithT(t).Expect(err).To(MatchError(cause), answer)
	}
}

func TestADialToASilentProxyEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	proxy := listen(t, func(conn *net.TCPConn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	_, err := Address{Server: "https://hub.test"}.Dial(ctx, "/", nil, &url.URL{Scheme: "http", Host: proxy})
	NewWithT(t).Expect(err).To(MatchError(context.Canceled))
}

func TestAProxyGetsItsPasswordAndTheHubsAddress(t *testing.T) {
	requests := make(chan *http.Request, 1)
	proxy := listen(t, func(conn *net.TCPConn) {
		req, _ := http.ReadRequest(bufio.NewReader(conn))
		requests <- req
		_, _ = io.WriteString(conn, "HTTP/1.1 200\r\n\r\n")
	})
	g := NewWithT(t)
	conn, err := dialTCP(t.Context(), "hub.test:443", &url.URL{Scheme: "http", Host: proxy, User: url.UserPassword("me", "p@ss")})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(conn.Close()).To(Succeed())
	g.Expect(<-requests).To(And(HaveField("Host", "hub.test:443"), HaveField("Header", HaveKeyWithValue("Proxy-Authorization", []string{"Basic bWU6cEBzcw=="}))))
}

func TestTheHubsAuthorityDoesNotVouchForAProxy(t *testing.T) {
	proxy := httptest.NewUnstartedServer(http.NotFoundHandler())
	proxy.Config.ErrorLog = DebugLog
	proxy.StartTLS()
	defer proxy.Close()
	hub := Address{Server: "https://hub.test", CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})}
	_, err := hub.Dial(t.Context(), "/", nil, &url.URL{Scheme: "https", Host: proxy.Listener.Addr().String()})
	NewWithT(t).Expect(err).To(MatchError(HavePrefix("the proxy's own certificate is not trusted")))
}
