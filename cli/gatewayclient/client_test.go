package gatewayclient

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	remotecommandconsts "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream/wsstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/workload"
)

// hijackRecorder lets a handler close a WebSocket's connection without a close frame, as happens when a process dies.
type hijackRecorder struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijackRecorder) Hijack() (_ net.Conn, buffers *bufio.ReadWriter, err error) {
	h.conn, buffers, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.conn, buffers, err
}

func TestExecDistinguishesBrokenStreamFromRefusedStream(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Query().Get("command") == "refused" {
			http.Error(w, "no", http.StatusServiceUnavailable)
			return
		}
		recorder := &hijackRecorder{ResponseWriter: w}
		if _, _, err := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{remotecommandconsts.StreamProtocolV5Name: {Binary: true}}).Open(recorder, req); err == nil {
			_ = recorder.conn.Close()
		}
	}))
	defer server.Close()
	c, err := New(&rest.Config{Host: server.URL}, workload.Sandboxes, client.ObjectKey{Namespace: "team", Name: "box"})
	g.Expect(err).NotTo(HaveOccurred())
	streams := remotecommand.StreamOptions{Stdout: io.Discard}
	g.Expect(c.Exec(t.Context(), []string{"cut"}, streams)).To(And(MatchError(ErrBroken), Satisfy(IsConnectionLost)))
	g.Expect(c.Exec(t.Context(), []string{"refused"}, streams)).To(And(HaveOccurred(), Not(MatchError(ErrBroken))))
}
