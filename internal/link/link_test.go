package link

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// testLink is a link over a WebSocket with TLS, which the serving side has dialled as a seedlet does.
type testLink struct {
	*Client
	conn   net.Conn
	retire context.CancelFunc
}

// listen returns the address of a TCP server.
func listen(t testing.TB, serve func(*net.TCPConn)) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			go func() { serve(conn); _ = conn.Close() }()
		}
	}()
	return listener.Addr().String()
}

// newLink serves each stream by connecting it to a TCP connection that serve gets.
func newLink(t testing.TB, serve func(*net.TCPConn)) testLink {
	address := listen(t, serve)
	return newLinkTo(t, func(ctx context.Context, req *http.Request) (net.Conn, error) {
		if req.URL.Path != PortPath {
			return nil, &StreamError{Code: http.StatusNotFound, Message: "no \x1b[2Jsuch target"}
		}
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	})
}

func newLinkTo(t testing.TB, dial func(context.Context, *http.Request) (net.Conn, error)) testLink {
	g, accepted := NewWithT(t), make(chan *Client, 1)
	relay := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if conn, err := Upgrade(w, req); err == nil {
			client, _ := NewClient(req.Context(), conn, Data)
			accepted <- client
		}
	}))
	relay.Listener = BatchListener(relay.Listener)
	relay.StartTLS()
	address := Address{Server: relay.URL, CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: relay.Certificate().Raw})}
	conn, err := address.Dial(t.Context(), "/", nil, nil)
	g.Expect(err).NotTo(HaveOccurred())
	life, retire := context.WithCancel(t.Context())
	go Serve(life, conn, Data, Connect(dial))
	l := testLink{<-accepted, conn, retire}
	t.Cleanup(func() { l.Close(); relay.Close() })
	return l
}

func (l testLink) open(t testing.TB) *Stream {
	stream, err := l.Open(t.Context(), Port{}.Target())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = stream.Close() })
	return stream
}

func echo(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) }

func TestAStreamCarriesItsAnswerAfterTheCallerHasClosedItsSide(t *testing.T) {
	data := make([]byte, 5<<20)
	_, _ = rand.Read(data)
	stream := newLink(t, func(conn *net.TCPConn) {
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all)
	}).open(t)
	g := NewWithT(t)
	g.Expect(stream.Write(data)).To(Equal(len(data)))
	g.Expect(stream.CloseWrite()).To(Succeed())
	back, err := io.ReadAll(stream)
	g.Expect(bytes.Equal(back, data), err).To(BeTrue())
}

func TestARefusalArrivesAsPrintableText(t *testing.T) {
	_, err := newLink(t, echo).Open(t.Context(), APIServer)
	NewWithT(t).Expect(err).To(Equal(&StreamError{Code: http.StatusNotFound, Message: "no  [2Jsuch target"}))
}

func TestABreakNeverLooksLikeTheEndOfTheData(t *testing.T) {
	g := NewWithT(t)
	reset := newLink(t, func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 1))
		Reset(conn)
	}).open(t)
	g.Expect(reset.Write([]byte("x"))).To(Equal(1))
	g.Expect(io.Copy(io.Discard, reset)).Error().To(HaveOccurred(), "the target was reset")

	atTarget := make(chan error, 1)
	l := newLink(t, func(conn *net.TCPConn) {
		_, err := io.ReadAll(conn)
		atTarget <- err
	})
	lost := l.open(t)
	g.Expect(l.conn.Close()).To(Succeed())
	g.Expect(io.Copy(io.Discard, lost)).Error().To(HaveOccurred(), "the link was lost")
	g.Expect(<-atTarget).To(HaveOccurred(), "the target must not take an upload as complete")
	g.Eventually(l.Closed()).WithTimeout(time.Minute).Should(BeClosed())
}

// With HTTP/2's default settings, two stalled streams would stop the link, and 250 would fill it.
func TestStalledStreamsStopNoOther(t *testing.T) {
	const stalled = 260
	g, written := NewWithT(t), make(chan struct{}, stalled+1)
	l := newLink(t, func(conn *net.TCPConn) {
		size := make([]byte, 1)
		_, _ = conn.Read(size)
		_, _ = conn.Write(make([]byte, int(size[0])*streamWindow/2))
		written <- struct{}{}
		echo(conn)
	})
	for i := range stalled {
		size := byte(0)
		if i < 12 {
			size = 2
		}
		g.Expect(l.open(t).Write([]byte{size})).To(Equal(1))
		<-written
	}
	stream := l.open(t)
	g.Expect(stream.Write([]byte("\x00still served"))).Error().NotTo(HaveOccurred())
	g.Expect(stream.CloseWrite()).To(Succeed())
	g.Expect(io.ReadAll(stream)).To(BeEquivalentTo("still served"))
}

func TestClosingStreamsRepeatedlyWithUnreadDataLeavesTheLinkWorking(t *testing.T) {
	g, l := NewWithT(t), newLink(t, func(conn *net.TCPConn) { _, _ = io.Copy(conn, rand.Reader) })
	for range 20 {
		stream := l.open(t)
		g.Expect(stream.Read(make([]byte, 1))).To(Equal(1))
		// This many calls overflow the connection's window, if each gives even one small frame back to it.
		for range 20_000 {
			g.Expect(stream.Close()).To(Succeed())
		}
	}
	g.Expect(l.open(t).Read(make([]byte, 1))).To(Equal(1))
}

func TestARetiredLinkFinishesItsStreamsAndThenEnds(t *testing.T) {
	g, l := NewWithT(t), newLink(t, echo)
	stream := l.open(t)
	l.retire()
	g.Eventually(func() error {
		other, err := l.Open(t.Context(), Port{}.Target())
		if err == nil {
			_ = other.Close()
		}
		return err
	}).WithTimeout(time.Minute).Should(HaveOccurred())
	g.Expect(stream.Write([]byte("late"))).To(Equal(4))
	g.Expect(stream.CloseWrite()).To(Succeed())
	g.Expect(io.ReadAll(stream)).To(BeEquivalentTo("late"))
	g.Eventually(l.Closed()).WithTimeout(time.Minute).Should(BeClosed())
}

func TestTheServingSideCannotOpenAStream(t *testing.T) {
	g := NewWithT(t)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = listener.Close() }()
	spokeEnd, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	g.Expect(err).NotTo(HaveOccurred())
	relayEnd, err := listener.Accept()
	g.Expect(err).NotTo(HaveOccurred())
	relay, err := NewClient(t.Context(), relayEnd, Control)
	g.Expect(err).NotTo(HaveOccurred())
	spoke, err := NewClient(t.Context(), spokeEnd, Control)
	if err == nil {
		_, err = spoke.Open(t.Context(), APIServer)
	}
	g.Expect(err).To(HaveOccurred())
	g.Eventually(relay.Closed()).WithTimeout(time.Minute).Should(BeClosed())
}

func TestAddressesAreChecked(t *testing.T) {
	g := NewWithT(t)
	for server, valid := range map[string]bool{"https://hub:6443": true, "https://[::1]": true, "http://hub": false, "hub:6443": false, "https://me@hub": false, "https://hub?a": false, "https://": false} {
		g.Expect(CheckServer(server) == nil).To(Equal(valid), server)
	}
	g.Expect(ParseProxy("")).To(BeNil())
	g.Expect(ParseProxy("ftp://me:password@proxy")).Error().To(MatchError(Not(ContainSubstring("password"))))
}
