package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	gomegatypes "github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// tunnel makes a Seed tunnelled until the spec ends.
func tunnel(spoke *devfleet.Cluster) {
	GinkgoHelper()
	requireDisruptive()
	awaitGateway()
	DeferCleanup(rejoin, spoke)
	harness.Success(join(spoke.Name, spoke, "--tunnel"))
}

// behindFirewall makes a Seed tunnelled, and drops all that the hub's node sends to the spoke's API server, until the spec ends.
func behindFirewall(spoke *devfleet.Cluster) {
	GinkgoHelper()
	tunnel(spoke)
	nodes := &corev1.NodeList{}
	Expect(spoke.Client.List(ctx, nodes, client.HasLabels{"node-role.kubernetes.io/control-plane"})).To(Succeed())
	hubServer, err := url.Parse(hub.InternalServer)
	Expect(err).NotTo(HaveOccurred())
	iptables := func(action string) {
		harness.Success(harness.Run(ctx, "docker", "exec", nodes.Items[0].Name, "iptables", action, "INPUT", "--source", hubServer.Hostname(),
			"--protocol", "tcp", "--match", "multiport", "--destination-ports", "6443,16443", "--jump", "DROP"))
	}
	iptables("--insert")
	DeferCleanup(iptables, "--delete")
}

func inSystem(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: name}
}

func linkSecret() *corev1.Secret { return &corev1.Secret{ObjectMeta: inSystem(seedbed.LinkName)} }

// linkCredential returns what a spoke has stored, and the token in it.
func linkCredential(spoke *devfleet.Cluster) (stored []byte, token string) {
	GinkgoHelper()
	stored = awaitOn(spoke, linkSecret(), HaveField("Data", HaveKey("credential"))).Data["credential"]
	var parts struct{ Token string }
	Expect(json.Unmarshal(stored, &parts)).To(Succeed())
	return stored, parts.Token
}

func beTunnelled(tunnelled bool) gomegatypes.GomegaMatcher {
	return And(HaveField("Spec.Connection.Tunnel", tunnelled), seedInPhase(seedbed.SeedPhaseHealthy))
}

// breakLinks resets a spoke's connections to the hub, and lets it dial again at once.
func breakLinks(spoke *devfleet.Cluster) {
	GinkgoHelper()
	Expect(errors.Join(spoke.Refuse(), spoke.Heal())).To(Succeed())
}

var _ = Describe("A tunnelled Seed", Label("local"), disruptive, func() {
	It("changes from direct and back with no Pod restarted, and meanwhile the hub dials no address of the spoke", func() {
		sandbox := run("box", on(far))
		before := podUIDs()
		Expect(harness.Failure(join(far.Name, far, "--tunnel", "--spoke-server", far.InternalServer))).To(beOneError("do not apply"))
		Expect(harness.Failure(join(far.Name, far, "--hub-server", hub.InternalServer))).To(beOneError("only with --tunnel"))

		By("forgetting a first address of the hub that does not work")
		Expect(harness.Failure(join(far.Name, far, "--tunnel", "--hub-server", "https://127.0.0.1:1", "--timeout", "20s"))).To(ContainSubstring("use --hub-server"))
		awaitOn(far, linkSecret(), HaveField("Data", BeEmpty()))
		awaitOn(hub, seedOf(far), beTunnelled(false))
		tunnel(far)

		By("ignoring the server and the proxy in the kubeconfig")
		proxy, tunnels := connectProxy()
		file, err := clientcmd.Load(credentialOf(far))
		Expect(err).NotTo(HaveOccurred())
		file.Clusters[far.Name].Server, file.Clusters[far.Name].ProxyURL = "https://127.0.0.1:1", proxy
		changed, err := clientcmd.Write(*file)
		Expect(err).NotTo(HaveOccurred())
		secret := awaitOn(hub, secretOf(far.Name))
		secret.Data["kubeconfig"] = changed
		Expect(hub.Client.Update(ctx, secret)).To(Succeed())
		awaitOn(hub, seedOf(far), beTunnelled(true), HaveField("Status.Credential.SecretVersion", secret.ResourceVersion))
		remove(hub, run("other", selecting("seedbed.dev/transport=tunnel")))
		Expect(cli("logs", "-n", namespace, "box")).To(ContainSubstring("simulated"))
		harness.Success(cli("orphans", far.Name))
		Expect(tunnels()).To(BeZero())

		By("keeping the hub's address if a new one does not work")
		working, _ := linkCredential(far)
		Expect(harness.Failure(join(far.Name, far, "--hub-server", "https://127.0.0.1:1"))).To(ContainSubstring("cannot dial the hub at https://127.0.0.1:1"))
		awaitOn(far, linkSecret(), HaveField("Data", HaveKeyWithValue("credential", working)))
		awaitOn(far, theSeedlet(), haveCondition("Linked", "True", "ThroughAPIServer"))

		By("staying tunnelled if the direct way does not work")
		Expect(harness.Failure(join(far.Name, far, "--tunnel=false", "--spoke-server", "https://127.0.0.1:1"))).To(ContainSubstring("Restoring the previous credential"))
		awaitOn(hub, seedOf(far), beTunnelled(true))

		rejoin(far)
		awaitOn(hub, seedOf(far), beTunnelled(false))
		awaitGone(hub, &corev1.ServiceAccount{ObjectMeta: inSystem("link-" + far.Name)})
		awaitOn(far, theSeedlet(), lackCondition("Linked"))
		await(sandbox, beRunning())
		Expect(podUIDs()).To(Equal(before))
	})

	It("keeps its link while a new proxy does not work, and keeps the password out of messages and the chart", func() {
		DeferCleanup(func() { harness.Success(join(far.Name, far, "--hub-proxy-url", "")) })
		const password = "kept-secret"
		working := strings.Replace(far.HubProxy, "//", "//seedlet:"+password+"@", 1)
		harness.Success(join(far.Name, far, "--hub-proxy-url", working))
		tunnel(far)
		reachable := awaitHealthy(far).Status.Conditions[seedbed.SeedReachable]

		Expect(harness.Failure(join(far.Name, far, "--hub-proxy-url", "http://seedlet:"+password+"@127.0.0.1:1"))).
			To(And(ContainSubstring("through the proxy 127.0.0.1:1"), Not(ContainSubstring(password))))
		awaitOn(far, linkSecret(), HaveField("Data", HaveKeyWithValue("proxy-url", []byte(working))))

		By("a terminal that is closed while the proxy hangs")
		silent, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)
		hanging := "http://" + silent.Addr().String()
		session := admin().start(nil, "join", far.Name, "--spoke-kubeconfig", far.Kubeconfig, "--hub-proxy-url", hanging)
		awaitOn(far, linkSecret(), HaveField("Data", HaveKeyWithValue("proxy-url", []byte(hanging))))
		Eventually(session.Signal(syscall.SIGHUP)).Should(gexec.Exit())
		awaitOn(far, linkSecret(), HaveField("Data", HaveKeyWithValue("proxy-url", []byte(working))))
		awaitOn(far, theSeedlet(), haveCondition("Linked", "True", "ThroughAPIServer"))
		Expect(awaitHealthy(far).Status.Conditions[seedbed.SeedReachable].LastTransitionTime).To(Equal(reachable.LastTransitionTime))

		for _, list := range []client.ObjectList{&corev1.ConfigMapList{}, &appsv1.DeploymentList{}} {
			Expect(far.Client.List(ctx, list, client.InNamespace(seedbed.SystemNamespace))).To(Succeed())
			Expect(json.Marshal(list)).NotTo(ContainSubstring(password))
		}
	})

	It("has its credential renewed, and replaced if the spoke no longer accepts it", func() {
		tunnel(far)
		first := credentialOf(far)
		patch(hub, secretOf(far.Name), `{"metadata":{"annotations":{%q:""}}}`, seedbed.RenewNowAnnotation)
		Eventually(credentialOf).WithArguments(far).ShouldNot(Equal(first))

		renewed, account := credentialOf(far), awaitOn(far, &corev1.ServiceAccount{ObjectMeta: inSystem("seedbed-hub-access")})
		remove(far, account)
		Expect(far.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name, Labels: account.Labels}})).To(Succeed())
		Eventually(credentialOf).WithArguments(far).ShouldNot(Equal(renewed))
		run("box", on(far))
	})

	It("has a credential that opens only its own link, from only its own cluster, and can be revoked", func() {
		tunnel(far)
		stored, token := linkCredential(far)
		config := rest.AnonymousClientConfig(hub.Config)
		config.BearerToken = token
		bearer, err := client.New(config, client.Options{Scheme: hub.Client.Scheme(), Mapper: hub.Client.RESTMapper()})
		Expect(err).NotTo(HaveOccurred())
		for _, list := range []client.ObjectList{&seedbed.SeedList{}, &seedbed.FleetList{}, &agents.SandboxList{}, &corev1.SecretList{}, &corev1.ServiceAccountList{}, &corev1.ConfigMapList{}} {
			Expect(bearer.List(ctx, list, client.InNamespace(seedbed.SystemNamespace))).To(MatchError(apierrors.IsForbidden, "IsForbidden"), "%T", list)
		}
		web, err := rest.HTTPClientFor(config)
		Expect(err).NotTo(HaveOccurred())
		call := func(path string) (*http.Response, error) {
			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+"/apis/"+seedbed.AccessGroupVersion.String()+path, nil)
			req.Header.Set("Seedbed-Link-Token", token)
			return web.Do(req)
		}
		Expect(call("/seeds/" + near.Name + "/attach")).To(HaveHTTPBody(ContainSubstring("LinkCredentialRejected")))
		Expect(call("/seeds/" + far.Name + "/copies")).To(HaveHTTPStatus(http.StatusForbidden))

		By("a second cluster with a copy of the credential")
		patchForSpec(near, linkSecret(), `{"data":{"credential":"`+base64.StdEncoding.EncodeToString(stored)+`"}}`, `{"data":null}`)
		clusterID := awaitHealthy(far).Status.ClusterID
		awaitOn(near, theSeedlet(), haveCondition("Linked", "False", "OtherCluster", "Seed "+far.Name+" is cluster "+clusterID))
		Expect(metric(`seedbed_relay_refused_links_total{reason="OtherCluster"}`)).To(BeNumerically(">", 0))
		Expect(spokeOf(run("box", on(far)))).To(Equal(far))

		By("a revocation")
		hubServer := hub.InternalServer + "/"
		harness.Success(join(far.Name, far, "--hub-server", hubServer))
		harness.Success(cli("token", "revoke", far.Name))
		awaitOn(hub, seedOf(far), haveSeedCondition("Reachable", "False", "LinkCredentialRejected"), haveSeedCondition("Linked", "False", "LinkDown"))
		awaitOn(far, theSeedlet(), haveCondition("Linked", "False", "LinkCredentialRejected", "seedbed join --tunnel"))
		Expect(harness.Failure(harness.Run(ctx, binary, "doctor", "--kubeconfig", far.Kubeconfig))).To(ContainSubstring("Linked=False"))
		Expect(metric(`seedbed_seed_condition{condition="Linked",seed="` + far.Name + `",status="false"}`)).To(Equal(1.0))

		harness.Success(join(far.Name, far))
		awaitOn(hub, seedOf(far), beTunnelled(true))
		Expect(awaitOn(far, linkSecret()).Data["credential"]).To(And(Not(ContainSubstring(token)), ContainSubstring(hubServer)))
	})

	It("joins with a token, which the hub replaces with a link credential, and stops dialling when it leaves", func() {
		awaitGateway()
		leaveForSpec(far)
		DeferCleanup(restart, far)
		file := harness.WriteFile("token", newToken(far.Name))
		Expect(far.Restart(ctx, "--join-token-file", file, "--tunnel")).To(Succeed())
		awaitOn(far, theSeedlet(), haveCondition("Registered", "False", "TokenNotForTunnel"))

		token := newToken(far.Name, "--tunnel")
		Expect(bearerOf(token).Update(ctx, secretOf(far.Name))).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
		awaitOn(hub, seedOf(far), haveSeedCondition("Reachable", "False", "LinkDown"))
		Expect(os.WriteFile(file, []byte(token+"\r\n"), 0o600)).To(Succeed())
		awaitOn(hub, seedOf(far), beTunnelled(true))
		awaitGone(hub, &corev1.ServiceAccount{ObjectMeta: inSystem("join-" + far.Name)})

		By("a restart with the used token")
		Expect(far.Restart(ctx, "--join-token-file", file)).To(Succeed())
		remove(hub, run("box", on(far)))
		awaitOn(far, theSeedlet(), haveCondition("Registered", "True", "Joined"), haveCondition("Linked", "True", "ThroughAPIServer"))

		harness.Success(cli("leave", far.Name))
		awaitOn(far, linkSecret(), HaveField("Data", BeEmpty()))
		awaitGone(hub, &corev1.ServiceAccount{ObjectMeta: inSystem("link-" + far.Name)})
		awaitOn(far, theSeedlet(), haveCondition("Registered", "False", "TokenRejected"))
	})

	It("fails over when it is cut off, but not while no relay can be reached", prioritySlow, func() {
		tunnel(far)
		sandbox := await(apply("box", failing("replace", `mode: Replace, after: 10s`)), beRunning(), beOn(far))

		binding := awaitOn(hub, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "seedbed-link"}})
		subjects, err := json.Marshal(binding.Subjects)
		Expect(err).NotTo(HaveOccurred())
		reopen := `{"subjects":` + string(subjects) + `}`
		patchForSpec(hub, binding, `{"subjects":null}`, reopen)
		Eventually(may).WithArguments(hub, accountPrefix+"seedbed-hub", "get seeds.access.seedbed.dev/attach").Should(BeFalse())
		Eventually(func() (*seedbed.Seed, error) { breakLinks(far); return fetch(hub, seedOf(far))() }).WithPolling(time.Second).
			Should(haveSeedCondition("Reachable", "False", "LinkDown"))
		awaitOn(hub, theFleet(), haveCondition("FailoverHeld", "True", "RelaysDown", "through its API server"))
		await(sandbox, stayFor("FailoverHeld", "relays do not work"))
		Consistently(fetch(hub, sandbox), 12*time.Second).Should(beOn(far))

		patch(hub, binding, "%s", reopen)
		await(sandbox, beRunning(), beOn(far))
		cut(far)
		await(sandbox, beRunning(), Not(beOn(far)))
		Expect(far.Heal()).To(Succeed())
		Eventually(tombstones).Should(BeEmpty())
	})

	It("waits for a restored hub's join, and keeps its Pods", prioritySlow, func() {
		tunnel(far)
		sandbox := await(apply("box", failing("replace", `mode: Replace, after: 10s`)), beRunning(), beOn(far))
		before, file := podUIDs(), filepath.Join(GinkgoT().TempDir(), "hub.backup")
		harness.Success(cli("backup", file))
		useSpareHub()
		harness.Success(cli("restore", file))
		awaitOn(hub, seedOf(far), haveSeedCondition("Reachable", "False", "LinkDown"))
		awaitOn(hub, theFleet(), haveCondition("FailoverHeld", "True", "AwaitingFirstLink"))

		By("a failed join, which must not bring back the address of the first hub")
		Expect(harness.Failure(join(far.Name, far, "--hub-proxy-url", "http://127.0.0.1:1", "--timeout", "20s"))).
			To(And(ContainSubstring("the seedlet has no link"), Not(ContainSubstring("previous address"))))
		harness.Success(join(far.Name, far))
		await(sandbox, beRunning(), beOn(far))
		Expect(podUIDs()).To(Equal(before))
	})
})

var _ = Describe("A spoke whose API server is closed to the hub", Label("kind"), disruptive, func() {
	It("runs a tenant's Sandbox, which the tenant enters, copies to and calls", func() {
		behindFirewall(far)
		tenant := newUser("seedbed-tenant")
		harness.Success(tenant.run("run", "box", "--image", image, "--seed-selector", "seedbed.dev/transport=tunnel", "--",
			"sh", "-c", "httpd -p 8080 -h /tmp; httpd -p 127.0.0.1:8081 -h /tmp; echo serving; trap exit TERM; sleep inf & wait"))
		Eventually(tenant.run).WithArguments("logs", "box").Should(Equal("serving\n"))
		Expect(tenant.run("exec", "box", "--", "hostname")).To(Equal("box\n"))

		content := strings.Repeat(rand.Text(), 200_000)
		Expect(tenant.run("cp", harness.WriteFile("page", content), "box:/tmp/page")).To(BeEmpty())
		for _, port := range []string{"8080", "8081"} {
			local, _ := tenant.forward("box", port)
			for _, fetch := range []func() (*http.Response, error){
				func() (*http.Response, error) { return get(local + "/page") },
				func() (*http.Response, error) { return tenant.raw("sandboxes/box/proxy/" + port + "/page") },
			} {
				Expect(fetch()).To(HaveHTTPBody(Satisfy(func(body []byte) bool { return string(body) == content })), port)
			}
		}

		By("showing that the firewall does stop the hub")
		Expect(harness.Failure(join(far.Name, far, "--tunnel=false", "--spoke-server", far.InternalServer))).To(ContainSubstring("no answer within"))
		awaitOn(hub, seedOf(far), beTunnelled(true))
		await(newSandbox("box"), beRunning())
	})
})
