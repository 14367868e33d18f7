package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

const (
	releasedImage = "seedbed:released"
	// measureFor is how long each rate is measured in each round.
	measureFor = 3 * time.Second
	linkPort   = "30443"
)

// portsRig is a kind fleet with a Sandbox on each of two Seeds. The Seeds and the Sandboxes are named direct and tunnel.
type portsRig struct {
	*table
	b      *testing.B
	hub    *devfleet.Cluster
	spokes map[string]*devfleet.Cluster
	// api calls the hub's API server as its admin.
	api *http.Client
}

var connections = []string{"direct", "tunnel"}

// BenchmarkPorts measures requests and streams to a server in a Sandbox, on kind. The fleet first runs the last release, and is then upgraded.
func BenchmarkPorts(b *testing.B) {
	r := newPortsRig(b)
	for range *rounds {
		r.recordRequests("release", "direct")
	}

	r.on(r.hub, "seedbed", "install", "--image", "seedbed")
	for _, way := range connections {
		r.on(r.hub, "seedbed", "join", way, "--image", "seedbed", "--spoke-kubeconfig", r.spokes[way].Kubeconfig, fmt.Sprint("--tunnel=", way == "tunnel"))
	}
	r.measure("ThroughAPIServer", "")

	r.useOwnAddress()
	r.measure("ThroughOwnAddress", ", own address")
}

// prepareKind builds the image, and returns the path of the program to run in a Sandbox.
func prepareKind(b *testing.B) (server string) {
	RegisterTestingT(b)
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	server = filepath.Join(b.TempDir(), "server")
	harness.Success(harness.Run(ctx, "go", "build", "-o", server, "./server"))
	harness.Success(harness.Run(ctx, "make", "-C", "../..", "image"))
	return server
}

func startKind(b *testing.B, options devfleet.Options) (*devfleet.Fleet, *portsRig) {
	Expect(errors.Join(devfleet.Clean(artifacts), os.RemoveAll(artifacts))).To(Succeed())
	options.Dir, options.Backend, options.Spokes = artifacts, devfleet.Kind, 2
	fleet, err := devfleet.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	r := &portsRig{table: &table{}, b: b, hub: fleet.Hub(), spokes: map[string]*devfleet.Cluster{"direct": fleet.Spokes()[0], "tunnel": fleet.Spokes()[1]}}
	b.Cleanup(func() {
		r.print(os.Stdout)
		Expect(fleet.Stop()).To(Succeed())
	})
	r.api, err = rest.HTTPClientFor(r.hub.Config)
	Expect(err).NotTo(HaveOccurred())
	return fleet, r
}

func (r *portsRig) useOwnAddress() {
	hubServer, err := url.Parse(r.hub.InternalServer)
	Expect(err).NotTo(HaveOccurred())
	r.on(r.hub, "seedbed", "install", "--set", "link.address=https://"+hubServer.Hostname()+":"+linkPort+",link.service.type=NodePort,link.service.nodePort="+linkPort)
}

func (r *portsRig) awaitRoute(seed, route string) {
	Eventually(r.on).WithArguments(r.hub, "kubectl", "get", "seed/"+seed, "--output=jsonpath={.status.conditions.Linked.reason}").Should(Equal(route))
}

func newPortsRig(b *testing.B) *portsRig {
	server := prepareKind(b)
	released := filepath.Join(harness.MakeReleased(ctx, "build", "image", "IMAGE="+releasedImage), "bin", "seedbed")
	_, r := startKind(b, devfleet.Options{Bare: true, LoadImages: []string{releasedImage}})
	r.on(r.hub, released, "install", "--image", releasedImage)
	for _, way := range connections {
		harness.JoinWithRelease(ctx, released, r.hub, r.spokes[way], way, "--image", releasedImage, "--adopt-namespace", "default")
		r.on(r.hub, released, "run", way, "--image", "busybox:1.37", "--seed-selector", seedbed.SeedLabel+"="+way, "--",
			"sh", "-c", "until [ -e /tmp/copied ]; do sleep 1; done; exec /tmp/server")
		r.on(r.spokes[way], "kubectl", "cp", server, way+":/tmp/server")
		r.on(r.spokes[way], "kubectl", "exec", way, "--", "touch", "/tmp/copied")
	}
	Eventually(fetch).WithArguments(r.api, r.proxyURL("direct")+"/small").Should(Succeed())
	return r
}

func (r *portsRig) on(cluster *devfleet.Cluster, program string, args ...string) string {
	return harness.Success(harness.Run(ctx, program, append([]string{"--kubeconfig=" + cluster.Kubeconfig}, args...)...))
}

func (r *portsRig) proxyURL(sandbox string) string {
	return fmt.Sprintf("%s/apis/%s/namespaces/default/sandboxes/%s/proxy/8080", r.hub.Config.Host, seedbed.AccessGroupVersion, sandbox)
}

// measure records all figures, once both Seeds' links take the given route.
func (r *portsRig) measure(route, suffix string) {
	for _, way := range connections {
		r.awaitRoute(way, route)
		Eventually(fetch).WithArguments(r.api, r.proxyURL(way)+"/small").MustPassRepeatedly(10).Should(Succeed())
	}
	for range *rounds {
		url, stop := r.forward(r.spokes["direct"], "kubectl", "direct")
		r.recordStreams("kubectl"+suffix, "kubectl"+suffix, url)
		stop()
		for _, way := range connections {
			r.recordRequests(way+suffix, way)
			url, stop := r.forward(r.hub, "seedbed", way)
			r.recordStreams(way+suffix, "kubectl"+suffix, url)
			r.recordBesideStreams(way+suffix, way, url)
			stop()
		}
	}
}

// forward starts a port-forward by seedbed or kubectl, and returns its local URL.
func (r *portsRig) forward(cluster *devfleet.Cluster, program, name string) (url string, stop func()) {
	life, cancel := context.WithCancel(r.b.Context())
	command := exec.CommandContext(life, program, "--kubeconfig="+cluster.Kubeconfig, "port-forward", name, ":8080")
	out, err := command.StdoutPipe()
	Expect(errors.Join(err, command.Start())).To(Succeed())
	line, err := bufio.NewReader(out).ReadString('\n')
	Expect(err).NotTo(HaveOccurred())
	go func() { _, _ = io.Copy(io.Discard, out) }()
	return "http://" + regexp.MustCompile(`127\S+`).FindString(line), func() { cancel(); _ = command.Wait() }
}

func fetch(web *http.Client, url string) error {
	body, err := open(web, url)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, body)
	return errors.Join(err, body.Close())
}

func open(web *http.Client, url string) (io.ReadCloser, error) {
	response, err := web.Get(url) //nolint:noctx // The benchmark has no timeout.
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(response.Body)
		return nil, errors.Join(fmt.Errorf("%s: %s", response.Status, message), response.Body.Close())
	}
	return response.Body, nil
}

// repeat sends requests from some callers at once for measureFor, and returns the time of each in milliseconds.
func repeat(callers int, web *http.Client, url string) (times []float64) {
	var mu sync.Mutex
	end := time.Now().Add(measureFor)
	each(callers, func(int) (err error) {
		for err == nil && time.Now().Before(end) {
			took := timed(func() { err = fetch(web, url) })
			mu.Lock()
			times = append(times, took)
			mu.Unlock()
		}
		return err
	})
	return times
}

func (r *portsRig) recordRequests(row, sandbox string) {
	for _, load := range []struct {
		figure, path string
		callers      int
	}{{"requests a second, alone", "/small", 1}, {"requests a second, 20 at once", "/small", 20}, {"requests a second, no keep-alive", "/closing", 1}} {
		r.compare(row, "release", load.figure, float64(len(repeat(load.callers, r.api, r.proxyURL(sandbox)+load.path)))/measureFor.Seconds())
	}
}

// endless is a reader of zeros that counts them, and ends at a deadline.
type endless struct {
	until time.Time
	bytes int64
}

func (e *endless) Read(p []byte) (int, error) {
	if time.Now().After(e.until) {
		return 0, io.EOF
	}
	e.bytes += int64(len(p))
	return len(p), nil
}

func (r *portsRig) recordStreams(row, base, url string) {
	r.compare(row, base, "forwarded requests a second", float64(len(repeat(1, http.DefaultClient, url+"/small")))/measureFor.Seconds())

	source := &endless{until: time.Now().Add(measureFor)}
	took := timed(func() {
		response, err := http.Post(url+"/sink", "", source) //nolint:noctx // The benchmark has no timeout.
		Expect(err).NotTo(HaveOccurred())
		Expect(response.Body.Close()).To(Succeed())
	})
	r.compare(row, base, "MiB a second into the Pod", float64(source.bytes)/mebibyte/took*1000)

	// This comes last, because kubectl's port-forward may not survive a connection that is closed early.
	body, err := open(http.DefaultClient, url+"/endless")
	Expect(err).NotTo(HaveOccurred())
	time.AfterFunc(measureFor, func() { _ = body.Close() })
	r.compare(row, base, "MiB a second out of the Pod", float64(drain(body))/mebibyte/measureFor.Seconds())
}

// drain reads until the body fails, and returns the number of bytes.
func drain(body io.Reader) (total int64) {
	for buffer := make([]byte, 256<<10); ; {
		n, err := body.Read(buffer)
		if total += int64(n); err != nil {
			return total
		}
	}
}

// recordBesideStreams records the p99 of small requests through the hub, alone and beside a stream on the same link. The last case shows
// how much of the delay is only the lack of CPU: its stream, which kubectl carries to the other spoke, shares nothing else with the requests.
func (r *portsRig) recordBesideStreams(row, sandbox, url string) {
	record := func(beside string) {
		r.compare(row+", "+beside, row+", idle", "p99 ms", percentile(repeat(1, r.api, r.proxyURL(sandbox)+"/small"), 99))
	}
	recordBeside := func(beside, url string, read bool) {
		body, err := open(http.DefaultClient, url+"/endless")
		Expect(err).NotTo(HaveOccurred())
		defer func() { _ = body.Close() }()
		if read {
			go drain(body)
		}
		<-time.After(500 * time.Millisecond) // A stream that nobody reads has filled every buffer by then.
		record(beside)
	}
	record("idle")
	recordBeside("stalled stream", url, false)
	recordBeside("saturating stream", url, true)
	other := map[string]string{"direct": "tunnel", "tunnel": "direct"}[sandbox]
	unrelated, stop := r.forward(r.spokes[other], "kubectl", other)
	defer stop()
	recordBeside("unrelated stream", unrelated, true)
}
