package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/yaml"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

const (
	baseImage   = "e2b-base:1"
	e2bExamples = "../../manifests/examples/e2b"
	// samples is how many creates or execs make up one round's median.
	samples = 7
)

// edgeRig is a kind fleet with an edge, and a pool of the example's template on each of two Seeds. The pools are named direct and tunnel.
type edgeRig struct {
	*portsRig
	edgeURL string
	sdk     *sdk
	// server is the program that the benchmark runs in a sandbox.
	server string
}

// BenchmarkEdge measures E2B's SDK against the edge, on kind, beside kubectl and client-go against the spoke itself.
func BenchmarkEdge(b *testing.B) {
	r := newEdgeRig(b)
	for range *rounds {
		for _, way := range connections {
			r.recordCreates(way)
			r.sdk.time("create", way)
			pod := r.claimed()
			r.recordCommands(way, pod)
			r.recordPort(way, pod)
			r.recordFile(way, pod, 100)
			r.sdk.time("kill")
		}
	}
	r.recordWrites()
	r.recordMemory()
}

func newEdgeRig(b *testing.B) *edgeRig {
	server := prepareKind(b)
	harness.Success(harness.Run(ctx, "docker", "build", "--tag", baseImage, e2bExamples))
	fleet, rig := startKind(b, devfleet.Options{Edge: true, LoadImages: []string{baseImage}})
	r := &edgeRig{portsRig: rig, edgeURL: fleet.EdgeURL(), server: server}
	r.useOwnAddress()
	manifest, err := os.ReadFile(e2bExamples + "/base.yaml")
	Expect(err).NotTo(HaveOccurred())
	for way, spoke := range r.spokes {
		r.on(r.hub, "seedbed", "join", spoke.Name, "--spoke-kubeconfig", spoke.Kubeconfig, fmt.Sprint("--tunnel=", way == "tunnel"))
		r.awaitRoute(spoke.Name, "ThroughOwnAddress")
		set := &agents.SandboxSet{}
		Expect(yaml.Unmarshal(manifest, set)).To(Succeed())
		set.ObjectMeta = metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: way, Annotations: map[string]string{seedbed.SeedSelectorAnnotation: seedbed.SeedLabel + "=" + spoke.Name}}
		Expect(r.hub.Client.Create(ctx, set)).To(Succeed())
	}
	r.sdk = startSDK(b, r.edgeURL, harness.LastLine(r.on(r.hub, "seedbed", "key", "create", "bench")))
	return r
}

// settle waits until the pools are full, and the Sandboxes that were killed are gone.
func (r *edgeRig) settle() {
	Eventually(func() ([]agents.Sandbox, error) {
		list := &agents.SandboxList{}
		err := r.hub.Client.List(ctx, list)
		return list.Items, err
	}).Should(And(HaveLen(2*len(r.spokes)), HaveEach(And(HaveField("Status.Phase", agents.SandboxRunning), HaveField("DeletionTimestamp", BeNil())))))
}

// claimed returns the name of the one Sandbox that the SDK has, once its pool is full again.
func (r *edgeRig) claimed() string {
	Eventually(r.on).WithArguments(r.hub, "kubectl", "get", "sandboxsets", "--output=jsonpath={.items[*].status.availableReplicas}").MustPassRepeatedly(4).Should(Equal("2 2"))
	return r.on(r.hub, "kubectl", "get", "sandboxes", "--selector="+seedbed.IDPrefixLabel, "--output=jsonpath={.items[0].metadata.name}")
}

func (r *edgeRig) recordCreates(way string) {
	var creates, execs []float64
	for range samples {
		r.settle()
		creates = append(creates, r.sdk.time("create", way))
		pod := r.claimed()
		execs = append(execs, timed(func() { r.on(r.spokes[way], "kubectl", "exec", pod, "--container=main", "--", "echo", "ok") }))
		r.sdk.time("kill")
	}
	r.compare(way+", kubectl exec", way+", kubectl exec", "ms to the first output", percentile(execs, 50))
	r.compare(way+", SDK create", way+", kubectl exec", "ms to the first output", percentile(creates, 50))
	r.settle()
}

func (r *edgeRig) recordCommands(way, pod string) {
	var commands, execs []float64
	spoke := r.spokes[way].Config
	url := kubernetes.NewForConfigOrDie(spoke).CoreV1().RESTClient().Get().Namespace(metav1.NamespaceDefault).Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: "main", Command: []string{"/bin/bash", "-l", "-c", "echo ok"}, Stdout: true}, scheme.ParameterCodec).URL()
	for range 5 * samples {
		commands = append(commands, r.sdk.time("command"))
	}
	for range 5 * samples {
		execs = append(execs, timed(func() {
			var output strings.Builder
			executor, err := remotecommand.NewWebSocketExecutor(spoke, http.MethodGet, url.String())
			Expect(err).NotTo(HaveOccurred())
			Expect(executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &output})).To(Succeed())
			Expect(output.String()).To(Equal("ok\n"))
		}))
	}
	r.compare(way+", client-go", way+", client-go", "ms for a command", percentile(execs, 50))
	r.compare(way+", SDK", way+", client-go", "ms for a command", percentile(commands, 50))
}

func (r *edgeRig) recordPort(way, pod string) {
	r.sdk.time("write", r.server, "/tmp/server")
	r.sdk.time("start", "chmod +x /tmp/server && exec /tmp/server")
	toEdge := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(r.edgeURL, "http://"))
	}}}
	defer toEdge.CloseIdleConnections()
	byHost := "http://8080-" + r.sdk.sandboxID + ".localhost/small"
	Eventually(fetch).WithArguments(toEdge, byHost).Should(Succeed())
	forwarded, stop := r.forward(r.spokes[way], "kubectl", pod)
	defer stop()
	r.compare(way+", kubectl port-forward", way+", kubectl port-forward", "ms for a request", percentile(repeat(1, http.DefaultClient, forwarded+"/small"), 50))
	r.compare(way+", edge", way+", kubectl port-forward", "ms for a request", percentile(repeat(1, toEdge, byHost), 50))
}

// randomFile returns a local file of that many megabytes.
func (r *edgeRig) randomFile(megabytes int64) string {
	file, err := os.Create(filepath.Join(r.b.TempDir(), "data"))
	Expect(err).NotTo(HaveOccurred())
	_, err = io.CopyN(file, rand.Reader, megabytes*1e6)
	Expect(errors.Join(err, file.Sync(), file.Close())).To(Succeed())
	return file.Name()
}

func (r *edgeRig) recordFile(way, pod string, megabytes int64) {
	local := r.randomFile(megabytes)
	defer func() { Expect(os.RemoveAll(filepath.Dir(local))).To(Succeed()) }()
	record := func(by, direction string, took float64) {
		r.compare(way+", "+by, way+", kubectl cp", "MB a second "+direction, float64(megabytes)/took*1000)
	}
	record("kubectl cp", "in", timed(func() { r.on(r.spokes[way], "kubectl", "cp", "--container=main", local, pod+":/tmp/copied") }))
	record("SDK", "in", r.sdk.time("write", local, "/tmp/written"))
	record("kubectl cp", "out", timed(func() { r.on(r.spokes[way], "kubectl", "cp", "--container=main", pod+":/tmp/copied", local+".copied") }))
	record("SDK", "out", r.sdk.time("read", "/tmp/written", local+".read", fmt.Sprint(megabytes*1e6)))

	// curl shows how much of the SDK's time is spent in Node.js.
	curl := func(args ...string) float64 {
		return timed(func() {
			harness.Success(harness.Run(ctx, "curl", append(args, "--fail", "--silent", "--header", "E2b-Sandbox-Id: "+r.sdk.sandboxID, "--header", fmt.Sprint("E2b-Sandbox-Port: ", harness.AgentPort),
				"--header", "X-Access-Token: "+r.sdk.accessToken, r.edgeURL+"/files?path=/tmp/curled")...))
		})
	}
	record("curl", "in", curl("--request", http.MethodPost, "--header", "Content-Type: application/octet-stream", "--upload-file", local))
	record("curl", "out", curl("--output", local+".curled"))
}

// recordWrites counts the writes to the hub's API server. Those of a create are the ones that the refill alone does not explain.
func (r *edgeRig) recordWrites() {
	writesOf := func(work func()) float64 {
		before := settledWrites(r.hub)
		work()
		return settledWrites(r.hub) - before
	}
	r.settle()
	withRefill := writesOf(func() {
		r.sdk.time("create", "direct")
		Eventually(r.on).WithArguments(r.hub, "kubectl", "get", "sandboxclaims", "--output=name").Should(BeEmpty())
	})
	r.record("hub writes for 100 commands", writesOf(func() {
		for range 100 {
			r.sdk.time("command")
		}
	}))
	refill := writesOf(func() {
		r.on(r.hub, "kubectl", "scale", "sandboxset/direct", "--replicas=3")
		r.on(r.hub, "kubectl", "wait", "sandboxset/direct", "--for=jsonpath={.status.availableReplicas}=3", "--timeout=2m")
	}) - 1 // The scaling itself is one.
	r.record("hub writes for a create and its refill", withRefill)
	r.record("hub writes for a create alone", withRefill-refill)
}

// recordMemory records the agent at rest, and shows whether the memory of a transfer depends on its size. The sandbox is recordWrites'.
func (r *edgeRig) recordMemory() {
	resident := func(cluster *devfleet.Cluster, field, commandLine string) float64 {
		nodes := &corev1.NodeList{}
		Expect(cluster.Client.List(ctx, nodes)).To(Succeed())
		const script = `for pid in $(pgrep --full "$1"); do grep "$0" /proc/$pid/status; done | awk '$2 > most {most = $2} END {print most / 1024}'`
		mebibytes, err := strconv.ParseFloat(strings.TrimSpace(harness.Success(harness.Run(ctx, "docker", "exec", nodes.Items[0].Name, "sh", "-c", script, field, commandLine))), 64)
		Expect(mebibytes, err).To(BeNumerically(">", 0), commandLine)
		return mebibytes
	}
	const agent = "^/.seedbed-agent/agent"
	r.record("agent in a pool: MiB resident", resident(r.spokes["tunnel"], "VmRSS", agent))
	r.record("agent at rest after 100 commands: MiB resident", resident(r.spokes["direct"], "VmRSS", agent))
	r.record("agent at rest after 100 commands: MiB of its program's file", resident(r.spokes["direct"], "RssFile", agent))
	for _, megabytes := range []int64{100, 1000} {
		local := r.randomFile(megabytes)
		r.sdk.time("write", local, "/tmp/written")
		r.sdk.time("read", "/tmp/written", local, fmt.Sprint(megabytes*1e6))
		when := fmt.Sprintf(" after %d MB in and out: most MiB resident", megabytes)
		r.record("agent"+when, resident(r.spokes["direct"], "VmHWM", agent))
		r.record("seedlet"+when, resident(r.spokes["direct"], "VmHWM", "^/seedbed seedlet"))
		r.record("hub"+when, resident(r.hub, "VmHWM", "^/seedbed hub"))
		r.record("edge"+when, resident(r.hub, "VmHWM", "^/seedbed edge"))
	}
}
