package gatewayclient

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	remotecommandconsts "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream/wsstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/workload"
)

// localExec returns a Client for a fake gateway, which runs each exec command on this machine.
func localExec(t *testing.T) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		channels := []wsstream.ChannelType{wsstream.ReadChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.WriteChannel}
		conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{remotecommandconsts.StreamProtocolV5Name: {Binary: true, Channels: channels}})
		_, streams, err := conn.Open(w, req)
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		words := req.URL.Query()["command"]
		command := exec.CommandContext(t.Context(), words[0], words[1:]...)
		if req.URL.Query().Has("stdin") {
			command.Stdin = streams[0]
		}
		if req.URL.Query().Has("stdout") {
			command.Stdout = streams[1]
		}
		status := `{"status":"Success"}`
		if command.Run() != nil {
			status = `{"status":"Failure","reason":"NonZeroExitCode","details":{"causes":[{"reason":"ExitCode","message":"1"}]}}`
		}
		_, _ = io.WriteString(streams[3], status)
	}))
	t.Cleanup(server.Close)
	c, err := New(&rest.Config{Host: server.URL}, workload.Sandboxes, client.ObjectKey{Namespace: "team", Name: "box"})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return c
}

func TestTrailingSlashDotCopiesFolderContents(t *testing.T) {
	g, c, source := NewWithT(t), localExec(t), filepath.Join(t.TempDir(), "tree")
	g.Expect(errors.Join(os.Mkdir(source, 0o700), os.WriteFile(filepath.Join(source, "file"), nil, 0o600))).To(Succeed())
	for ending, wanted := range map[string]string{"": "tree", "/": "tree", "/.": "file", "/./": "file"} {
		in, out := t.TempDir(), t.TempDir()
		g.Expect(c.Upload(t.Context(), source+ending, in, true, io.Discard)).To(Succeed())
		g.Expect(c.Download(t.Context(), source+ending, out, io.Discard)).To(Succeed())
		for _, target := range []string{in, out} {
			g.Expect(os.ReadDir(target)).To(ConsistOf(HaveField("Name()", wanted)), "tree%s", ending)
		}
	}
}
