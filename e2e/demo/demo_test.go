// Package demo tests the demo as a newcomer uses it: with the program alone.
package demo

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func TestDemo(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	RunSpecs(t, "The demo")
}

const manifest = `apiVersion: agents.kruise.io/v1alpha1
kind: Sandbox
metadata:
  name: NAME
  annotations: {seedbed.dev/seed-selector: "seedbed.dev/seed=spoke-2"}
spec:
  template:
    spec:
      containers: [{name: main, image: busybox}]
`

var _ = Describe("The demo", Ordered, func() {
	ctx := context.Background()
	var binary, dir, etcdSockets string

	demo := func(args ...string) (string, error) {
		return harness.Run(ctx, binary, append([]string{"demo", "--dir", dir}, args...)...)
	}
	onHub := func(args ...string) (string, error) {
		return harness.Run(ctx, binary, append(args, "--kubeconfig", filepath.Join(dir, "hub.kubeconfig"))...)
	}
	file := func(name string) string {
		return harness.WriteFile("box.yaml", strings.Replace(manifest, "NAME", name, 1))
	}

	BeforeAll(func() {
		binary, dir = harness.Program(ctx), filepath.Join(GinkgoT().TempDir(), "with space")
		DeferCleanup(func() { Expect(demo("down")).Error().NotTo(HaveOccurred()) })
	})

	It("says so when none is running", func() {
		Expect(harness.Failure(demo("cut", "spoke-1"))).To(ContainSubstring("no demo is running"))
		Expect(harness.Failure(demo("up", "--spokes", "0"))).To(ContainSubstring("from 1 to"))
	})

	It("comes up Healthy, says what is simulated, and is safe to start twice", func() {
		Expect(demo("up", "--spokes", "2")).To(And(ContainSubstring("simulated"), ContainSubstring("spoke-1, spoke-2.")))
		Expect(onHub("status")).To(And(MatchRegexp(`spoke-1 +Healthy`), MatchRegexp(`spoke-2 +Healthy`)))
		Expect(filepath.Join(dir, "spoke-2.kubeconfig")).To(BeARegularFile())
		Expect(demo("up")).To(ContainSubstring("The demo is running"))
		Expect(harness.Failure(demo("up", "--spokes", "3"))).To(ContainSubstring("already running with 2"))
	})

	It("describes itself as JSON, for suites in other languages", func() {
		output, err := exec.CommandContext(ctx, binary, "demo", "up", "--dir", dir, "-o", "json").Output()
		Expect(err).NotTo(HaveOccurred())
		type cluster struct{ Name, Kubeconfig, Server, InternalServer string }
		var fleet struct {
			Dir    string
			Hub    cluster
			Spokes []cluster
		}
		Expect(json.Unmarshal(output, &fleet)).To(Succeed(), "standard output must hold nothing else: %s", output)
		Expect(fleet.Dir).To(Equal(dir))
		Expect(fleet.Spokes).To(HaveExactElements(HaveField("Name", "spoke-1"), HaveField("Name", "spoke-2")))
		for _, c := range append(fleet.Spokes, fleet.Hub) {
			Expect(os.ReadFile(c.Kubeconfig)).To(ContainSubstring("server: " + c.Server))
			Expect(c.InternalServer).To(HavePrefix("https://"))
		}
		Expect(harness.Run(ctx, binary, "status", "--kubeconfig", fleet.Hub.Kubeconfig)).To(ContainSubstring("spoke-2"))
		Expect(harness.Failure(demo("up", "-o", "yaml"))).To(ContainSubstring(`must be "json"`))
	})

	It("lets no other user of the machine reach its etcd", func() {
		processes := harness.Success(harness.Run(ctx, "ps", "-Aww", "-o", "args"))
		endpoints := regexp.MustCompile(regexp.QuoteMeta(dir) + `.* --etcd-servers=unix://(\S+)`).FindStringSubmatch(processes)
		Expect(endpoints).To(HaveLen(2), "any user of the machine can connect to a TCP port")
		etcdSockets = filepath.Dir(endpoints[1])
		Expect(os.Stat(etcdSockets)).To(HaveField("Mode()", os.ModeDir|0o700))
		Expect(os.ReadDir(etcdSockets)).To(ConsistOf(HaveField("Name()", "client"), HaveField("Name()", "peer")))
	})

	It("serves E2B's control API with the variables in e2b.env, and says why a command cannot run", func() {
		path := filepath.Join(dir, "e2b.env")
		Expect(os.Stat(path)).To(HaveField("Mode()", os.FileMode(0o600)))
		content, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		settings := regexp.MustCompile(`^E2B_API_URL=(http://127.0.0.1:\d+)\n.*\nE2B_API_KEY=(e2b_[0-9a-f]+)\n`).FindStringSubmatch(string(content))
		Expect(settings).To(HaveLen(3))
		edge := harness.Edge{URL: settings[1], Key: settings[2]}
		sandbox := edge.Create(ctx, `{"templateID":"base"}`)
		Expect(onHub("status")).To(MatchRegexp(`base-\S+ +Sandbox +Running +True`))
		Expect(edge.Visit(ctx, sandbox.ID, harness.AgentPort, "POST /process.Process/List", "{}", "X-Access-Token", sandbox.AccessToken)).To(
			HaveField("Body", ContainSubstring("node is simulated")))
		Expect(edge.Call(ctx, "DELETE /sandboxes/"+sandbox.ID, "")).To(HaveField("Status", http.StatusNoContent))
	})

	It("runs the examples", func() {
		Expect(onHub("apply", "-f", "../../manifests/examples", "--wait", "60s")).To(ContainSubstring("sandbox/shell applied"))
		Expect(onHub("status")).To(And(MatchRegexp(`shell +Sandbox +Running +True +spoke-`), MatchRegexp(`parked +Sandbox +Paused +False +spoke-1`)))
		Expect(onHub("delete", "-f", "../../manifests/examples")).To(ContainSubstring("sandbox/shell deleted"))
		Eventually(onHub).WithArguments("status").Should(ContainSubstring("No workloads"))
	})

	It("runs the example applications", func() {
		Expect(onHub("apply", "-f", "../../manifests/examples/applications", "--wait", "60s")).Error().NotTo(HaveOccurred())
		Expect(onHub("status")).To(And(MatchRegexp(`greeter +Erda +Ready +True`), MatchRegexp(`notes +PodSpecApp +Ready +True`)))
		Expect(onHub("delete", "-f", "../../manifests/examples/applications")).Error().NotTo(HaveOccurred())
		Eventually(onHub).WithArguments("status").Should(ContainSubstring("No workloads"))
	})

	It("applies a file as Windows saves it, and nothing from a broken one", func() {
		saved := "\uFEFF---\r\n" + strings.ReplaceAll(strings.Replace(manifest, "NAME", "windows", 1), "\n", "\r\n")
		Expect(onHub("apply", "-f", harness.WriteFile("box.yaml", saved), "--wait", "60s")).To(Equal("sandbox/windows applied\n"))
		Expect(harness.Failure(onHub("apply", "-f", file("never"), "-f", harness.WriteFile("broken.yaml", "kind: [")))).To(ContainSubstring("broken.yaml"))
		Expect(onHub("status")).NotTo(ContainSubstring("never"))
		bomb := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]"
		Expect(harness.Failure(onHub("apply", "-f", harness.WriteFile("bomb.yaml", bomb)))).To(ContainSubstring("aliases expanded"))
	})

	It("cuts, heals and restarts", func() {
		Expect(demo("cut", "spoke-2")).To(ContainSubstring("cut off"))
		Eventually(onHub).WithArguments("status").Should(And(MatchRegexp(`spoke-2 +Unhealthy`), MatchRegexp(`windows +Sandbox +Unknown +Unknown`)))
		Expect(harness.Failure(onHub("apply", "-f", file("late"), "--wait", "2s"))).To(ContainSubstring("still Pending"))

		Expect(demo("restart", "hub")).To(ContainSubstring("restarted"))
		Expect(demo("restart", "spoke-2")).To(ContainSubstring("restarted"))
		Expect(demo("heal", "spoke-2")).To(ContainSubstring("healed"))
		Eventually(onHub).WithArguments("status").Should(And(MatchRegexp(`windows +Sandbox +Running +True`), MatchRegexp(`late +Sandbox +Running +True`)))

		Expect(harness.Failure(demo("cut", "spoke-9"))).To(ContainSubstring("available: hub, spoke-1, spoke-2"))
		Expect(harness.Failure(demo("cut", "hub"))).To(ContainSubstring("only a spoke"))
	})

	It("goes down, and leaves its logs and the user's own files", func() {
		Expect(os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600)).To(Succeed())
		Expect(demo("down")).To(ContainSubstring("stopped"))
		Expect(os.ReadDir(dir)).To(ConsistOf(HaveField("Name()", "logs"), HaveField("Name()", "notes.txt")))
		Expect(harness.Run(ctx, "ps", "-Aww", "-o", "args")).NotTo(ContainSubstring(dir))
		Expect(etcdSockets).NotTo(BeADirectory())
	})

	It("tunnels its spokes on request, and cuts and heals a tunnel", func() {
		Expect(demo("up", "--spokes", "2", "--tunnel")).To(ContainSubstring("spoke-1, spoke-2."))
		Eventually(onHub).WithArguments("doctor").Should(ContainSubstring("2 of 2 Seed(s) have a link, 2 of them as a tunnel"))
		Expect(onHub("apply", "-f", file("box"), "--wait", "60s")).Error().NotTo(HaveOccurred())
		Expect(demo("cut", "spoke-2")).Error().NotTo(HaveOccurred())
		Eventually(onHub).WithArguments("status").Should(And(MatchRegexp(`spoke-1 +Healthy`), MatchRegexp(`spoke-2 +Unhealthy`), ContainSubstring("has no link")))
		Expect(demo("heal", "spoke-2")).Error().NotTo(HaveOccurred())
		Eventually(onHub).WithArguments("status").Should(MatchRegexp(`box +Sandbox +Running +True`))
		Expect(demo("down")).To(ContainSubstring("stopped"))
	})

	It("works without a controller manager, and says what is then missing", func() {
		cache, err := os.UserCacheDir()
		Expect(err).NotTo(HaveOccurred())
		// Offer only the API server, from wherever the first demo found it.
		candidates, err := filepath.Glob(filepath.Join(cache, "seedbed", "*", "*", "kube-apiserver"))
		Expect(err).NotTo(HaveOccurred())
		for _, folder := range append(filepath.SplitList(os.Getenv("PATH")), os.Getenv("KUBEBUILDER_ASSETS")) {
			candidates = append(candidates, filepath.Join(folder, "kube-apiserver"))
		}
		assets := GinkgoT().TempDir()
		for _, candidate := range candidates {
			if _, err := os.Stat(candidate); err == nil {
				Expect(os.Symlink(candidate, filepath.Join(assets, "kube-apiserver"))).To(Succeed())
				break
			}
		}
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", assets)
		GinkgoT().Setenv("PATH", assets)
		GinkgoT().Setenv("SEEDBED_KUBERNETES", "")

		Expect(demo("up", "--spokes", "1")).To(ContainSubstring("no garbage collection"))
		Expect(onHub("apply", "-f", "../../manifests/examples", "--wait", "60s")).Error().NotTo(HaveOccurred())
		Expect(onHub("delete", "-f", "../../manifests/examples")).Error().NotTo(HaveOccurred())
		Eventually(onHub).WithArguments("status").Should(ContainSubstring("No workloads"))
	})
})
