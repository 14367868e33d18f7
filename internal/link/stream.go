package link

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// StreamError is the other side's refusal to open a stream.
type StreamError struct {
	// Code is an HTTP status code.
	Code    int
	Message string
}

func (e *StreamError) Error() string { return e.Message }

// Refuse answers a stream's request with an error. The other side gets it as a *StreamError.
func Refuse(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*StreamError](err)
	if !ok {
		refusal = &StreamError{Code: http.StatusServiceUnavailable, Message: err.Error()}
	}
	http.Error(w, refusal.Message, refusal.Code)
}

// Stream is an open stream. Read returns io.EOF only if the other side has ended the stream in order, so a broken link never
// looks like complete data.
type Stream struct {
	in io.ReadCloser
	// out is written to, and unsent is its other end, from which HTTP/2 reads.
	out, unsent net.Conn
	cancel      context.CancelFunc
	closeOnce   sync.Once
}

var _ net.Conn = &Stream{}

// Open opens a stream to the URL through an HTTP/2 transport. ctx bounds only the opening.
func Open(ctx context.Context, transport http.RoundTripper, url string) (*Stream, error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &Stream{in: http.NoBody, cancel: cancel}
	s.out, s.unsent = net.Pipe()
	stopWaiting := context.AfterFunc(ctx, cancel)
	err := s.open(life, transport, url)
	if !stopWaiting() {
		err = ctx.Err()
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stream) open(ctx context.Context, transport http.RoundTripper, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, s.unsent)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(req) //nolint:bodyclose // Stream.Close closes the body.
	if err != nil {
		return err
	}
	if s.in = response.Body; response.StatusCode == http.StatusOK {
		return nil
	}
	message, _ := io.ReadAll(io.LimitReader(s.in, text.MaxMessage)) // If the message is cut off, the code is enough.
	return &StreamError{Code: response.StatusCode, Message: text.Printable(strings.TrimSpace(string(message)))}
}

func (s *Stream) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s *Stream) Write(p []byte) (int, error) { return s.out.Write(p) }

// CloseWrite tells the other side that no more data follows.
func (s *Stream) CloseWrite() error { return s.out.Close() }

// Close ends the stream in both directions. Only the first call has an effect: each Close of a response body gives its unread bytes
// back to the connection's window again, and net/http panics with the connection locked once that window overflows.
func (s *Stream) Close() (err error) {
	s.closeOnce.Do(func() {
		s.cancel()
		err = errors.Join(s.unsent.Close(), s.in.Close())
	})
	return err
}

// ReadAll reads a short answer to its end, and closes the stream.
func (s *Stream) ReadAll(ctx context.Context) ([]byte, error) {
	const limit = 1 << 20
	defer func() { _ = s.Close() }()
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	return io.ReadAll(io.LimitReader(s, limit))
}

// LocalAddr implements net.Conn.
func (s *Stream) LocalAddr() net.Addr { return s.out.LocalAddr() }

// RemoteAddr implements net.Conn.
func (s *Stream) RemoteAddr() net.Addr { return s.out.RemoteAddr() }

// SetWriteDeadline implements net.Conn. TLS relies on it when it closes a stream that nobody reads.
func (s *Stream) SetWriteDeadline(t time.Time) error { return s.out.SetWriteDeadline(t) }

// SetReadDeadline implements net.Conn. It is not supported: close the stream to interrupt a Read.
func (s *Stream) SetReadDeadline(time.Time) error { return errors.ErrUnsupported }

// SetDeadline implements net.Conn. It is not supported.
func (s *Stream) SetDeadline(time.Time) error { return errors.ErrUnsupported }
