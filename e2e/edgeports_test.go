package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// startDevServer stands in for a development server in a simulated Pod. start is httptest.NewServer or httptest.NewTLSServer.
func startDevServer(start func(http.Handler) *httptest.Server) *podServer {
	mux := http.NewServeMux()
	mux.HandleFunc("/request", func(w http.ResponseWriter, req *http.Request) {
		w.Header().Add("Set-Cookie", "session=1; Domain=localhost; HttpOnly")
		_, _ = fmt.Fprintf(w, "host=%s cookie=%s tls=%t", req.Host, req.Header.Get("Cookie"), req.TLS != nil)
	})
	mux.HandleFunc("/silent", func(w http.ResponseWriter, req *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	})
	mux.HandleFunc("/socket", func(w http.ResponseWriter, req *http.Request) {
		socket, err := new(websocket.Upgrader).Upgrade(w, req, nil)
		for err == nil {
			var message []byte
			if _, message, err = socket.ReadMessage(); err == nil {
				err = socket.WriteMessage(websocket.TextMessage, message)
			}
		}
	})
	server := start(mux)
	DeferCleanup(func() { server.CloseClientConnections(); server.Close() })
	return &podServer{port: server.Listener.Addr().(*net.TCPAddr).Port}
}

// hostOf returns the host name of a sandbox's development server.
func hostOf(id string) string { return "8080-" + id + ".localhost" }

func edgeAddress() string { return strings.TrimPrefix(fleet.EdgeURL(), "http://") }

// openSocket returns a WebSocket to a development server, once a message has come back over it.
func openSocket(host string) *websocket.Conn {
	GinkgoHelper()
	socket, response, err := new(websocket.Dialer).DialContext(ctx, "ws://"+edgeAddress()+"/socket", http.Header{"Host": {host}})
	Expect(err).NotTo(HaveOccurred())
	Expect(response.Body.Close()).To(Succeed())
	DeferCleanup(socket.Close)
	Expect(socket.SetReadDeadline(time.Now().Add(2 * time.Minute))).To(Succeed())
	Expect(socket.WriteMessage(websocket.TextMessage, []byte("hello"))).To(Succeed())
	_, message, err := socket.ReadMessage()
	Expect(message, err).To(BeEquivalentTo("hello"))
	return socket
}

func expectClosed(socket *websocket.Conn) {
	GinkgoHelper()
	_, _, err := socket.ReadMessage()
	Expect(err).To(And(HaveOccurred(), Not(MatchError(ContainSubstring("timeout")))))
}

// share returns the host name in a port URL that "seedbed url" has printed.
func (u user) share(args ...string) string {
	GinkgoHelper()
	printed, err := url.Parse(harness.LastLine(harness.Success(u.run(append([]string{"url", "-n", namespace}, args...)...))))
	Expect(err).NotTo(HaveOccurred())
	return printed.Host
}

var _ = DescribeTableSubtree("A port behind the edge", Label("local"), disruptive, func(connect func()) {
	var edge harness.Edge
	BeforeEach(func() { connect(); edge = newEdgeClient() })

	It("has an origin of its own, with cookies, HTTP/2 and WebSockets, until the sandbox pauses", func() {
		stock(0, withAgent, on(far), keeping(agents.PersistMemory), startDevServer(httptest.NewServer).inPod)
		created, neighbour := edge.Create(ctx, fromPool), edge.Create(ctx, `{"templateID":"warm","network":{"allowPublicTraffic":false}}`)
		host := hostOf(created.ID)
		Expect(edge.Send(ctx, "GET /request", "", "Host", host, "Cookie", "a=b")).To(And(
			answerWith(http.StatusOK, "host="+host, "cookie=a=b"), HaveField("Header", HaveKeyWithValue("Set-Cookie", []string{"session=1; HttpOnly"}))))

		By("letting no header lead from one origin to another sandbox")
		Expect(edge.Visit(ctx, created.ID, 8080, "GET /request", "", "Host", hostOf(neighbour.ID))).To(answerWith(http.StatusForbidden, "Traffic-Access-Token"))

		By("opening nothing for the part of the ID that kubectl shows")
		prefix := behind(created).Labels[seedbed.IDPrefixLabel]
		for _, guess := range []string{prefix, prefix + neighbour.ID[len(prefix):]} {
			Expect(edge.Visit(ctx, guess, 8080, "GET /request", "")).To(answerWith(http.StatusBadGateway, "was not found"))
		}

		http2 := &http.Transport{Protocols: &http.Protocols{}}
		http2.Protocols.SetUnencryptedHTTP2(true)
		defer http2.CloseIdleConnections()
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, edge.URL+"/request", nil)
		Expect(err).NotTo(HaveOccurred())
		req.Host = host
		Expect(http2.RoundTrip(req)).To(And(HaveField("ProtoMajor", 2), HaveHTTPBody(ContainSubstring(host))))

		socket := openSocket(host)
		Expect(edge.Call(ctx, "POST /sandboxes/"+created.ID+"/pause", "")).To(answerWith(http.StatusNoContent))
		expectClosed(socket)
		Expect(edge.Send(ctx, "GET /request", "", "Host", host)).To(answerWith(http.StatusBadGateway, "was not found", "paused"))
		Expect(edge.Call(ctx, "POST /v2/sandboxes/"+created.ID+"/connect", "{}")).To(answerWith(http.StatusCreated))
		openSocket(host)
	})

	It("says that its Seed is out of reach, and answers again after a restart of the hub or the edge", func() {
		stock(0, withAgent, on(far), startDevServer(httptest.NewServer).inPod)
		host := hostOf(edge.Create(ctx, fromPool).ID)
		socket := openSocket(host)
		kill(hub)
		expectClosed(socket)
		Expect(edge.Send(ctx, "GET /request", "", "Host", host)).To(answerWith(http.StatusBadGateway, "cannot be reached"))
		restart(hub)
		Expect(fleet.RestartEdge(ctx)).To(Succeed())
		Eventually(edge.Send).WithArguments(ctx, "GET /request", "", "Host", host).Should(answerWith(http.StatusOK))
	})
},
	Entry("on a direct Seed", func() {}),
	Entry("on a tunnelled Seed", func() { tunnel(far) }),
)

var _ = Describe("A port behind the edge", Label("local"), func() {
	It("may speak gRPC", func() {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		server, statuses := grpc.NewServer(), health.NewServer()
		grpc_health_v1.RegisterHealthServer(server, statuses)
		go func() { _ = server.Serve(listener) }()
		defer server.Stop()
		stock(0, withAgent, (&podServer{port: listener.Addr().(*net.TCPAddr).Port}).inPod)

		conn, err := grpc.NewClient(edgeAddress(), grpc.WithAuthority(hostOf(newEdgeClient().Create(ctx, fromPool).ID)), grpc.WithTransportCredentials(insecure.NewCredentials()))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(conn.Close)
		changes, err := grpc_health_v1.NewHealthClient(conn).Watch(ctx, &grpc_health_v1.HealthCheckRequest{})
		Expect(err).NotTo(HaveOccurred())
		Expect(changes.Recv()).To(HaveField("Status", grpc_health_v1.HealthCheckResponse_SERVING))
		statuses.Shutdown()
		Expect(changes.Recv()).To(HaveField("Status", grpc_health_v1.HealthCheckResponse_NOT_SERVING))
		Expect(grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: "other"})).Error().To(MatchError(ContainSubstring("NotFound")))
	})

	It("may speak TLS", func() {
		edge := newEdgeClient()
		stock(0, withAgent, startDevServer(httptest.NewTLSServer).inPod)
		created := edge.Create(ctx, `{"templateID":"warm","network":{"httpsPorts":[8080]}}`)
		Expect(edge.Visit(ctx, created.ID, 8080, "GET /request", "")).To(answerWith(http.StatusOK, "tls=true"))
	})
})

var _ = Describe("A port URL", Label("local"), func() {
	var visitor harness.Edge
	BeforeEach(func() { awaitGateway(); visitor = harness.Edge{URL: fleet.EdgeURL()} })

	It("opens one port of any Sandbox, and nothing else, until it expires", func() {
		server, tenant := startDevServer(httptest.NewServer), newUser("seedbed-tenant")
		sandbox := run("box", server.inPod, withAgent, withPodAnnotation(devfleet.PortsAnnotation, fmt.Sprintf("8080=%d,9090=%[1]d", server.port)))
		host := tenant.share("box", "web")
		Expect(visitor.Send(ctx, "GET /request", "", "Host", host)).To(And(answerWith(http.StatusOK), HaveField("Header", HaveKeyWithValue("Referrer-Policy", []string{"same-origin"}))))
		name, _, _ := strings.Cut(strings.TrimPrefix(host, "8080-"), ".")
		for _, port := range []int{9090, harness.AgentPort} {
			Expect(visitor.Visit(ctx, name, port, "GET /health", "")).To(answerWith(http.StatusBadGateway, "was not found"))
		}
		Expect(newEdgeClient().Call(ctx, "GET /v2/sandboxes", "")).To(HaveField("Body", "[]\n"), "a port URL does not hand the Sandbox to the API's keys")

		By("ending what is open when the port URL expires")
		brief := tenant.share("box", "9090", "--ttl", "10s")
		expectClosed(openSocket(brief))
		Expect(visitor.Send(ctx, "GET /request", "", "Host", brief)).To(answerWith(http.StatusForbidden, "expired"))

		By("ending all port URLs when the label is removed")
		socket := openSocket(host)
		patch(hub, sandbox, `{"metadata":{"labels":{%q:null}}}`, seedbed.IDPrefixLabel)
		expectClosed(socket)
		Expect(visitor.Send(ctx, "GET /request", "", "Host", host)).To(answerWith(http.StatusBadGateway, "was not found"))
	})

	It("is refused to a viewer, for the agent's port, and for too long a time", func() {
		run("box")
		Expect(harness.Failure(newUser("seedbed-tenant-viewer").run("url", "box", "8080"))).To(beOneError("forbidden"))
		for complaint, args := range map[string][]string{"belongs to the agent": {"49983"}, "from 1s to 168h": {"80", "--ttl", "169h"}, `no TCP port "web"`: {"web"}} {
			Expect(harness.Failure(cli(append([]string{"url", "-n", namespace, "box"}, args...)...))).To(beOneError(complaint))
		}
	})

	It("does not lead to the work of whoever claims a pool's member afterwards", func() {
		stock(1, startDevServer(httptest.NewServer).inPod)
		host := admin().share(members()[0].Name, "8080")
		Expect(visitor.Send(ctx, "GET /request", "", "Host", host)).To(answerWith(http.StatusOK))
		claimOne(``)
		Eventually(visitor.Send).WithArguments(ctx, "GET /request", "", "Host", host).Should(answerWith(http.StatusBadGateway, "was not found"))
	})
})
