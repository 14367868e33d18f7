package edge

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

func TestCoalescedWritesArriveWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		near, far := net.Pipe()
		conn, sizes := coalesce(near), rapid.SliceOfN(rapid.IntRange(0, 2*maxUnsent), 0, 8).Draw(t, "sizes")
		defer func() { _ = conn.Close() }()
		var pieces [][]byte
		for i, size := range sizes {
			pieces = append(pieces, bytes.Repeat([]byte{byte(i)}, size))
		}
		go func() {
			for _, piece := range pieces {
				_, _ = conn.Write(piece) // What is not written is missed below.
			}
		}()
		sent := slices.Concat(pieces...)
		received, err := io.ReadAll(io.LimitReader(far, int64(len(sent))))
		NewWithT(t).Expect(bytes.Equal(received, sent), err).To(BeTrue())
	})
}

func TestAWriteThatWaitsFailsWhenTheConnectionCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		conn, failed := coalesce(near), make(chan error, 1)
		go func() {
			_, err := io.Copy(conn, rand.Reader)
			failed <- err
		}()
		synctest.Wait() // This returns only if the writer waits, and does not fill the memory.
		NewWithT(t).Expect(conn.Close()).To(Succeed())
		NewWithT(t).Expect(<-failed).To(MatchError(io.ErrClosedPipe))
	})
}
