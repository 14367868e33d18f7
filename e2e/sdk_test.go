package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

const (
	e2bExamples = "../manifests/examples/e2b"
	// baseImage is the image that the example's template names.
	baseImage = "e2b-base:1"
)

var loadBaseImage = sync.OnceValue(func() error {
	if output, err := harness.Run(ctx, "docker", "build", "--tag", baseImage, e2bExamples); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return fleet.LoadImages(ctx, baseImage)
})

// offerBase applies the example's template "base", with all its members on one spoke.
func offerBase(spoke *devfleet.Cluster, replicas int32) {
	GinkgoHelper()
	Expect(loadBaseImage()).To(Succeed())
	manifest, err := os.ReadFile(e2bExamples + "/base.yaml")
	Expect(err).NotTo(HaveOccurred())
	set := decode[agents.SandboxSet](string(manifest))
	set.Namespace, set.Spec.Replicas = namespace, replicas
	set.Annotations = map[string]string{seedbed.SeedSelectorAnnotation: seedbed.SeedLabel + "=" + spoke.Name}
	awaitOn(hub, create(hub, set), beStocked())
}

// node runs Node.js beside the SDK. No name resolves but those below E2B_DOMAIN.
func node(env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "node", append([]string{"--import", "./resolver.mjs"}, args...)...)
	cmd.Dir, cmd.Env = "sdk", append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// byHeaders returns the variables with which the SDK sends all to one address, as it must where there is no wildcard DNS.
func byHeaders() []string {
	return []string{"E2B_API_URL=" + fleet.EdgeURL(), "E2B_SANDBOX_URL=" + fleet.EdgeURL(), "E2B_DOMAIN=" + strings.Replace(edgeAddress(), "127.0.0.1", "localhost", 1)}
}

// byHostOverTLS gives the edge a domain and a certificate as an admin would, and returns the variables with which the SDK uses them.
func byHostOverTLS() []string {
	GinkgoHelper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("*.e2b.test", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	create(hub, &corev1.Secret{ObjectMeta: inSystem("edge-tls"), Type: corev1.SecretTypeTLS, Data: map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key}})
	domain := strings.Replace(edgeAddress(), "127.0.0.1", "e2b.test", 1)
	DeferCleanup(func() {
		harness.Success(cli("install", "--set", "edge.tlsSecret=,edge.plainHTTP=true,edge.domain="+strings.Replace(domain, "e2b.test", "localhost", 1)))
		Eventually(get).WithArguments(fleet.EdgeURL() + "/health").Should(HaveHTTPStatus(http.StatusOK))
	})
	harness.Success(cli("install", "--set", "edge.tlsSecret=edge-tls,edge.plainHTTP=false,edge.domain="+domain))
	env := []string{"E2B_DOMAIN=" + domain, "NODE_EXTRA_CA_CERTS=" + harness.WriteFile("ca.crt", string(certificate))}
	Eventually(node).WithArguments(env, "--eval", `fetch("https://api.`+domain+`/health").then(r => console.log(r.status))`).Should(Equal("200\n"))
	return env
}

var _ = Describe("E2B's SDK", Label("kind", "tools"), func() {
	// The way to the edge and the way from there to a Seed are independent, so two runs cover all four.
	DescribeTable("passes the suite in e2e/sdk", prioritySlow, func(route func() []string, tunnelled bool) {
		if tunnelled {
			tunnel(far)
		}
		env := append(route(), "TEMPLATE=base", "OTHER_KEY="+newEdgeClient().Key)
		namespace = newNamespace()
		offerBase(far, 4)
		output, err := node(append(env, "E2B_API_KEY="+newEdgeClient().Key), "--test", "--test-concurrency=2", "--test-timeout=300000", "--test-reporter=spec", "*.test.mjs")
		GinkgoWriter.Println(output)
		if err != nil { // A matcher would print the whole state of the process after the cause.
			Fail(fmt.Sprintf("%v: %s", err, output[max(0, strings.Index(output, "failing tests:")):]))
		}
		Expect(output).To(And(MatchRegexp(`pass [1-9]\d\n`), ContainSubstring("skipped 0\n")))
	},
		Entry("by headers, on a direct Seed", disruptive, byHeaders, false),
		Entry("by host name over TLS, on a tunnelled Seed", disruptive, byHostOverTLS, true),
	)

	It("runs the example, and the README's lines, in an image that has no bash, as a user who has no home", func() {
		set := newPool(1, withAgent, func(d *draft) { d.pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(1234))} })
		set.Name = "base"
		create(hub, set)
		env := append(byHeaders(), "E2B_API_KEY="+newEdgeClient().Key)
		example, err := os.ReadFile(e2bExamples + "/example.mjs")
		Expect(err).NotTo(HaveOccurred())
		Expect(node(env, "--input-type=module", "--eval", string(example))).To(MatchRegexp(`^Hello from base-\S+\nstep 1\nstep 2\nstep 3\n.* 3000-\w+\.localhost:\d+\n$`))
		readme, err := os.ReadFile("../README.md")
		Expect(err).NotTo(HaveOccurred())
		lines := regexp.MustCompile("(?s)```js\n(.*?)```").FindSubmatch(readme)
		Expect(lines).To(HaveLen(2))
		Expect(node(env, "--input-type=module", "--eval", string(lines[1]))).To(ContainSubstring("Hello"))
		Eventually(madeByEdge).Should(BeEmpty())
	})

	It("learns at the first attempt that a template's command exits", func() {
		create(hub, newSandboxTemplate("brief", func(d *draft) { d.pod.Spec.Containers[0].Command = nil }))
		Expect(newEdgeClient().Call(ctx, "POST /v2/sandboxes", `{"templateID":"brief"}`)).To(And(
			HaveField("Status", http.StatusServiceUnavailable), HaveField("Body", ContainSubstring("keep running")), HaveField("Header", Not(HaveKey("Retry-After")))))
	})

	It("loses only its open streams when the edge is killed, and its commands run on", disruptive, func() {
		stock(1, withAgent)
		env := append(byHeaders(), "E2B_API_KEY="+newEdgeClient().Key)
		script := func(body string) (string, error) {
			return node(env, "--input-type=module", "--eval", `import { Sandbox } from 'e2b'; `+body)
		}
		broken := make(chan error, 1)
		go func() {
			_, err := script(`await (await Sandbox.create('warm', { envs: { WORD: 'kept' } })).commands.run('touch /tmp/started; read line; echo $WORD $line', { stdin: true, timeoutMs: 0 })`)
			broken <- err
		}()
		Eventually(madeByEdge).Should(HaveLen(1))
		Eventually(shell).WithArguments(&madeByEdge()[0], "ls /tmp").Should(ContainSubstring("started"))
		Expect(fleet.RestartEdge(ctx)).To(Succeed())
		Eventually(broken).Should(Receive(HaveOccurred()))

		Eventually(get).WithArguments(fleet.EdgeURL() + "/health").Should(HaveHTTPStatus(http.StatusOK))
		Expect(script(`const sandbox = await Sandbox.connect((await Sandbox.list().nextItems())[0].sandboxId)
			const [{ pid }] = await sandbox.commands.list()
			const command = await sandbox.commands.connect(pid)
			await sandbox.commands.sendStdin(pid, 'running\n')
			process.stdout.write((await command.wait()).stdout)`)).To(Equal("kept running\n"))
	})
})

var _ = Describe("A browser", Label("kind", "tools"), func() {
	It("opens a port URL of a development server, whose page has a cookie and a WebSocket", func() {
		offerBase(near, 1)
		server, err := os.ReadFile("sdk/server.py")
		Expect(err).NotTo(HaveOccurred())
		tenant, name := newUser("seedbed-tenant"), members()[0].Name
		harness.Success(tenant.run("exec", name, "--detach", "--", "python3", "-c", string(server), "127.0.0.1", "5173"))
		host := tenant.share(name, "5173")
		Eventually(harness.Edge{URL: fleet.EdgeURL()}.Send).WithArguments(ctx, "GET /", "", "Host", host).Should(answerWith(http.StatusOK))

		b := browser{tab: newTab()}
		b.do(chromedp.Navigate("http://" + host + "/"))
		Eventually(b.text("#answer")).Should(Equal("hello with visit=first"))
	})
})
