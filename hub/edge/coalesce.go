package edge

import (
	"bytes"
	"net"
	"sync"
)

// maxUnsent is how much a coalescingConn accepts before a Write waits.
const maxUnsent = 256 << 10

// coalescingConn joins the writes that arrive while an earlier one is being sent. net/http writes an upload in pieces of at most 32 KiB,
// with a piece of a few bytes after each, and every piece would be a frame and a system call in each process on the way.
//
// Close discards what has not been sent. That suits a connection on which every request is answered.
type coalescingConn struct {
	net.Conn

	mu sync.Mutex
	// taken is signalled when unsent has been taken, or err has been set.
	taken   sync.Cond
	unsent  *bytes.Buffer
	sending bool
	err     error
}

var unsentBuffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

func coalesce(conn net.Conn) net.Conn {
	c := &coalescingConn{Conn: conn}
	c.taken.L = &c.mu
	return c
}

// Write returns the error of an earlier write, if there was one.
func (c *coalescingConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil && c.unsent != nil && c.unsent.Len()+len(p) > maxUnsent {
		c.taken.Wait()
	}
	if c.err != nil {
		return 0, c.err
	}
	if c.unsent == nil {
		c.unsent = unsentBuffers.Get().(*bytes.Buffer)
	}
	if !c.sending {
		c.sending = true
		go c.send()
	}
	return c.unsent.Write(p)
}

func (c *coalescingConn) send() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.unsent != nil && c.err == nil {
		buffer := c.unsent
		c.unsent = nil
		c.taken.Broadcast()
		c.mu.Unlock()
		_, err := buffer.WriteTo(c.Conn)
		buffer.Reset()
		unsentBuffers.Put(buffer)
		c.mu.Lock()
		c.err = err
	}
	c.sending = false
	c.taken.Broadcast()
}
