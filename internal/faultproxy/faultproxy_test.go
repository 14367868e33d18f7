package faultproxy

import (
	"io"
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// listen returns a listener on loopback that is closed when the test ends.
func listen(t *testing.T) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// startProxy returns a proxy in front of a server that echoes its input.
func startProxy(t *testing.T) *Proxy {
	server := listen(t)
	go func() {
		for {
			conn, err := server.Accept()
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(conn, conn)
				_ = conn.Close()
			}()
		}
	}()
	proxy, err := Listen(t.Context(), "127.0.0.1:0", server.Addr().String())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = proxy.Close() })
	return proxy
}

func dial(t *testing.T, proxy *Proxy) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", proxy.Address())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func receive(conn net.Conn, timeout time.Duration) (string, error) {
	if err := conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	buffer := make([]byte, 16)
	n, err := conn.Read(buffer)
	return string(buffer[:n]), err
}

func TestHeldDataArrivesOnceTheFaultEnds(t *testing.T) {
	g, proxy := NewWithT(t), startProxy(t)
	conn := dial(t, proxy)
	g.Expect(proxy.Set(Fault{Hold: true})).To(Succeed())
	g.Expect(io.WriteString(conn, "held")).To(Equal(4))
	g.Expect(receive(conn, 50*time.Millisecond)).Error().To(MatchError(ContainSubstring("timeout")))
	g.Expect(proxy.Set(Fault{})).To(Succeed())
	g.Expect(receive(conn, time.Minute)).To(Equal("held"))
}

func TestRefuseClosesOpenAndNewConnections(t *testing.T) {
	g, proxy := NewWithT(t), startProxy(t)
	open := dial(t, proxy)
	g.Expect(io.WriteString(open, "hello")).To(Equal(5))
	g.Expect(receive(open, time.Minute)).To(Equal("hello"))
	g.Expect(proxy.Set(Fault{Refuse: true})).To(Succeed())
	for _, conn := range []net.Conn{open, dial(t, proxy)} {
		g.Expect(receive(conn, time.Minute)).Error().To(MatchError(io.EOF))
	}
}

func TestServeAcknowledgesEachFaultAndEndsWithItsInput(t *testing.T) {
	g, target := NewWithT(t), listen(t).Addr().String()
	faultsIn, faultsOut := io.Pipe()
	answersIn, answersOut := io.Pipe()
	served := make(chan error, 1)
	proxy, err := Listen(t.Context(), "127.0.0.1:0", target)
	g.Expect(err).NotTo(HaveOccurred())
	go func() { served <- proxy.Serve(faultsIn, answersOut) }()

	remote := NewRemote(faultsOut, answersIn)
	g.Expect(remote.Set(Fault{Hold: true})).To(Succeed())
	g.Expect(faultsOut.Close()).To(Succeed())
	g.Expect(<-served).To(Succeed())
	g.Expect(remote.Set(Fault{})).To(MatchError(io.ErrClosedPipe))
}
