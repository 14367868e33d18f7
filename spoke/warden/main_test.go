package warden

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

func TestTheWardenRefusesToRunOutsideAPod(t *testing.T) {
	t.Setenv(wardenapi.PodUIDEnv, "")
	g := NewWithT(t)
	for _, command := range []string{wardenapi.WatchCommand, wardenapi.DeputyCommand} {
		g.Expect(Main(t.Context(), []string{command})).To(MatchError(HavePrefix("refusing to run")))
	}
	for _, args := range [][]string{nil, {"--help"}, {wardenapi.GateCommand}, {wardenapi.ProbeCommand, "1", "main"}} {
		g.Expect(Main(t.Context(), args)).To(MatchError(ContainSubstring("not a command to run by hand")), "%q", args)
	}
}

func TestTheWardensRoutes(t *testing.T) {
	container := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthy" {
			http.NotFound(w, r)
		}
	}))
	defer container.Close()
	port := container.Listener.Addr().(*net.TCPAddr).Port
	now, state := moment{Boot: "boot", Uptime: time.Second}, stateDir(t.TempDir())
	k := &keeper{state: state, fence: &fence{state, func() (moment, error) { return now, nil }}}
	k.report.Store(&wardenapi.Report{Serial: 7})
	handler := routes(k, "uid", "127.0.0.1", []wardenapi.Probe{
		{Scheme: "http", Port: port, Path: "/healthy", Timeout: 60},
		{Scheme: "http", Port: port, Path: "/broken", Timeout: 60},
	})
	get := func(path string) *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return response
	}

	g := NewWithT(t)
	g.Expect(get(wardenapi.ReportPath("uid"))).To(HaveHTTPBody(ContainSubstring(`"serial":7`)))
	g.Expect(get(wardenapi.ReportPath("another-pod"))).To(HaveHTTPStatus(http.StatusNotFound))
	g.Expect(get(wardenapi.ProbePath(0))).To(HaveHTTPStatus(http.StatusOK))
	g.Expect(get(wardenapi.ProbePath(1))).To(HaveHTTPStatus(http.StatusServiceUnavailable))

	g.Expect(get(wardenapi.LeasePath)).To(HaveHTTPStatus(http.StatusServiceUnavailable))
	g.Expect(state.write(leaseFile, strings.NewReader(`{"boot":"boot","uptime":2000000000}`), 0o600)).To(Succeed())
	g.Expect(get(wardenapi.LeasePath)).To(HaveHTTPStatus(http.StatusOK))
	now.Boot = "after a reboot"
	g.Expect(get(wardenapi.LeasePath)).To(HaveHTTPStatus(http.StatusServiceUnavailable))
}

func TestAGateStartsNoCommandWithoutALease(t *testing.T) {
	state := stateDir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), &fence{state, func() (moment, error) { return moment{Boot: "boot"}, nil }}
		// The command does not exist, so the error shows whether the gate has tried to start it.
		command := []string{"/no/such/program"}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		g.Expect(f.gate(ctx, command)).To(MatchError(context.DeadlineExceeded))

		g.Expect(state.write(leaseFile, strings.NewReader(`{"boot":"boot","uptime":1}`), 0o600)).To(Succeed())
		g.Expect(f.gate(t.Context(), command)).To(MatchError(ContainSubstring(command[0])))

		f.now = func() (moment, error) { return moment{Boot: "boot"}, errors.New("the clock cannot be read") }
		g.Expect(f.valid()).To(BeFalse())
	})
}
