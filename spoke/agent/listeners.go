//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// helloTimeout is how long a caller may take to prove that it is the seedlet.
const helloTimeout = 5 * time.Second

// linkListener accepts only the seedlet's connections. It yields those that ask for the agent's API, and connects the others to a port on
// the loopback interface.
type linkListener struct {
	net.Listener
	secretDigest string
	accepted     chan net.Conn
	closed       chan struct{}
}

func newLinkListener(listener net.Listener, secretDigest string) *linkListener {
	l := &linkListener{Listener: listener, secretDigest: secretDigest, accepted: make(chan net.Conn), closed: make(chan struct{})}
	go l.greetAll()
	return l
}

func (l *linkListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *linkListener) greetAll() {
	defer close(l.closed)
	for {
		switch conn, err := l.Listener.Accept(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			<-time.After(100 * time.Millisecond) // The process may be out of file descriptors for a moment.
		default:
			go l.greet(conn.(*net.TCPConn))
		}
	}
}

func (l *linkListener) greet(conn *net.TCPConn) {
	_ = conn.SetReadDeadline(time.Now().Add(helloTimeout))
	hello, err := agentapi.ReadHello(conn)
	_ = conn.SetReadDeadline(time.Time{})
	switch {
	case err != nil:
	case hello.Secret.Digest() != l.secretDigest:
		_ = agentapi.WrongSecret.Send(conn)
	case hello.Port != agentapi.OwnAPI:
		relayToLoopback(conn, hello.Port)
	case agentapi.Accepted.Send(conn) == nil:
		select {
		case l.accepted <- conn:
			return
		case <-l.closed:
		}
	}
	_ = conn.Close()
}

// relayToLoopback connects the seedlet to a server that is bound only to the loopback interface, as development servers are by default.
func relayToLoopback(seedlet *net.TCPConn, port uint16) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		conn, err := (&net.Dialer{Timeout: helloTimeout}).DialContext(context.Background(), "tcp", net.JoinHostPort(host, fmt.Sprint(port)))
		if err != nil {
			continue
		}
		if server := conn.(*net.TCPConn); agentapi.Accepted.Send(seedlet) == nil {
			var directions sync.WaitGroup
			directions.Go(func() { copyDirection(server, seedlet) })
			copyDirection(seedlet, server)
			directions.Wait()
		}
		_ = conn.Close()
		return
	}
	_ = agentapi.PortClosed.Send(seedlet)
}

// copyDirection passes on the end of the data. It passes on a broken connection as a reset, so that cut-off data does not look complete.
func copyDirection(to, from *net.TCPConn) {
	if _, err := io.Copy(to, from); err == nil {
		_ = to.CloseWrite()
	} else if !errors.Is(err, syscall.EPIPE) { // A side that has stopped reading may still have an answer to send.
		_, _ = to.SetLinger(0), to.Close()
	}
}

// sameUserListener accepts only processes of the agent's own user. Any other would gain that user's rights.
type sameUserListener struct{ net.Listener }

func (l sameUserListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || peerIsSameUser(conn.(*net.UnixConn)) {
			return conn, err
		}
		_ = conn.Close()
	}
}

func peerIsSameUser(conn *net.UnixConn) (same bool) {
	raw, err := conn.SyscallConn()
	return err == nil && raw.Control(func(descriptor uintptr) {
		peer, err := unix.GetsockoptUcred(int(descriptor), unix.SOL_SOCKET, unix.SO_PEERCRED)
		same = err == nil && int(peer.Uid) == os.Geteuid()
	}) == nil && same
}
