package e2e

import (
	"crypto/tls"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	gomegatypes "github.com/onsi/gomega/types"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// restartHubWith restarts the hub with more flags, until the spec ends.
func restartHubWith(flags ...string) {
	GinkgoHelper()
	Expect(hub.Restart(ctx, flags...)).To(Succeed())
	DeferCleanup(func() {
		restart(hub)
		awaitOn(hub, theFleet(), HaveField("Status.LinkAddress", BeNil()))
	})
	awaitOn(hub, theFleet(), HaveField("Status.LinkAddress", Not(BeNil())))
}

func useOwnAddress() gomegatypes.GomegaMatcher {
	return And(seedInPhase(seedbed.SeedPhaseHealthy), haveSeedCondition("Linked", "True", "ThroughOwnAddress"))
}

var _ = Describe("The link's own address", Label("local"), disruptive, prioritySlow, func() {
	It("is learned by both kinds of Seed, carries a port-forward, and serves nothing to a stranger", func() {
		tunnel(far)
		relay := freeAddress()
		balancer := startLoadBalancer(relay)
		restartHubWith("--relay-bind-address="+relay, "--link-address="+balancer.url)
		awaitGateway()
		server := startPodServer()
		for _, spoke := range []*devfleet.Cluster{near, far} {
			awaitOn(hub, seedOf(spoke), useOwnAddress())
			run(spoke.Name, on(spoke), server.inPod)
			url, session := admin().forward(spoke.Name, "8080")
			before := balancer.receivedFrom(relay)
			expectEcho(url)
			Expect(balancer.receivedFrom(relay)-before).To(BeNumerically(">", 6<<20), "the upload goes to the seedlet, and the answer to the caller")
			Expect(session.Err.Contents()).To(BeEmpty())
		}

		stranger := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		for request, code := range map[[2]string]int{
			{http.MethodGet, "/portforward"}:                                                    http.StatusUnauthorized,
			{http.MethodPost, "/peer/control/" + far.Name + "/api-server"}:                      http.StatusNotFound,
			{http.MethodPost, "/edge/" + far.Name + "/agent"}:                                   http.StatusNotFound,
			{http.MethodGet, "/apis/access.seedbed.dev/v1alpha1/seeds/" + far.Name + "/attach"}: http.StatusForbidden,
			{http.MethodGet, "/apis/access.seedbed.dev/v1alpha1/seeds/" + far.Name + "/copies"}: http.StatusNotFound,
		} {
			req, _ := http.NewRequestWithContext(ctx, request[0], balancer.url+request[1], nil)
			Expect(stranger.Do(req)).To(HaveHTTPStatus(code), request[1])
		}

		By("falling back to the API servers if the address stops working")
		balancer.sendTo("127.0.0.1:1")
		breakLinks(far)
		awaitOn(hub, seedOf(far), seedInPhase(seedbed.SeedPhaseHealthy), haveSeedCondition("Linked", "True", "ThroughAPIServer", balancer.url))
		url, session := admin().forward(far.Name, "8080")
		Expect(session.Err).To(gbytes.Say("stays on the hub's API server"))
		expectEcho(url)
	})

	It("lets any relay hold a link, and the loss of that relay makes no Seed unreachable", func() {
		leader, other, metrics := freeAddress(), freeAddress(), freeAddress()
		balancer := startLoadBalancer(other)
		restartHubWith("--relay-bind-address="+leader, "--relay-peers="+other, "--link-address="+balancer.url)
		standby, err := gexec.Start(exec.CommandContext(ctx, binary, "hub", "--kubeconfig", hub.Kubeconfig, "--leader-elect-id", "standby", "--health-probe-bind-address", "0",
			"--metrics-bind-address", metrics, "--relay-bind-address", other, "--relay-peers", leader, "--link-address", balancer.url), io.Discard, io.Discard)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(standby.Kill)
		const controlLinks = `seedbed_relay_links{kind="control"}`
		tunnel(far)
		seed := awaitOn(hub, seedOf(far), useOwnAddress())
		Eventually(get).WithArguments("http://" + metrics + "/metrics").Should(HaveHTTPBody(ContainSubstring(controlLinks + " 1\n")))
		Eventually(metric).WithArguments(controlLinks).Should(BeZero())
		run("box", on(far), startPodServer().inPod)
		Expect(admin().raw("sandboxes/box/proxy/8080/host")).To(HaveHTTPBody("localhost:8080"))
		Expect(cli("logs", "-n", namespace, "box")).To(ContainSubstring("simulated"))

		By("a port-forward that looks for the relay with the link")
		balancer.sendTo(leader, other)
		for range 6 { // The hub's check of its relays takes turns too.
			url, _ := admin().forward("box", "8080")
			expectEcho(url)
		}
		before := balancer.receivedFrom(leader)
		Expect(before).To(BeNumerically("<", 4<<20), "at most one echo, because a search can run out of time on a busy machine")

		By("a port-forward that cannot find that relay")
		balancer.sendTo(leader)
		url, _ := admin().forward("box", "8080")
		expectEcho(url)
		Expect(balancer.receivedFrom(leader) - before).To(BeNumerically(">", 3<<20))

		lost := time.Now()
		standby.Kill()
		Eventually(metric).WithArguments(controlLinks).Should(Equal(1.0))
		AddReportEntry("From the relay's loss to a new link", time.Since(lost).Round(10*time.Millisecond))
		run("next", on(far))
		Expect(admin().raw("sandboxes/box/proxy/8080/host")).To(HaveHTTPBody("localhost:8080"))
		Expect(awaitHealthy(far).Status.Conditions[seedbed.SeedReachable].LastTransitionTime).To(Equal(seed.Status.Conditions[seedbed.SeedReachable].LastTransitionTime))
	})

	It("leads a tunnelled Seed to a restored hub with no further step", func() {
		old, fresh := freeAddress(), freeAddress()
		balancer := startLoadBalancer(old)
		restartHubWith("--relay-bind-address="+old, "--link-address="+balancer.url)
		tunnel(far)
		sandbox := run("box", on(far))
		before, file := podUIDs(), filepath.Join(GinkgoT().TempDir(), "hub.backup")
		harness.Success(cli("backup", file))

		first := useSpareHub()
		Expect(first.Kill(ctx)).To(Succeed())
		DeferCleanup(func() { Expect(first.Restart(ctx)).To(Succeed()) })
		Expect(hub.Restart(ctx, "--relay-bind-address="+fresh, "--link-address="+balancer.url)).To(Succeed())
		balancer.sendTo(fresh)
		harness.Success(cli("restore", file))
		await(sandbox, beRunning(), beOn(far))
		awaitOn(hub, seedOf(far), useOwnAddress())
		Expect(podUIDs()).To(Equal(before))
	})
})
