package link

import (
	"errors"
	"io"
	"net"

	"github.com/gorilla/websocket"
)

// socketConn is a net.Conn whose data travels in the binary messages of a WebSocket. HTTP/2 has one reader and one writer at a
// time, as the WebSocket requires.
type socketConn struct {
	net.Conn
	socket  *websocket.Conn
	message io.Reader
	// tcp is nil if client-go has made the connection.
	tcp *batchConn
}

func newSocketConn(socket *websocket.Conn) *socketConn {
	return &socketConn{Conn: socket.NetConn(), socket: socket, tcp: batchUnder(socket.NetConn())}
}

func (c *socketConn) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if c.message == nil {
			if _, c.message, err = c.socket.NextReader(); err != nil {
				return 0, err
			}
		}
		if n, err = c.message.Read(p); errors.Is(err, io.EOF) {
			c.message, err = nil, nil
		}
	}
	return n, err
}

func (c *socketConn) Write(p []byte) (int, error) {
	var err error
	if write := func() error { return c.socket.WriteMessage(websocket.BinaryMessage, p) }; c.tcp != nil {
		err = c.tcp.batch(write)
	} else {
		err = write()
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close skips the closing message of TLS, which would wait for a batch that the other side is not reading. HTTP/2 notices by itself if data
// is cut off.
func (c *socketConn) Close() error {
	if c.tcp != nil {
		return c.tcp.Close()
	}
	return c.Conn.Close()
}
