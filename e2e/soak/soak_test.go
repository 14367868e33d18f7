// Package soak runs random churn and faults on a local fleet, while a watcher that
// reads the clusters directly checks the promises.
package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var (
	duration  = flag.Duration("duration", time.Minute, "how long churn and faults go on")
	workloads = flag.Int("workloads", 300, "how many Sandboxes to create in that time")
	calm      = flag.Int("calm", 30, "the most seconds between two faults of one cluster")
	seed      = flag.Uint64("seed", 1, "what the choices follow from")
	broken    = flag.Bool("broken", false, "run a hub that fails every workload over, and expect the watcher to catch it")

	ctx = context.Background()
)

const artifacts = "../../_artifacts/soak"

func TestSoak(t *testing.T) {
	RegisterFailHandler(Fail)
	suite, _ := GinkgoConfiguration()
	suite.Timeout = *duration + 20*time.Minute
	RunSpecs(t, "Soak", suite)
}

// build returns the program, with one condition of its source changed if it is to be broken.
func build() string {
	if !*broken {
		return harness.Build(ctx)
	}
	path, err := filepath.Abs("../../internal/relocation/failover.go")
	source, readErr := os.ReadFile(path)
	Expect(errors.Join(err, readErr)).To(Succeed())
	changed := strings.Replace(string(source), "terms.Moves()", "true", 1)
	Expect(changed).NotTo(BeEquivalentTo(source))
	return harness.Build(ctx, "-overlay", harness.WriteFile("overlay.json", fmt.Sprintf(`{"Replace":{%q:%q}}`, path, harness.WriteFile("failover.go", changed))))
}

var _ = It("keeps the promises through churn and faults, and then comes to rest", func() {
	fleet := harness.StartFleet(ctx, artifacts, devfleet.Options{Binary: build()})
	DeferCleanup(func() { harness.DumpOnFailure(ctx, fleet, artifacts) })
	foreign := prepare(fleet)
	w := watch(fleet)

	storm, cancel := context.WithTimeout(ctx, *duration)
	defer cancel()
	var running sync.WaitGroup
	faults := make([][]string, len(fleet.Clusters()))
	for i, cluster := range fleet.Clusters() {
		running.Go(func() {
			defer GinkgoRecover()
			faults[i] = disturb(storm, fleet, cluster, rand.New(rand.NewPCG(*seed, uint64(i+1))))
		})
	}
	created := churn(fleet.Hub(), rand.New(rand.NewPCG(*seed, 0)))
	running.Wait()
	if *broken {
		Expect(w.violations()).To(ContainElement(ContainSubstring("P2: never-")))
		AddReportEntry("The watcher caught", w.violations()[0])
		return
	}

	ended := time.Now()
	Eventually(w.unsettled).WithTimeout(5 * time.Minute).WithPolling(time.Second).Should(BeEmpty())
	settled := time.Since(ended).Round(time.Second)
	Eventually(func() bool { // P8
		before := w.versions()
		<-time.After(5 * time.Second)
		return maps.Equal(before, w.versions())
	}).WithTimeout(time.Minute).Should(BeTrue(), "a settled fleet must stop writing")

	Expect(fleet.Hub().Client.DeleteAllOf(ctx, &agents.Sandbox{}, client.InNamespace(namespace))).To(Succeed())
	Eventually(w.versions).WithTimeout(3*time.Minute).WithPolling(time.Second).Should(Equal(foreign), "P4, P7: only what is foreign may be left, and as it was")
	Expect(w.violations()).To(BeEmpty())

	kinds := map[string]int{}
	for _, fault := range slices.Concat(faults...) {
		kinds[fault]++
	}
	AddReportEntry("Figures", fmt.Sprintf("%d Sandboxes, %d faults %v, %s; settled %s after the last fault", created, len(slices.Concat(faults...)), kinds, w.figures(), settled))
})
