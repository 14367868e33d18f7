package warden

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

func at(listener net.Listener, scheme, path string) prober {
	address := listener.Addr().(*net.TCPAddr)
	return prober{Probe: wardenapi.Probe{Timeout: 60, Scheme: scheme, Host: address.IP.String(), Port: address.Port, Path: path}}
}

func TestProbesAnswerAsAKubeletsWould(t *testing.T) {
	g, ctx, state := NewWithT(t), t.Context(), stateDir(t.TempDir())
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("ok") == "" && r.Host != "named" {
			http.NotFound(w, r)
		}
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	server, services := grpc.NewServer(), health.NewServer()
	services.SetServingStatus("down", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	grpc_health_v1.RegisterHealthServer(server, services)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	withHost := at(plain.Listener, "http", "")
	withHost.Header = http.Header{"Host": {"named"}}
	for _, probe := range []prober{at(plain.Listener, "http", "/?ok=1"), at(secure.Listener, "https", "x?ok=1"), withHost, at(plain.Listener, wardenapi.TCP, ""), at(listener, wardenapi.GRPC, "")} {
		g.Expect(probe.run(ctx, state)).To(Succeed(), "%+v", probe)
	}
	g.Expect(at(plain.Listener, "http", "/").run(ctx, state)).To(MatchError(ContainSubstring("404")))
	g.Expect(at(listener, wardenapi.GRPC, "down").run(ctx, state)).To(MatchError(ContainSubstring("NOT_SERVING")))
}

func TestAProbeCaughtByAFreezeKeepsTheLastReadiness(t *testing.T) {
	g, state := NewWithT(t), stateDir(t.TempDir())
	freezing := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_ = state.writeMark(mark{Unready: []string{"late"}})
		<-r.Context().Done()
	}))
	defer freezing.Close()

	probe := at(freezing.Listener, "http", "/")
	g.Expect(probe.run(t.Context(), state)).To(Succeed())
	probe.ReadinessOf = "main"
	g.Expect(probe.run(t.Context(), state)).To(Succeed())
	probe.ReadinessOf = "late"
	g.Expect(probe.run(t.Context(), state)).To(MatchError(ContainSubstring("was not ready")))
}
