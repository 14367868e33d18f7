package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// Connect returns a handler that connects each stream to what dial returns, or refuses the stream with dial's error.
func Connect(dial func(context.Context, *http.Request) (net.Conn, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		ctx, cancel := context.WithTimeout(req.Context(), DialTimeout)
		defer cancel()
		target, err := dial(ctx, req)
		if err != nil {
			Refuse(w, err)
			return
		}
		Accept(w, req, target)
	}
}

// Accept accepts a stream's request, connects the stream to target, and closes target when either has ended. It must be the last
// thing that the handler does.
func Accept(w http.ResponseWriter, req *http.Request, target net.Conn) {
	caller := flushingWriter{w, http.NewResponseController(w)}
	w.Header()["Content-Type"], w.Header()["Date"] = nil, nil
	_ = caller.controller.Flush() // If this fails, so does the first write.
	if Splice(req.Context(), req.Body, caller, target) != nil {
		panic(http.ErrAbortHandler) // This resets the stream, which tells the caller that the data is incomplete.
	}
}

type flushingWriter struct {
	io.Writer
	controller *http.ResponseController
}

func (w flushingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		return n, err
	}
	return n, w.controller.Flush()
}

// ErrTargetBroke means that Splice could not read from its target, although the caller was still there.
var ErrTargetBroke = errors.New("the connection to the target broke")

// Splice copies data between a caller and a target, until the target has sent all of its data or ctx is done. It closes target.
// The end of the caller's data is passed on, so a protocol in which the caller closes its side first still gets its answer.
func Splice(ctx context.Context, fromCaller io.Reader, toCaller io.Writer, target net.Conn) error {
	defer func() { _ = target.Close() }()
	ctx, callerGone := context.WithCancel(ctx)
	defer callerGone()
	defer context.AfterFunc(ctx, func() { Reset(target) })()
	go func() {
		// A target that stops reading may still have an answer to send, so a failed write ends nothing.
		switch readErr, writeErr := copyData(target, fromCaller); {
		case readErr != nil:
			callerGone()
		case writeErr == nil:
			if halves, ok := target.(interface{ CloseWrite() error }); ok {
				_ = halves.CloseWrite()
			}
		}
	}()
	readErr, writeErr := copyData(toCaller, target)
	if readErr != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: %w", ErrTargetBroke, readErr)
	}
	return errors.Join(readErr, writeErr)
}

// Reset closes a connection. For TCP it sends a reset, so that the other end does not take what it has received as complete.
func Reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// copyData is like io.Copy, but tells a failed read from a failed write. Its buffer starts small and grows with the traffic,
// because most streams are idle or short.
func copyData(to io.Writer, from io.Reader) (readErr, writeErr error) {
	for buffer := make([]byte, 4<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return nil, err
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return err, nil
		case n == len(buffer) && n < dataFrameSize:
			buffer = make([]byte, 4*n)
		}
	}
}
