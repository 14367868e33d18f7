package podclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Forward connects to a port on a Pod's loopback interface. ctx bounds only the opening. client-go's port forwarder is no use here,
// because it can only listen on a local port and takes no context.
//
// If nothing listens on the port, that shows only when the connection is read.
func (c *Client) Forward(ctx context.Context, pod client.ObjectKey, port int32) (net.Conn, error) {
	response, err := c.Open(ctx, http.MethodPost, pod, "portforward", nil, http.Header{ //nolint:bodyclose // Closing the connection closes the body.
		"Connection": {"Upgrade"}, "Upgrade": {spdy.HeaderSpdy31}, httpstream.HeaderProtocolVersion: {portforward.PortForwardV1Name},
	})
	if err != nil {
		return nil, err
	}
	// SPDY waits up to 30 s for a stream, even if its connection is closed meanwhile.
	var conn net.Conn
	started := make(chan error, 1)
	go func() {
		var err error
		conn, err = startForward(response.Body, port)
		started <- err
	}()
	select {
	case err = <-started:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return conn, nil
}

func startForward(body io.ReadCloser, port int32) (net.Conn, error) {
	switched, ok := body.(io.ReadWriteCloser)
	if !ok {
		return nil, errors.New("the API server did not switch protocols for the port-forward")
	}
	conn := &forwardedConn{switched: &switchedConn{ReadWriteCloser: switched}, failed: make(chan error, 1)}
	session, err := spdy.NewClientConnection(conn.switched)
	if err != nil {
		return nil, err
	}
	stream := func(streamType string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, streamType)
		header.Set(corev1.PortHeader, fmt.Sprint(port))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(header)
	}
	failures, err := stream(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	if conn.data, err = stream(corev1.StreamTypeData); err != nil {
		return nil, err
	}
	go func() {
		defer close(conn.failed)
		// The runtime's message is dropped, because it names paths and addresses of the node.
		if n, _ := io.Copy(io.Discard, failures); n > 0 || conn.switched.broken.Load() {
			conn.failed <- fmt.Errorf("the port-forward to port %d failed", port)
			_ = switched.Close()
		}
	}()
	return conn, nil
}

// forwardedConn is one connection in a port-forward of its own.
type forwardedConn struct {
	noAddress
	switched *switchedConn
	data     httpstream.Stream
	// failed is closed when the node has finished with the connection. It gets an error first if the connection has failed.
	failed chan error
}

// failureWait is how long after the end of the data the node may take to say that the connection has failed.
const failureWait = 100 * time.Millisecond

func (c *forwardedConn) Read(p []byte) (int, error) {
	n, err := c.data.Read(p)
	if errors.Is(err, io.EOF) {
		select {
		case failure := <-c.failed:
			err = cmp.Or(failure, err)
		case <-time.After(failureWait):
		}
	}
	return n, err
}

func (c *forwardedConn) Write(p []byte) (int, error) { return c.data.Write(p) }
func (c *forwardedConn) CloseWrite() error           { return c.data.Close() }

// Close also resets the data stream, because SPDY would otherwise wait for ever to hand over the data that it has received.
func (c *forwardedConn) Close() error {
	err := c.switched.Close()
	_ = c.data.Reset()
	return err
}

// switchedConn is the connection to the API server. It remembers that it has broken, which SPDY reports as an orderly end.
type switchedConn struct {
	io.ReadWriteCloser
	noAddress
	broken atomic.Bool
}

func (c *switchedConn) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}

// noAddress has the methods of net.Conn that a stream lacks.
type noAddress struct{}

func (noAddress) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (noAddress) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (noAddress) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (noAddress) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (noAddress) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
