// Package bench measures the hub on a local fleet, beside a minimal baseline. Each benchmark runs once, regardless of -benchtime,
// and prints a table. No benchmark fails for being slow.
package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

const (
	artifacts = "../../_artifacts/bench"
	// The hub serves the Sandboxes of one namespace, and the baseline those of another.
	hubNamespace, baselineNamespace = "bench", "baseline"
	// baselineVariable is the environment variable that makes this program run as the baseline.
	baselineVariable = "SEEDBED_BENCH_BASELINE"
	// inFlight is how many calls the driver, the baseline and each stand-in make at once.
	inFlight    = 32
	waitTimeout = 20 * time.Minute
)

var (
	rounds  = flag.Int("rounds", 3, "how often each measurement is repeated")
	profile = flag.String("pprof", "0", "the address of the hub's /debug/pprof")

	ctx = context.Background()
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	if os.Getenv(baselineVariable) != "" {
		fmt.Fprintln(os.Stderr, runBaseline())
		os.Exit(1)
	}
	m.Run()
}

// rig is a fleet, with a driver for the hub's namespace and a table for the results.
type rig struct {
	*devfleet.Fleet
	*driver
	*table
	hub *devfleet.Cluster
}

// newRigWithPods returns a rig whose seedlets create Pods on simulated nodes.
func newRigWithPods(b *testing.B, spokes int) *rig {
	RegisterTestingT(b)
	SetDefaultEventuallyTimeout(waitTimeout)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	Expect(devfleet.Clean(artifacts)).To(Succeed())
	Expect(os.RemoveAll(artifacts)).To(Succeed())
	fleet, err := devfleet.Start(ctx, devfleet.Options{Dir: artifacts, Spokes: spokes, DaemonBinary: os.Getenv("SEEDBED_DAEMON_BINARY")})
	Expect(err).NotTo(HaveOccurred())
	r := &rig{Fleet: fleet, hub: fleet.Hub(), table: &table{}}
	b.Cleanup(func() {
		r.print(os.Stdout)
		Expect(fleet.Stop()).To(Succeed())
	})
	Expect(r.hub.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: hubNamespace}})).To(Succeed())
	r.driver = newDriver(b.Context(), r.hub.Client, hubNamespace)
	return r
}

// newRig returns a rig whose spokes have unlimited capacity, and a stand-in for a Sandbox controller.
func newRig(b *testing.B, spokes int) *rig {
	r := newRigWithPods(b, spokes)
	for _, spoke := range r.Spokes() {
		Expect(spoke.Restart(ctx, "--sandbox-runtime=external")).To(Succeed())
		Expect(r.hub.Client.Patch(ctx, seedOf(spoke), mergePatch(`{"spec":{"datacenters":{"default":{"capacity":{"cpu":"1M","memory":"1Pi","pods":"1M"}}}}}`))).To(Succeed())
		Expect(standIn(b.Context(), spoke.Client)).To(Succeed())
	}
	r.restartHub()
	return r
}

// restartHub restarts the hub, and returns once the new process has placed a Sandbox on every Seed.
func (r *rig) restartHub() {
	Expect(r.hub.Restart(ctx, "--pprof-bind-address="+*profile)).To(Succeed())
	for _, spoke := range r.Spokes() {
		r.awaitHealthy(spoke)
		r.remove(r.burst(4, selecting(seedbed.SeedLabel+"="+spoke.Name)))
	}
}

func (r *rig) awaitHealthy(spoke *devfleet.Cluster) {
	Eventually(func() (*seedbed.Seed, error) {
		seed := seedOf(spoke)
		return seed, r.hub.Client.Get(ctx, client.ObjectKeyFromObject(seed), seed)
	}).Should(HaveField("Status", And(HaveField("Phase", seedbed.SeedPhaseHealthy), HaveField("Capabilities.SandboxRuntime", seedbed.SandboxRuntimeExternal))))
}

func seedOf(spoke *devfleet.Cluster) *seedbed.Seed {
	return &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: spoke.Name}}
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}
