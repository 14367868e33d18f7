package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// tunnel connects to a port of a Pod, until the call ends. client-go's own forwarder can only listen, and takes no context.
func (c *call) tunnel(pod *corev1.Pod, port int32) (net.Conn, error) {
	ctx := c.req.Context()
	response, err := c.open(ctx, http.MethodPost, pod, seedbed.AccessPortForward, nil, http.Header{ //nolint:bodyclose // when the call ends
		"Connection": {"Upgrade"}, "Upgrade": {spdy.HeaderSpdy31}, httpstream.HeaderProtocolVersion: {portforward.PortForwardV1Name},
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	switched, ok := response.Body.(io.ReadWriteCloser)
	if !ok {
		return nil, errors.New("it did not switch protocols")
	}
	session, err := spdy.NewClientConnection(conn{switched})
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
	data, err := stream(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}
	go func() {
		if n, _ := io.Copy(io.Discard, failures); n > 0 {
			_ = data.Close()
		}
	}()
	return conn{data}, nil
}

// conn makes a net.Conn of a stream, which has neither addresses nor deadlines.
type conn struct {
	io.ReadWriteCloser
}

func (conn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (conn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (conn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (conn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (conn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
