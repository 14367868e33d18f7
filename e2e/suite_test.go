// Package e2e tests the built program, through the Kubernetes API, on one fleet that all specs share.
package e2e

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// artifacts is where the fleet keeps its kubeconfigs and logs. The logs outlast the run.
const artifacts = "../_artifacts/local"

var (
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
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	log.SetLogger(logr.Discard())
	RunSpecs(t, "Seedbed")
}

var _ = BeforeSuite(func() {
	binary = harness.Build(ctx)
	Expect(os.RemoveAll(artifacts)).To(Succeed())

	var err error
	fleet, err = devfleet.Start(ctx, devfleet.Options{Dir: artifacts, Binary: binary, Progress: GinkgoWriter, Audit: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	spokes := fleet.Spokes()
	hub, near, far = fleet.Hub(), spokes[0], spokes[len(spokes)-1]
})

// Each spec starts with a healthy, empty fleet and a namespace of its own.
var _ = BeforeEach(func() {
	for _, spoke := range fleet.Spokes() {
		awaitHealthy(spoke)
	}
	namespace = newNamespace()
	DeferCleanup(deleteSandboxes)
})
