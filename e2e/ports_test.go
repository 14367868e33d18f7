package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// podServer stands in for a server that a simulated Pod has bound to 127.0.0.1:8080.
type podServer struct{ port int }

// startPodServer serves /host, /echo and /endless.
func startPodServer() *podServer {
	mux := http.NewServeMux()
	mux.HandleFunc("/host", func(w http.ResponseWriter, req *http.Request) { _, _ = io.WriteString(w, req.Host) })
	mux.HandleFunc("/echo", func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		_, _ = w.Write(body)
	})
	mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, rand.Reader) })
	server := httptest.NewServer(mux)
	DeferCleanup(func() { server.CloseClientConnections(); server.Close() })
	return &podServer{port: server.Listener.Addr().(*net.TCPAddr).Port}
}

func (s *podServer) inPod(d *draft) {
	withPodAnnotation(devfleet.PortsAnnotation, fmt.Sprint("8080=", s.port))(d)
	d.pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "web", ContainerPort: 8080}}
}

// forward starts "seedbed port-forward" to one port of a Sandbox, and returns the local URL.
func (u user) forward(name, port string, flags ...string) (string, *gexec.Session) {
	GinkgoHelper()
	session := u.start(nil, append([]string{"port-forward", "-n", namespace, name, ":" + port}, flags...)...)
	Eventually(session).Should(gbytes.Say(`Forwarding from 127\S+ -> \d+\n`))
	return "http://" + regexp.MustCompile(`127\S+`).FindString(string(session.Out.Contents())), session
}

// metric returns the value of one series of the leading hub.
func metric(series string) float64 {
	GinkgoHelper()
	all, err := hub.Metrics(ctx)
	Expect(err).NotTo(HaveOccurred())
	line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(all)
	Expect(line).To(HaveLen(2), series)
	value, err := strconv.ParseFloat(line[1], 64)
	Expect(err).NotTo(HaveOccurred())
	return value
}

func expectEcho(url string) {
	GinkgoHelper()
	data := make([]byte, 3<<20)
	_, _ = rand.Read(data)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/echo", bytes.NewReader(data))
	Expect(err).NotTo(HaveOccurred())
	response, err := http.DefaultClient.Do(req)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	back, err := io.ReadAll(response.Body)
	Expect(bytes.Equal(back, data), err).To(BeTrue())
}

var _ = DescribeTableSubtree("A Pod's port", Label("local"), disruptive, func(connect func()) {
	BeforeEach(func() { awaitGateway(); connect() })

	It("is reached over the link, by number and by name, and its errors name the cause", func() {
		server, tenant := startPodServer(), newUser("seedbed-tenant")
		sandbox := run("box", on(far), server.inPod)
		awaitOn(hub, seedOf(far), haveSeedCondition("Linked", "True", "ThroughAPIServer"))
		for _, port := range []string{"8080", "web", "box:web"} {
			Expect(tenant.raw("sandboxes/box/proxy/" + port + "/host")).To(HaveHTTPBody("localhost:8080"))
		}
		Expect(tenant.raw("sandboxes/box/proxy/81/")).To(And(HaveHTTPStatus(http.StatusBadGateway), HaveHTTPBody(ContainSubstring("localhost:81"))))
		Expect(tenant.raw("sandboxes/box/proxy/other/")).To(HaveHTTPBody(ContainSubstring(`has no TCP port \"other\"`)))
		Expect(tenant.raw("sandboxes/box/proxy/absent:8080/")).To(HaveHTTPBody(ContainSubstring(`has no Pod \"absent\"; available: box`)))
		Expect(tenant.raw("sandboxes/box/proxy/" + strings.Repeat("a", 9000) + ":8080/")).To(HaveHTTPBody(ContainSubstring("such a long name")))

		By("not making the hub call the spoke's API server for a port")
		url, session := tenant.forward("box", "web")
		expectEcho(url)
		Expect(writesBySeedbed(far)).NotTo(ContainElement(HavePrefix("seedbed-hub-access: create pods/portforward")))
		Eventually(writesBySeedbed).WithArguments(far).Should(ContainElement("seedbed-seedlet: create pods/portforward box"))

		By("saying that nothing listens, and going on")
		closed, other := tenant.forward("box", "81")
		Expect(get(closed)).Error().To(HaveOccurred())
		Eventually(other.Err).Should(gbytes.Say("port 81 failed: nothing listens"))
		Expect(other).NotTo(gexec.Exit())

		By("refusing a reader, and ending once the Pod is gone")
		Expect(harness.Failure(newUser("seedbed-tenant-viewer").run("port-forward", "box", ":8080"))).To(beOneError("forbidden"))
		setPaused(sandbox, true)
		await(sandbox, bePaused())
		http.DefaultClient.CloseIdleConnections()
		Expect(get(url + "/host")).Error().To(HaveOccurred())
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say("is paused"))
	})

	It("answers, and a Fenced Pod keeps its lease, while other streams stall or fill the link", func() {
		server := startPodServer()
		fenced := run("box", on(far), server.inPod, failing("fenced", `mode: Fenced, after: 20s`))
		url, _ := admin().forward("box", "8080")
		for i := range 20 {
			response, err := get(url + "/endless")
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(response.Body.Close)
			if i == 0 {
				go func() { _, _ = io.Copy(io.Discard, response.Body) }()
			}
		}
		lease := awaitOn(far, theSeedlet()).Annotations["seedbed.dev/lease"]
		Expect(get(url + "/host")).To(HaveHTTPStatus(http.StatusOK))
		Expect(admin().raw("sandboxes/box/proxy/8080/host")).To(HaveHTTPBody("localhost:8080"))
		awaitOn(far, theSeedlet(), HaveField("Annotations", HaveKeyWithValue("seedbed.dev/lease", Not(Equal(lease)))))
		Expect(fetch(hub, fenced)()).To(beRunning())
	})
},
	Entry("on a direct Seed", func() {}),
	Entry("on a tunnelled Seed", func() { tunnel(far) }),
)

var _ = Describe("A direct Seed's link", Label("local"), disruptive, func() {
	It("is replaced by a port-forward while the seedlet is down, and the Seed says so", func() {
		awaitGateway()
		run("box", on(far), startPodServer().inPod)
		kill(far)
		Eventually(admin().raw).WithArguments("sandboxes/box/proxy/8080/host").Should(HaveHTTPBody("localhost:8080"))
		awaitOn(hub, seedOf(far), haveSeedCondition("Linked", "False", "LinkDown", "port-forward of its own"))
		report, _ := cli("doctor")
		Expect(report).To(ContainSubstring("Seed " + far.Name + " has no data link"))
		restart(far)
		awaitOn(hub, seedOf(far), haveSeedCondition("Linked", "True", "ThroughAPIServer"))
	})

	It("reaches a port on the Pod's IP with no port-forward, unless the caller asks for one", func() {
		awaitGateway()
		ip := run("box", on(far)).Status.SandboxIP
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ip+":0")
		Expect(err).NotTo(HaveOccurred())
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.NotFoundHandler()}}
		server.Start()
		DeferCleanup(server.Close)
		port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)

		Expect(admin().raw("sandboxes/box/proxy/" + port + "/")).To(HaveHTTPBody("404 page not found\n"))
		Expect(writesBySeedbed(far)).NotTo(ContainElement(ContainSubstring("portforward")))
		url, _ := admin().forward("box", port, "--from-localhost")
		Expect(get(url)).Error().To(HaveOccurred(), "the simulated Pod has nothing on its loopback interface")

		By("not reaching it in a namespace that the hub may no longer use")
		patchForSpec(far, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata":{"labels":{"seedbed.dev/fleet":null}}}`,
			fmt.Sprintf(`{"metadata":{"labels":{"seedbed.dev/fleet":%q}}}`, awaitOn(hub, theFleet()).Spec.ID))
		Eventually(func() (*http.Response, error) {
			server.CloseClientConnections()
			return admin().raw("sandboxes/box/proxy/" + port + "/")
		}).Should(HaveHTTPBody(ContainSubstring("that the hub may not use")))
	})
})
