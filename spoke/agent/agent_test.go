//go:build linux

package agent

import (
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"connectrpc.com/connect"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/agentapi/filesystempb"
	"github.com/seedbed-dev/seedbed/internal/agentapi/processpb"
)

// These tests cover what E2B's SDK for JavaScript cannot reach. The suite in e2e/sdk covers the rest, in real containers.

// startAgent serves an agent whose user has a home directory of its own.
func startAgent(t *testing.T) (url, home string) {
	t.Setenv("HOME", t.TempDir())
	users := currentAccounts()
	users.canSwitch = false
	server := httptest.NewServer(newAgent(users, fstest.MapFS{}).routes())
	t.Cleanup(server.Close)
	return server.URL, os.Getenv("HOME")
}

func haveCode(code connect.Code) OmegaMatcher { return WithTransform(connect.CodeOf, Equal(code)) }

func TestACommandWithATagSendsKeepalivesAndReportsItsSignal(t *testing.T) {
	g := NewWithT(t)
	url, _ := startAgent(t)
	processes := processpb.NewProcessClient(http.DefaultClient, url)
	ctx, call := connect.NewClientContext(t.Context())
	call.RequestHeader().Set("Keepalive-Ping-Interval", "1")
	events, err := processes.Start(ctx, &processpb.StartRequest{Process: &processpb.Config{Cmd: "sleep", Args: []string{"1000"}}, Tag: new("nap")})
	g.Expect(err).NotTo(HaveOccurred())
	next := func() *processpb.Event {
		g.Expect(events.Receive(), events.Err()).To(BeTrue())
		return events.Msg().GetEvent()
	}
	g.Expect(next().GetStart().GetPid()).NotTo(BeZero())
	g.Expect(next().GetKeepalive()).NotTo(BeNil())

	terminate := &processpb.SendSignalRequest{Process: &processpb.Selector{Selector: &processpb.Selector_Tag{Tag: "nap"}}, Signal: processpb.Signal_SIGNAL_SIGTERM}
	g.Expect(processes.SendSignal(t.Context(), terminate)).Error().NotTo(HaveOccurred())
	end := next()
	for end.GetEnd() == nil {
		end = next()
	}
	g.Expect(end.GetEnd()).To(And(HaveField("ExitCode", int32(-1)), HaveField("Exited", false), HaveField("Status", "signal: terminated")))
	g.Expect(processes.SendSignal(t.Context(), terminate)).Error().To(haveCode(connect.CodeNotFound))
}

func TestAPolledWatcherKeepsItsEventsUntilTheyAreRead(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	url, home := startAgent(t)
	files := filesystempb.NewFilesystemClient(http.DefaultClient, url)
	watcher, err := files.CreateWatcher(ctx, &filesystempb.WatchRequest{Path: "~", Recursive: true})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(files.MakeDir(ctx, &filesystempb.PathRequest{Path: "a/b"})).Error().NotTo(HaveOccurred())
	g.Expect(os.WriteFile(filepath.Join(home, "a/b/not\xffUTF-8"), nil, 0o600)).To(Succeed())
	var names []string
	g.Eventually(func() ([]string, error) {
		polled, err := files.GetWatcherEvents(ctx, watcher)
		for _, event := range polled.GetEvents() {
			names = append(names, event.GetName())
		}
		return names, err
	}, time.Minute).Should(ContainElements("a", "a/b", "a/b/not\uFFFDUTF-8"))
	g.Expect(files.ListDir(ctx, &filesystempb.ListDirRequest{Path: "a", Depth: 2})).To(HaveField("Entries", HaveLen(2)))

	g.Expect(files.RemoveWatcher(ctx, watcher)).Error().NotTo(HaveOccurred())
	g.Expect(files.GetWatcherEvents(ctx, watcher)).Error().To(haveCode(connect.CodeNotFound))
	g.Expect(files.Remove(ctx, &filesystempb.PathRequest{})).Error().To(haveCode(connect.CodeInvalidArgument))
}

//nolint:bodyclose // send closes the bodies when the test ends.
func TestTransfers(t *testing.T) {
	g := NewWithT(t)
	url, home := startAgent(t)
	send := func(method, path, body string, headers ...string) *http.Response {
		req, err := http.NewRequestWithContext(t.Context(), method, url+"/files?path="+path, strings.NewReader(body))
		g.Expect(err).NotTo(HaveOccurred())
		for pair := range slices.Chunk(headers, 2) {
			req.Header.Set(pair[0], pair[1])
		}
		response, err := http.DefaultClient.Do(req)
		g.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { _ = response.Body.Close() })
		return response
	}
	const raw, form = "application/octet-stream", "multipart/form-data; boundary=b"
	g.Expect(send("POST", "digits", "0123456789", "Content-Type", raw)).To(HaveHTTPStatus(http.StatusOK))
	g.Expect(send("GET", "digits", "", "Range", "bytes=2-4")).To(And(HaveHTTPStatus(http.StatusPartialContent), HaveHTTPBody("234")))
	g.Expect(send("GET", "digits", "")).To(And(HaveField("Uncompressed", true), HaveHTTPBody("0123456789")))
	g.Expect(send("GET", "/proc/self/status", "", "Accept-Encoding", "identity")).To(HaveHTTPBody(ContainSubstring("Pid:")))
	g.Expect(send("GET", "/sys/devices/system/cpu/online", "", "Accept-Encoding", "identity")).To(HaveHTTPBody(HavePrefix("0")))
	g.Expect(send("GET", "/sys/devices/system/cpu/online", "", "Range", "bytes=0-")).To(HaveHTTPBody(HavePrefix("0")))
	g.Expect(send("GET", "/proc/self/mem", "", "Accept-Encoding", "identity")).To(HaveHTTPBody(ContainSubstring("input/output error")))
	g.Expect(send("POST", "/dev/null", "", "Content-Type", raw)).To(HaveHTTPStatus(http.StatusBadRequest))

	g.Expect(unix.Mkfifo(filepath.Join(home, "pipe"), 0o600)).To(Succeed())
	g.Expect(send("GET", "pipe", "")).To(And(HaveHTTPStatus(http.StatusBadRequest), HaveHTTPBody(ContainSubstring("not a regular file"))))
	g.Expect(send("POST", "digits", "plain", "Content-Type", raw, "Content-Encoding", "gzip")).To(HaveHTTPStatus(http.StatusBadRequest))
	g.Expect(send("POST", "digits", "", "Content-Type", raw, "X-Metadata-A", "é")).To(HaveHTTPStatus(http.StatusBadRequest))
	g.Expect(send("GET", "digits", "")).To(HaveHTTPBody("0123456789"), "an upload that is refused leaves the file alone")
	g.Expect(send("POST", "cut", "--b\r\nContent-Disposition: form-data; name=file\r\n\r\nhalf", "Content-Type", form)).To(HaveHTTPStatus(http.StatusBadRequest))
}

func TestTheLinkPortServesOnlyTheHolderOfThePodsSecret(t *testing.T) {
	g, secret := NewWithT(t), agentapi.Secret{1}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Listener = newLinkListener(server.Listener, secret.Digest())
	server.Start()
	defer server.Close()
	onLoopback := httptest.NewServer(http.RedirectHandler("/", http.StatusFound))
	defer onLoopback.Close()
	port := uint16(onLoopback.Listener.Addr().(*net.TCPAddr).Port)

	for _, c := range []struct {
		hello  agentapi.Hello
		reply  agentapi.Reply
		answer OmegaMatcher
	}{
		{agentapi.Hello{Secret: secret}, agentapi.Accepted, HavePrefix("HTTP/1.0 404")},
		{agentapi.Hello{Secret: secret, Port: port}, agentapi.Accepted, HavePrefix("HTTP/1.0 302")},
		{agentapi.Hello{Secret: secret, Port: 1}, agentapi.PortClosed, BeEmpty()},
		{agentapi.Hello{}, agentapi.WrongSecret, BeEmpty()},
		{agentapi.Hello{Port: port}, agentapi.WrongSecret, BeEmpty()},
	} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(agentapi.Greet(conn, c.hello)).To(Equal(c.reply))
		_, _ = io.WriteString(conn, "GET /a HTTP/1.0\r\n\r\n") // The agent may have closed the connection.
		answer, _ := io.ReadAll(conn)
		g.Expect(string(answer), conn.Close()).To(c.answer)
	}
}

func TestBothVersionsOfCgroupsAreRead(t *testing.T) {
	files := func(namesAndContents ...string) fstest.MapFS {
		cgroup := fstest.MapFS{}
		for pair := range slices.Chunk(namesAndContents, 2) {
			cgroup[pair[0]] = &fstest.MapFile{Data: []byte(pair[1] + "\n")}
		}
		return cgroup
	}
	g, limited := NewWithT(t), usage{cpu: 2 * time.Second, cpuLimit: 1.5, memory: 300, cache: 100, memoryLimit: 1000}
	g.Expect(readUsage(files("cpu.stat", "usage_usec 2000000\nuser_usec 1", "cpu.max", "150000 100000", "memory.current", "300", "memory.stat", "anon 200\nfile 100", "memory.max", "1000"))).To(Equal(limited))
	g.Expect(readUsage(files("cpuacct/cpuacct.usage", "2000000000", "cpu/cpu.cfs_quota_us", "150000", "cpu/cpu.cfs_period_us", "100000",
		"memory/memory.usage_in_bytes", "300", "memory/memory.stat", "cache 1\ntotal_cache 100", "memory/memory.limit_in_bytes", "1000"))).To(Equal(limited))
	g.Expect(readUsage(files("cpu.stat", "usage_usec 0", "cpu.max", "max 100000", "memory.current", "1", "memory.max", "max"))).To(Equal(usage{cpuLimit: math.MaxFloat64, memory: 1, memoryLimit: math.MaxInt64}))
	g.Expect(readUsage(files())).Error().To(HaveOccurred())
}
