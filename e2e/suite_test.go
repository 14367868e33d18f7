// Package e2e tests the built program, through the Kubernetes API, on one fleet that
// all specs share. SEEDBED_BACKEND chooses the backend. Specs labelled "local" need its
// audit log or a server on loopback, and those labelled "kind" need real containers.
// Those labelled "tools" need chromium, promtool or Debian's Python, so only "make e2e" runs them.
package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var (
	backend   = cmp.Or(devfleet.Backend(os.Getenv("SEEDBED_BACKEND")), devfleet.Local)
	artifacts = "../_artifacts/" + string(backend)

	binary string
	fleet  *devfleet.Fleet
	hub    *devfleet.Cluster
	// Specs run workloads on near, and break far.
	near, far *devfleet.Cluster

	// ctx serves calls and cleanups alike. The suite's own timeout bounds it.
	ctx = context.Background()
)

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)

	suite, _ := GinkgoConfiguration()
	forBackend := map[devfleet.Backend]string{devfleet.Local: "!kind", devfleet.Kind: "!local"}[backend]
	suite.LabelFilter = "(" + cmp.Or(suite.LabelFilter, forBackend) + ") && " + forBackend
	RunSpecs(t, "Seedbed on the backend "+string(backend), suite)
}

// The first process has charge of the fleet, and so runs the Serial specs, which alone may break it.
var _ = SynchronizedBeforeSuite(func() []byte {
	binary = harness.Build(ctx)
	options := devfleet.Options{Binary: binary, Audit: true}
	if backend != devfleet.Local {
		options = devfleet.Options{Backend: backend, Spokes: 2}
	}
	use(harness.StartFleet(ctx, artifacts, options))
	if backend == devfleet.Local {
		shortenCredential(fleet.Spokes()[1])
	}
	return []byte(binary)
}, func(built []byte) {
	if fleet == nil {
		log.SetLogger(logr.Discard())
		attached, err := devfleet.Attach(artifacts)
		Expect(err).NotTo(HaveOccurred())
		use(attached)
		binary = string(built)
	}
})

func use(f *devfleet.Fleet) {
	spokes := f.Spokes()
	fleet, hub, near, far = f, f.Hub(), spokes[0], spokes[len(spokes)-1]
}

// alone guards what other specs would notice.
func alone() {
	GinkgoHelper()
	Expect(CurrentSpecReport().IsSerial).To(BeTrue(), "this spec must be Serial")
}

// Each spec starts with a healthy, empty fleet and a namespace of its own.
var _ = BeforeEach(func() {
	for _, spoke := range fleet.Spokes() {
		awaitHealthy(spoke)
	}
	namespace = newNamespace()
	if CurrentSpecReport().IsSerial {
		Eventually(tombstones).Should(BeEmpty()) // an earlier spec's would be counted, or backed up
		DeferCleanup(expectNoOrphans)
	}
	DeferCleanup(deleteSandboxes)
})

// expectNoOrphans deletes any that it finds, so that the spec that fails is the one that left them.
func expectNoOrphans() {
	if listed, _ := cli("orphans"); strings.Contains(listed, "NAMESPACE") { // the error is that of a Seed that has yet to heal
		_, _ = cli("orphans", "--all", "--delete")
		Fail("Copies were left with no workload:\n" + listed)
	}
}

var _ = JustAfterEach(func() { harness.DumpOnFailure(ctx, fleet, artifacts) })

// The summary names the specs that failed, and their messages are far up in a long log.
var _ = ReportAfterSuite("Why specs failed", func(report Report) {
	for _, spec := range report.SpecReports.WithState(types.SpecStateFailureStates) {
		fmt.Printf("%s (seed %d)\n%.1500s\n", spec.Failure.Location, report.SuiteConfig.RandomSeed, spec.Failure.Message)
	}
})

// cli runs the program as the hub's admin.
func cli(args ...string) (string, error) {
	return harness.Run(ctx, binary, append(args, "--kubeconfig", hub.Kubeconfig)...)
}
