// Package e2e tests the built program through the Kubernetes API. SEEDBED_BACKEND chooses the backend.
// On the local backend each Ginkgo process has a fleet of its own. On kind they share one.
//
// Labels say where a spec can run:
//   - "local" needs the local backend's audit log, its third spoke or a server on loopback.
//   - "kind" needs real containers.
//   - "containers" runs on both backends, and states a promise that only real containers can prove.
//   - "gvisor" needs the runtime handler that SEEDBED_KIND_GVISOR names. Only the nodes of kind/offline.sh have one.
//   - "recent" needs Kubernetes 1.34 on every spoke. "mixed" needs the fleet of "make versions".
//   - "tools" needs chromium, promtool, Node.js or Debian's Python, so only "make e2e" runs it.
package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var (
	backend = cmp.Or(devfleet.Backend(os.Getenv("SEEDBED_BACKEND")), devfleet.Local)

	// artifacts is the directory of this process's fleet.
	artifacts string
	binary    string
	fleet     *devfleet.Fleet
	hub       *devfleet.Cluster
	// Specs run workloads on near, and break far.
	near, far *devfleet.Cluster

	// ctx serves calls and cleanups alike. The suite's own timeout bounds it.
	ctx = context.Background()
)

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)

	// Under nohup, the commands that specs start would inherit the ignored signal. A signal that is handled is not inherited.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}

	suite, _ := GinkgoConfiguration()
	forBackend := map[devfleet.Backend]string{devfleet.Local: "!kind", devfleet.Kind: "!local"}[backend]
	suite.LabelFilter = "(" + cmp.Or(suite.LabelFilter, forBackend) + ") && " + forBackend
	versions := os.Getenv("SEEDBED_KUBERNETES")
	for label, canRun := range map[string]bool{"gvisor": gVisorHandler != "", "recent": versions == "", "mixed": versions == mixedVersions} {
		if !canRun {
			suite.LabelFilter += " && !" + label
		}
	}
	suite.RandomizeAllSpecs = true // Without this, a priority applies to a whole top-level container.
	RunSpecs(t, "Seedbed on the backend "+string(backend), suite)
}

// On kind, the first process starts the fleet, and the others attach to it.
var _ = SynchronizedBeforeSuite(func() []byte {
	program := harness.Program(ctx)
	if backend == devfleet.Kind {
		use(harness.StartFleet(ctx, kindArtifacts, devfleet.Options{Backend: backend, Spokes: 2, Edge: true, Nodes: map[string]int{"spoke-2": 2}}))
	}
	return []byte(program)
}, func(program []byte) {
	binary, artifacts = string(program), kindArtifacts
	switch {
	case backend != devfleet.Kind:
		artifacts = fmt.Sprint("../_artifacts/local-", GinkgoParallelProcess())
		use(harness.StartFleet(ctx, artifacts, devfleet.Options{Backend: backend, Binary: binary, Audit: true, Edge: true, Tunnel: os.Getenv("SEEDBED_TUNNEL") != ""}))
		shortenCredential(fleet.Spokes()[1])
	case fleet == nil:
		log.SetLogger(logr.Discard())
		attached, err := devfleet.Attach(artifacts)
		Expect(err).NotTo(HaveOccurred())
		use(attached)
	}
})

const kindArtifacts = "../_artifacts/kind"

func use(f *devfleet.Fleet) {
	spokes := f.Spokes()
	fleet, hub, near, far = f, f.Hub(), spokes[0], spokes[len(spokes)-1]
}

// Specs start in this order. Ordinary specs come first, so they never meet a fleet that is still
// recovering. The slowest disruptive specs come next, so that no process is left with one at the end.
const (
	prioritySlow       = SpecPriority(-1)
	priorityDisruptive = SpecPriority(-2)
	priorityLast       = SpecPriority(-3)
)

// disruptive marks a spec that breaks or reconfigures its fleet, or counts what all of the fleet does.
// Such a spec needs the fleet to itself. On kind that means that it runs after the others, in the first process.
var disruptive = func() []any {
	decorators := []any{Label("disruptive"), priorityDisruptive}
	if backend == devfleet.Kind {
		return append(decorators, Serial)
	}
	return decorators
}()

// heavy marks a spec that starts many Pods. Beside other specs, it would leave kind's control planes too little CPU time to keep their leaders.
var heavy = func() []any {
	if backend == devfleet.Kind {
		return []any{Label("heavy"), Serial}
	}
	return []any{Label("heavy"), SpecPriority(1)}
}()

func isDisruptive() bool { return slices.Contains(CurrentSpecReport().Labels(), "disruptive") }

// requireDisruptive guards a helper whose effect other specs on the same fleet would notice.
func requireDisruptive() {
	GinkgoHelper()
	Expect(isDisruptive()).To(BeTrue(), "this spec must be marked as disruptive")
}

// Each spec starts with a healthy, empty fleet and a namespace of its own.
var _ = BeforeEach(func() {
	for _, spoke := range fleet.Spokes() {
		forgetTakeover(awaitHealthy(spoke))
	}
	namespace = newNamespace()
	if isDisruptive() {
		awaitPlacementOnEverySpoke()
		Eventually(tombstones).Should(BeEmpty()) // An earlier spec's Tombstones would be counted, or backed up.
		DeferCleanup(expectNoOrphans)
	}
	DeferCleanup(deleteSandboxes)
})

// awaitPlacementOnEverySpoke waits until the running hub would place a workload on any of the spokes. A Seed's status still says
// Healthy while a restarted hub is connecting to it, and a workload that only prefers that Seed then goes to another. The hub refuses
// a workload only once it has connected to each Seed that might fit, so the refusal of an oversized Sandbox is the signal.
func awaitPlacementOnEverySpoke() {
	GinkgoHelper()
	oversized := newSandbox("oversized", withResources(`requests: {cpu: 100000}`))
	oversized.Namespace = metav1.NamespaceDefault // Some specs count the Events and the writes in their own namespace.
	Expect(hub.Client.Create(ctx, oversized)).To(Succeed())
	defer remove(hub, oversized)
	await(oversized, beUnplaced(fmt.Sprint(len(fleet.Spokes()), " have insufficient total cpu")))
}

// forgetTakeover undoes what an earlier spec has left by joining a spoke that once had another hub. For ten minutes after such a
// takeover, the hub would place no workload while any Seed is unreachable.
func forgetTakeover(seed *seedbed.Seed) {
	if !seed.Status.InheritedTime.IsZero() {
		Expect(hub.Client.Status().Patch(ctx, seed, mergePatch(`{"status":{"inheritedTime":null}}`))).To(Succeed())
	}
}

// expectNoOrphans deletes any that it finds, so that the spec that fails is the one that left them.
func expectNoOrphans() {
	// The command fails if a Seed has not recovered yet, which does not matter here.
	if listed, _ := cli("orphans"); strings.Contains(listed, "NAMESPACE") {
		_, _ = cli("orphans", "--all", "--delete")
		Fail("Copies were left with no workload:\n" + listed)
	}
}

var _ = JustAfterEach(func() { harness.DumpOnFailure(ctx, fleet, artifacts) })

// Ginkgo's summary only names the specs that failed, and their messages are far up in a long log. So this repeats them.
var _ = ReportAfterSuite("Why specs failed", func(report Report) {
	for _, spec := range report.SpecReports.WithState(types.SpecStateFailureStates) {
		fmt.Printf("%s (seed %d)\n%.1500s\n", spec.Failure.Location, report.SuiteConfig.RandomSeed, spec.Failure.Message)
	}
})

// cli runs the program as the hub's admin.
func cli(args ...string) (string, error) {
	return harness.Run(ctx, binary, append(args, "--kubeconfig", hub.Kubeconfig)...)
}
