package link

import (
	"bytes"
	"crypto/tls"
	"net"
	"sync"
)

// batchConn is the TCP connection under a link's TLS. crypto/tls makes one system call for each record of 16 KiB, and those calls would
// be most of the cost of bulk data. So this connection sends and receives many records at once. An idle one holds no buffer.
type batchConn struct {
	net.Conn

	writeMu sync.Mutex
	// unsent is not nil during a batch.
	unsent *bytes.Buffer

	// unread holds what has been received but not read, and busy means that the last Read had less room than there was data.
	unread *bytes.Buffer
	busy   bool
}

const readAhead = 256 << 10

var batchBuffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

// BatchListener returns a listener whose connections carry a link's bulk data with fewer system calls.
func BatchListener(listener net.Listener) net.Listener { return batchListener{listener} }

type batchListener struct{ net.Listener }

func (l batchListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &batchConn{Conn: conn}, nil
}

// batchUnder returns the batchConn under a TLS connection, or nil.
func batchUnder(conn net.Conn) *batchConn {
	if encrypted, ok := conn.(*tls.Conn); ok {
		return batchUnder(encrypted.NetConn())
	}
	found, _ := conn.(*batchConn)
	return found
}

// batch sends all that write writes with one system call. Only one batch may run at a time.
func (c *batchConn) batch(write func() error) error {
	buffer := batchBuffers.Get().(*bytes.Buffer)
	defer func() { buffer.Reset(); batchBuffers.Put(buffer) }()
	c.writeMu.Lock()
	c.unsent = buffer
	c.writeMu.Unlock()

	err := write()

	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	if c.unsent = nil; err == nil {
		_, err = buffer.WriteTo(c.Conn)
	}
	return err
}

func (c *batchConn) Write(p []byte) (int, error) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	if c.unsent != nil {
		return c.unsent.Write(p)
	}
	return c.Conn.Write(p)
}

// Read must not be called concurrently, and crypto/tls never does that.
func (c *batchConn) Read(p []byte) (n int, err error) {
	if c.unread == nil && !c.busy {
		n, err = c.Conn.Read(p)
		c.busy = n == len(p)
		return n, err
	}
	if c.unread == nil {
		buffer := batchBuffers.Get().(*bytes.Buffer)
		buffer.Grow(readAhead)
		room := buffer.AvailableBuffer()[:readAhead]
		// A TCP connection returns either data or an error.
		if n, err = c.Conn.Read(room); err != nil {
			batchBuffers.Put(buffer)
			return 0, err
		}
		c.unread, c.busy = bytes.NewBuffer(room[:n]), n >= len(p)
	}
	n, _ = c.unread.Read(p)
	if c.unread.Len() == 0 {
		c.unread.Reset()
		batchBuffers.Put(c.unread)
		c.unread = nil
	}
	return n, nil
}
