package link

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
)

// DialTLS opens a TLS connection that carries a link's protocol with no WebSocket, as the connections within the hub's cluster do.
func DialTLS(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(&batchConn{Conn: tcp}, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	return OverTLS(conn), nil
}

// OverTLS returns the connection to run a link on. conn must come from a BatchListener.
func OverTLS(conn *tls.Conn) net.Conn { return &tlsConn{Conn: conn, tcp: batchUnder(conn)} }

// tlsConn sends each of HTTP/2's frames with one system call. It also hides the TLS from net/http, which would want to negotiate HTTP/2.
type tlsConn struct {
	net.Conn
	tcp *batchConn
}

func (c *tlsConn) Write(p []byte) (n int, err error) {
	err = c.tcp.batch(func() error {
		n, err = c.Conn.Write(p)
		return err
	})
	return n, err
}

// Close skips the closing message of TLS, as socketConn does.
func (c *tlsConn) Close() error { return c.tcp.Close() }
