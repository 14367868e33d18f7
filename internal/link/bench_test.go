package link

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
)

// BenchmarkStream measures one stream that passes two links, as one from "seedbed port-forward" does, with TCP at both ends.
func BenchmarkStream(b *testing.B) {
	const chunk = 1 << 20
	send := func(conn net.Conn, chunks int) {
		for data := make([]byte, chunk); chunks != 0; chunks-- {
			if _, err := conn.Write(data); err != nil {
				return
			}
		}
	}
	receive := func(conn net.Conn, chunks int) {
		for data := make([]byte, chunk); chunks != 0; chunks-- {
			if _, err := io.ReadFull(conn, data); err != nil {
				return
			}
		}
	}
	for name, ends := range map[string]struct{ user, pod func(net.Conn, int) }{"into the Pod": {send, receive}, "out of the Pod": {receive, send}} {
		b.Run(name, func(b *testing.B) {
			toPod := newLink(b, func(conn *net.TCPConn) { ends.pod(conn, -1) })
			toRelay := newLinkTo(b, func(ctx context.Context, _ *http.Request) (net.Conn, error) { return toPod.Open(ctx, Port{}.Target()) })
			stream := toRelay.open(b)
			conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", listen(b, func(conn *net.TCPConn) { _ = Splice(b.Context(), conn, conn, stream) }))
			NewWithT(b).Expect(err).NotTo(HaveOccurred())
			defer Reset(conn)
			b.SetBytes(chunk)
			b.ResetTimer()
			ends.user(conn, b.N)
		})
	}
}
