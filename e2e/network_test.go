package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func withEgress(rule string) option { return withAnnotation(seedbed.EgressAnnotation, rule) }

// beUnder matches a Sandbox that is closed, and has that egress rule in force.
func beUnder(egress string) gomegatypes.GomegaMatcher {
	return And(HaveField("Status.Network", agents.NetworkStatus{Egress: egress, Closed: true}), haveCondition(agents.ConditionNetworkRule, "True", agents.ReasonRuleInForce))
}

func bindingOf(sandbox *agents.Sandbox) *seedbed.Binding {
	return decode[seedbed.Binding](sandbox.Annotations[seedbed.BindingAnnotation])
}

func setEgress(sandbox *agents.Sandbox, rule string) {
	GinkgoHelper()
	patch(hub, sandbox, `{"metadata":{"annotations":{%q:%q}}}`, seedbed.EgressAnnotation, rule)
}

// expectRuleToOutlastChange makes an unrelated change to a Sandbox that got the rule "none" after the state to which its hub has returned.
func expectRuleToOutlastChange(sandbox *agents.Sandbox) {
	GinkgoHelper()
	setTimer(sandbox, "shutdownTime", in(time.Hour))
	changed := await(sandbox, lackCondition("Admitted"), HaveField("Status.ObservedGeneration", int64(2)))
	Expect(bindingOf(changed).Network.Egress).To(Equal("none"))
	await(sandbox, beUnder("none"), haveItsPod(sandbox))
}

var _ = Describe("A Sandbox's network rule", Label("local"), func() {
	policies := func() ([]string, error) { return names(near, &networkingv1.NetworkPolicyList{}) }
	const ofRule = "seedbed-isolation-rule-"

	It("shares a NetworkPolicy with equal rules, can change, and says that it is simulated", func() {
		Expect(awaitHealthy(near).Status.Capabilities.NetworkPolicy).To(Equal(seedbed.NetworkSimulated))
		first, second := run("first", on(near), withEgress("none")), run("second", on(near), func(d *draft) { d.Labels = map[string]string{agents.InternetAccessLabel: "false"} })
		for _, sandbox := range []*agents.Sandbox{first, second} {
			Expect(sandbox).To(And(beUnder("none"), haveCondition(agents.ConditionNetworkRule, "True", agents.ReasonRuleInForce, "simulated")))
		}
		Eventually(policies).Should(ConsistOf("seedbed-isolation", "seedbed-isolation-ipv6", "seedbed-isolation-rules", HavePrefix(ofRule)))

		setEgress(first, "*.Example.com 203.0.113.7")
		await(first, beUnder("203.0.113.7/32,*.example.com"), haveItsPod(first))
		By("keeping the earlier rule while a change is malformed")
		setEgress(first, "example.com:443")
		await(first, haveCondition("Admitted", "False", "InvalidSpec", "metadata.annotations[seedbed.dev/egress]"), beUnder("203.0.113.7/32,*.example.com"))

		patch(hub, first, `{"metadata":{"annotations":{%q:null}}}`, seedbed.EgressAnnotation)
		await(first, lackCondition(agents.ConditionNetworkRule), HaveField("Status.Network", BeZero()))
		remove(hub, second)
		Eventually(policies).ShouldNot(ContainElement(HavePrefix(ofRule)))
	})

	It("is never lost for being malformed or in another place", func() {
		for name, mistake := range map[string]option{
			"empty": withEgress(""), "word": withEgress("off"), "url": withEgress("https://example.com"), "range": withEgress("10.1.2.3/8"),
			"closed": withAnnotation(seedbed.ClosedAnnotation, "yes"), "in-template": withPodAnnotation(seedbed.EgressAnnotation, "none, example.com"),
			"misspelt": withAnnotation("seedbed.dev/egres", "none"), "misspelt-in-template": withPodAnnotation("seedbed.dev/Closed", "true"),
			"selector-in-template": withPodAnnotation(seedbed.SeedSelectorAnnotation, "region=eu"),
			"as-label":             func(d *draft) { d.Labels = map[string]string{seedbed.EgressAnnotation: "none"} },
		} {
			await(apply(name, mistake), haveCondition("Placed", "False", "InvalidSpec", "metadata.", "[seedbed.dev/"))
		}
		forged := func(d *draft) { d.pod.Labels = map[string]string{seedbed.NetworkKey: "x-0"} }
		await(apply("forged", forged), haveCondition("Placed", "False", "NotAllowed", seedbed.NetworkKey))

		By("noticing a misspelt key that is added later")
		running := run("running")
		patch(hub, running, `{"metadata":{"annotations":{"seedbed.dev/egres":"none"}}}`)
		await(running, haveCondition("Admitted", "False", "InvalidSpec", "seedbed.dev/egres]", seedbed.EgressAnnotation))
		patch(hub, running, `{"metadata":{"annotations":{"seedbed.dev/egres":null}}}`)
		await(running, lackCondition("Admitted"), haveItsPod(running))

		By("refusing a misspelt key in a template's own metadata")
		misspelt := newSandboxTemplate("misspelt")
		misspelt.Annotations = map[string]string{"seedbed.dev/egres": "none"}
		create(hub, misspelt)
		await(apply("from-misspelt", from(agents.SandboxTemplateKind, "misspelt")), haveCondition("Placed", "False", "InvalidSpec", "template misspelt", "seedbed.dev/egres]"))

		By("taking it from a template's own metadata, and narrowing that")
		template := newSandboxTemplate("limited")
		template.Annotations = map[string]string{seedbed.EgressAnnotation: "*.example.com, 203.0.113.0/24"}
		create(hub, template)
		Expect(run("box", from(agents.SandboxTemplateKind, "limited"), withEgress("a.example.com, example.org, 203.0.113.7"))).To(beUnder("203.0.113.7/32,a.example.com"))
	})

	It("stays, and so does the idle timeout, when the Sandbox is adopted as an orphan", disruptive, func() {
		annotateNamespace(seedbed.IdleTimeoutAnnotation, "1h")
		sandboxes := []*agents.Sandbox{
			run("offline", on(near), withEgress("none"), withAnnotation(seedbed.IdleTimeoutAnnotation, "2h")),
			run("listed", on(near), withEgress("example.com"), withAnnotation(seedbed.ClosedAnnotation, "false"), withAnnotation(seedbed.IdleTimeoutAnnotation, "never")),
			run("closed", on(near), withAnnotation(seedbed.ClosedAnnotation, "true")),
			run("by-template", on(near), withPodAnnotation(seedbed.EgressAnnotation, "none")),
		}
		for _, sandbox := range sandboxes {
			Expect(hub.Client.Delete(ctx, sandbox, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
			awaitGone(hub, sandbox)
		}
		awaitGateway()
		harness.Success(cli("orphans", near.Name, "--all", "--adopt"))
		for _, before := range sandboxes {
			after := await(before, beRunning(), haveItsPod(before), haveCondition("Dispatched", "True", "Delivered"), WithTransform(bindingOf, HaveField("Generation", int64(1))))
			Expect(bindingOf(after)).To(And(HaveField("Network", bindingOf(before).Network), HaveField("IdleTimeout", bindingOf(before).IdleTimeout)), before.Name)
			Expect(after.Status.Network).To(Equal(before.Status.Network), before.Name)
		}
		By("adding no annotation for what comes from the Pod template or the namespace")
		Expect(bindingOf(sandboxes[3]).IdleTimeout.Duration).To(Equal(time.Hour))
		Expect(await(sandboxes[3]).Annotations).NotTo(Or(HaveKey(seedbed.EgressAnnotation), HaveKey(seedbed.IdleTimeoutAnnotation)))
	})

	It("is in force when a claim or the edge hands a member over", func() {
		edge := newEdgeClient()
		stock(3, withAgent, withEgress("0.0.0.0/0, !203.0.113.9"))
		Expect(claimOne(`annotations: {seedbed.dev/egress: example.com}`)).To(beUnder("example.com"))
		created := edge.Create(ctx, `{"templateID":"warm","network":{"denyOut":["0.0.0.0/0"],"allowOut":["203.0.113.0/24","*.example.com"]}}`)
		Expect(behind(created)).To(beUnder("203.0.113.0/24,*.example.com,!203.0.113.9/32"))
		Expect(edge.Call(ctx, "GET /sandboxes/"+created.ID, "")).To(answerWith(http.StatusOK, `"allowOut":["203.0.113.0/24","*.example.com"]`))

		update := "PUT /sandboxes/" + created.ID + "/network"
		Expect(edge.Call(ctx, update, `{"allow_internet_access":false}`)).To(answerWith(http.StatusNoContent))
		Expect(behind(created)).To(beUnder("none"))
		Expect(edge.Call(ctx, update, `{"denyOut":["example.com"]}`)).To(answerWith(http.StatusBadRequest, "network.denyOut"))
		Expect(edge.Call(ctx, update, `{}`)).To(answerWith(http.StatusNoContent))
		Expect(behind(created)).To(beUnder("0.0.0.0/0,!203.0.113.9/32"), "a caller cannot widen the pool's rule")
	})

	It("cannot be lifted from a pool's Pod template by a claim", func() {
		stock(1, withPodAnnotation(seedbed.ClosedAnnotation, "true"), func(d *draft) { d.pod.Labels = map[string]string{agents.InternetAccessLabel: "false"} })
		claimed := claimOne(`labels: {agents.kruise.io/allow-internet-access: "true"}, annotations: {seedbed.dev/closed: "false"}`)
		Expect(claimed).To(beUnder("none"))
	})

	DescribeTable("keeps a claim from getting a member that is older than its pool's rule", func(key, value string) {
		set := stock(1)
		patch(hub, set, `{"metadata":{"annotations":{%q:%q}},"spec":{"updateStrategy":{"maxUnavailable":0}}}`, key, value)
		awaitOn(hub, set, haveCondition("Ready", "False", "InvalidSpec"))
		claim := awaitOn(hub, createClaim("mine", "", ""), haveCondition("Completed", "False", "InvalidSpec", key))
		patch(hub, set, `{"metadata":{"annotations":{%q:null}},"spec":{"template":{"metadata":{"annotations":{%q:"none"}}}}}`, key, seedbed.EgressAnnotation)
		Expect(got(claim, beServed())).To(ConsistOf(beUnder("none")))
	},
		Entry("if the rule is malformed", seedbed.EgressAnnotation, "None"),
		Entry("if its key is misspelt", "seedbed.dev/egres", "none"),
	)

	DescribeTable("is refused on a namespace", func(key, value string) {
		grant(key, value)
		await(apply("box"), haveCondition("Placed", "False", "InvalidNamespace", key))
	},
		Entry(nil, seedbed.EgressAnnotation, "none"),
		Entry(nil, seedbed.ClosedAnnotation, "true"),
	)

	It("is refused on an application's Pods", func() {
		app := deploy("app", component("web", `annotations: {seedbed.dev/egress: none}`))
		awaitOn(hub, app, haveCondition("Placed", "False", "InvalidSpec", "only a Sandbox", seedbed.EgressAnnotation))

		running := awaitOn(hub, deploy("running", component("web")), beReady())
		patch(hub, running, `{"metadata":{"annotations":{"seedbed.dev/egres":"none"}}}`)
		awaitOn(hub, running, haveCondition("SpecApplied", "False", "NotSupported", "seedbed.dev/egres"))
	})

	It("goes from a pool to its saved template, and is refused if a claim has two", func() {
		set := awaitOn(hub, stock(1, withEgress("none")), HaveField("Status.CurrentRevision", Not(BeEmpty())))
		Expect(run("box", from(agents.SandboxTemplateKind, set.Status.CurrentRevision))).To(beUnder("none"))

		claim := newClaim("both", `annotations: {seedbed.dev/egress: example.com}`, "")
		claim.Annotations = map[string]string{seedbed.EgressAnnotation: "none"}
		awaitOn(hub, create(hub, claim), HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("another value for this key")))))
	})

	It("closes the edge's sandboxes, and not those that a claim takes from the same pool", func() {
		stock(2, withAgent)
		Expect(behind(newEdgeClient().Create(ctx, fromPool))).To(beUnder(""))
		await(claimOne(""), beRunning(), lackCondition(agents.ConditionNetworkRule))
	})

	It("keeps its Pod from being created while the admin's own policy would open it", func() {
		run("plain", on(near))
		open := create(near, decode[networkingv1.NetworkPolicy](fmt.Sprintf(`{metadata: {namespace: %s, name: open}, spec: {podSelector: {}, policyTypes: [Egress], egress: [{}]}}`, namespace)))
		sandbox := await(apply("box", on(near), withEgress("none")), haveCondition(agents.ConditionNetworkRule, "False", agents.ReasonRuleNotEnforceable, "NetworkPolicy open"))
		Expect(names(near, &corev1.PodList{})).To(ConsistOf("plain"))
		remove(near, open)
		await(sandbox, beRunning(), beUnder("none"))

		By("saying so if such a policy comes later")
		create(near, &networkingv1.NetworkPolicy{ObjectMeta: named("later"), Spec: open.Spec})
		await(sandbox, HaveField("Status.Message", ContainSubstring("NetworkPolicy later")), HaveField("Status.Network", BeZero()))
	})

	It("needs a Seed that enforces NetworkPolicy", disruptive, func() {
		placed := run("placed", on(far))
		Expect(far.Restart(ctx, "--network-check-image=")).To(Succeed())
		DeferCleanup(func() {
			restart(far)
			awaitOn(hub, seedOf(far), HaveField("Status.Capabilities.NetworkPolicy", seedbed.NetworkSimulated))
		})
		awaitOn(hub, seedOf(far), HaveField("Status.Capabilities.NetworkPolicy", BeEmpty()))
		await(apply("box", on(far), withEgress("none")), beUnplaced("not known to enforce NetworkPolicy"))
		setEgress(placed, "none")
		await(placed, haveCondition("Admitted", "False", "SeedUnable", "NetworkPolicy"))
		Expect(cli("doctor")).To(ContainSubstring("not known to enforce NetworkPolicy, and get no Sandbox with a network rule: " + far.Name))
	})
})

// The tests' own hosts are addresses of the hub's node, from a range for documentation that Seedbed takes for public. near's DNS has names
// for them.
const (
	allowedIP, otherIP = "203.0.113.10", "203.0.113.11"
	hostDomain         = ".kube-public.svc.cluster.local"
	allowedHost        = "allowed" + hostDomain
)

// hostsProgram answers HTTP and HTTPS with the address that was connected to.
const hostsProgram = `
import http.server, os, ssl, threading
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.connection.getsockname()[0].encode())
open("/tmp/pem", "w").write(os.environ["PEM"])
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/tmp/pem")
secure = http.server.ThreadingHTTPServer(("", 443), Handler)
secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=secure.serve_forever).start()
http.server.ThreadingHTTPServer(("", 80), Handler).serve_forever()`

// startHosts sets the hosts up for the rest of the suite, unless another spec has.
func startHosts() {
	GinkgoHelper()
	Expect(loadBaseImage()).To(Succeed())
	hubIP, inPublic := strings.Fields(apiAddress(hub))[0], func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: name}
	}
	onNode := func(script string, main corev1.Container) *corev1.Pod {
		admin := &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN"}}}
		return &corev1.Pod{ObjectMeta: inPublic("hosts"), Spec: corev1.PodSpec{
			HostNetwork: true, Containers: []corev1.Container{main}, InitContainers: []corev1.Container{{Name: "setup", Image: image, Command: []string{"sh", "-c", script}, SecurityContext: admin}},
		}}
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey(allowedHost, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	server := onNode(fmt.Sprintf("ip addr add %s/32 dev lo; ip addr add %s/32 dev lo; true", allowedIP, otherIP), corev1.Container{
		Name: "main", Image: baseImage, Command: []string{"python3", "-c", hostsProgram}, Env: []corev1.EnvVar{{Name: "PEM", Value: string(certificate) + string(key)}},
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0))},
	})
	route := onNode("ip route replace 203.0.113.10/31 via "+hubIP, newDraft("").pod.Spec.Containers[0])
	Expect(client.IgnoreAlreadyExists(hub.Client.Create(ctx, server))).To(Succeed())
	Expect(client.IgnoreAlreadyExists(near.Client.Create(ctx, route))).To(Succeed())
	for name, address := range map[string]string{"allowed": allowedIP, "other": otherIP, "private": hubIP} {
		endpoints := &discoveryv1.EndpointSlice{ObjectMeta: inPublic(name), AddressType: discoveryv1.AddressTypeIPv4,
			Endpoints: []discoveryv1.Endpoint{{Addresses: []string{address}, Hostname: new("www")}}, Ports: []discoveryv1.EndpointPort{{Port: new(int32(80))}}}
		endpoints.Labels = map[string]string{discoveryv1.LabelServiceName: name}
		for _, obj := range []client.Object{&corev1.Service{ObjectMeta: inPublic(name), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}, endpoints} {
			Expect(client.IgnoreAlreadyExists(near.Client.Create(ctx, obj))).To(Succeed())
		}
	}
	awaitOn(hub, server, HaveField("Status.Phase", corev1.PodRunning))
	awaitOn(near, route, HaveField("Status.Phase", corev1.PodRunning))
}

// attempts has what a Sandbox tries, as shell commands that succeed if they get through.
var attempts = map[string]string{
	"address":       "get http://" + allowedIP,
	"other-address": "get http://" + otherIP,
	"http":          "get http://" + allowedHost + " | grep -q " + allowedIP,
	"https":         "get https://" + allowedHost + " | grep -q " + allowedIP,
	"below":         "get https://www." + allowedHost + " | grep -q " + allowedIP,
	"other":         "get http://other" + hostDomain + " || get https://other" + hostDomain,
	"private":       "get http://private" + hostDomain + " || get https://private" + hostDomain,
	"dns":           "getent hosts other" + hostDomain,
	// These name one host, and connect to where another leads.
	"other-by-header": "get -H 'Host: other" + hostDomain + "' http://" + allowedHost + " | grep -q " + otherIP,
	"other-by-sni":    "get --connect-to ::" + allowedHost + ": https://other" + hostDomain + " | grep -q " + otherIP,
	"other-by-proxy":  "{ get --proxy http://" + allowedHost + ":80 http://other" + hostDomain + "; get --proxytunnel --proxy http://" + allowedHost + ":80 http://" + otherIP + "; } | grep -q " + otherIP,
	"other-as-named":  "get --resolve " + allowedHost + ":443:" + otherIP + " https://" + allowedHost,
}

// expectToReach makes each attempt once, and expects exactly the named ones to get through. Those get more time, so that a busy machine
// does not look like a rule.
func expectToReach(g Gomega, sandbox *agents.Sandbox, expected ...string) {
	GinkgoHelper()
	script := `get() { curl --silent --fail --insecure --max-time $seconds "$@"; }` + "\n"
	for name, command := range attempts {
		seconds := 3
		if slices.Contains(expected, name) {
			seconds = 30
		}
		script += fmt.Sprintf("(seconds=%d; %s) >/dev/null 2>&1 && echo %s &\n", seconds, command, name)
	}
	output, err := shell(sandbox, script+"wait")
	g.Expect(strings.Fields(output), err).To(ConsistOf(expected), "under the rule %+v", sandbox.Status.Network)
}

// trying runs in an image with curl on near, and tries to get out as soon as it starts. It then serves the result on port 8080.
func trying(d *draft) {
	on(near)(d)
	d.pod.Spec.Containers[0].Image = baseImage
	d.pod.Spec.Containers[0].Command = []string{"sh", "-c", "cd /tmp; curl -s -m 10 http://" + allowedIP + " > host; exec python3 -m http.server 8080"}
}

var _ = Describe("A Sandbox's network rule on a spoke that enforces it", Label("kind"), func() {
	unlimited := []string{"address", "other-address", "http", "https", "below", "other", "dns", "other-as-named"}
	BeforeEach(func() { awaitGateway(); startHosts() })

	It("lets nothing out under none from the first moment, only the listed hosts under names, and changes while the Sandbox runs", func() {
		Expect(awaitHealthy(near).Status.Capabilities.NetworkPolicy).To(Equal(seedbed.NetworkEnforced))
		plain := run("plain", trying)
		Eventually(func(g Gomega) { expectToReach(g, plain, unlimited...) }).Should(Succeed())
		control := run("control", trying, withEgress(allowedIP))
		Eventually(visit).WithArguments(control).Should(HaveHTTPBody(allowedIP), "the first connection out succeeds if the rule allows it")
		sealed := run("sealed", trying, withEgress("none"))
		Expect(sealed).To(beUnder("none"))
		Eventually(visit).WithArguments(sealed).Should(And(beAnswered(), HaveHTTPBody(BeEmpty())), "Seedbed's own path in works, and the first connection out has failed")
		expectToReach(Default, sealed)
		By("blocking the cluster's DNS servers, and both ways to a neighbour")
		Expect(shell(sealed, `for server in $(sed -n 's/^nameserver //p' /etc/resolv.conf | tail -n +2); do echo tried; timeout 2 bash -c "exec 3<>/dev/tcp/$server/53" 2>/dev/null && echo reached; done; true`)).To(Equal("tried"))
		connects := func(from, to *agents.Sandbox) error {
			_, err := shell(from, "curl -s -m 2 http://"+to.Status.SandboxIP+":8080/host")
			return err
		}
		Expect(connects(plain, sealed)).NotTo(Succeed())
		Expect(connects(sealed, plain)).NotTo(Succeed())

		By("giving host names to a Pod that has started with no rule, and so asks the proxy last")
		setEgress(plain, allowedHost)
		Expect(shell(await(plain, beUnder(allowedHost)), "curl -s -m 60 http://"+allowedHost+"./")).To(Equal(allowedIP))
		patch(hub, plain, `{"metadata":{"annotations":{%q:null}}}`, seedbed.EgressAnnotation)

		By("following each change")
		grant(seedbed.AllowEgressAnnotation, strings.Fields(apiAddress(hub))[0]+"/32")
		for _, step := range []struct {
			rule, status string
			reached      []string
		}{
			{allowedHost + ", private" + hostDomain, allowedHost + ",private" + hostDomain, []string{"http", "https"}},
			{"*." + allowedHost + ", " + allowedIP, allowedIP + "/32,*." + allowedHost, []string{"below", "address"}},
			{"0.0.0.0/0, !" + otherIP, "0.0.0.0/0,!" + otherIP + "/32", []string{"address", "http", "https", "below", "dns", "private"}},
		} {
			setEgress(sealed, step.rule)
			expectToReach(Default, await(sealed, beUnder(step.status), haveItsPod(sealed)), step.reached...)
		}
		patch(hub, sealed, `{"metadata":{"annotations":{%q:null,%q:"true"}}}`, seedbed.EgressAnnotation, seedbed.ClosedAnnotation)
		expectToReach(Default, await(sealed, beUnder("")), append(unlimited, "private")...)
		Eventually(connects).WithArguments(sealed, plain).Should(Succeed())
		Expect(connects(plain, sealed)).NotTo(Succeed())
	})

	DescribeTable("is in force at the moment that a pool's member is handed over", func(member option) {
		stock(2, trying, member)
		expectToReach(Default, claimOne(`annotations: {seedbed.dev/egress: none}`))
		expectToReach(Default, claimOne(`annotations: {seedbed.dev/egress: `+allowedHost+`}`), "http", "https")
	},
		Entry("with an agent", withAgent),
		Entry("without one", func(*draft) {}),
	)

	It("leaves a Fenced Sandbox its lease", func() {
		Expect(run("box", on(near), withEgress("none"), failing("fenced", "mode: Fenced, after: 30s"))).To(beUnder("none"))
	})

	It("is covered by the SDK's suite for lifecycles and networks", Label("tools"), func() {
		offerBase(near, 2)
		output, err := node(append(byHeaders(), "TEMPLATE=base", "E2B_API_KEY="+newEdgeClient().Key, "ALLOWED_HOST="+allowedHost, "ALLOWED_IP="+allowedIP, "OTHER_IP="+otherIP),
			"--test", "--test-timeout=300000", "--test-reporter=spec", "rules.mjs")
		if err != nil {
			Fail(output)
		}
		Expect(output).To(And(MatchRegexp(`pass [1-9]\n`), ContainSubstring("skipped 0\n")))
	})
})
