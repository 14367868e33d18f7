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
	"regexp"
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
	duration  = flag.Duration("duration", time.Minute, "how long churn and faults go on, at the least: every planned fault takes place")
	workloads = flag.Int("workloads", 300, "how many Sandboxes to create in each such time")
	calm      = flag.Int("calm", 30, "the most seconds between two faults of one cluster")
	seed      = flag.Uint64("seed", 1, "what the choices follow from")
	broken    = flag.Bool("broken", false, "run a hub that fails every workload over, and expect the watcher to catch it")

	ctx = context.Background()
)

const artifacts = "../../_artifacts/soak"

func TestSoak(t *testing.T) {
	RegisterFailHandler(Fail)
	suite, _ := GinkgoConfiguration()
	suite.Timeout = *duration + 20*time.Minute + time.Duration(*restores)*time.Minute
	RunSpecs(t, "Soak", suite)
}

// startFleet runs the hub and the seedlets with the race detector, and with client-go's detector of changes to cached objects.
func startFleet(dir string, spokes int) (*devfleet.Fleet, string) {
	GinkgoT().Setenv("KUBE_CACHE_MUTATION_DETECTOR", "true")
	binary := harness.Program(ctx)
	fleet := harness.StartFleet(ctx, dir, devfleet.Options{Binary: binary, DaemonBinary: daemonBinary, Spokes: spokes, OCM: true})
	DeferCleanup(expectNoDetectorReports, dir)
	return fleet, binary
}

// daemonBinary is the build with the race detector. With -broken, one condition of its source is changed.
var daemonBinary string

var _ = BeforeSuite(func() {
	flags := []string{"-race", "-tags=image"}
	if *broken {
		path, err := filepath.Abs("../../hub/failover/failover.go")
		source, readErr := os.ReadFile(path)
		Expect(errors.Join(err, readErr)).To(Succeed())
		changed := strings.Replace(string(source), "policy.Moves()", "true", 1)
		Expect(changed).NotTo(BeEquivalentTo(source))
		flags = append(flags, "-overlay", harness.WriteFile("overlay.json", fmt.Sprintf(`{"Replace":{%q:%q}}`, path, harness.WriteFile("failover.go", changed))))
	}
	daemonBinary = harness.Build(ctx, flags...)
})

// expectNoDetectorReports reads the logs, because a process continues after a data race, and is restarted after a panic.
func expectNoDetectorReports(dir string) {
	logs, err := filepath.Glob(filepath.Join(dir, "logs", "*-seedbed.log"))
	Expect(logs, err).NotTo(BeEmpty())
	for _, path := range logs {
		log, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(detectorReport.Find(log))).To(BeEmpty(), path)
	}
}

var detectorReport = regexp.MustCompile(`(WARNING: DATA RACE|CACHE .* ALTERED!)(.*\n){0,60}`)

var _ = It("keeps the promises through churn and faults, and then comes to rest", func() {
	fleet, binary := startFleet(artifacts, 3)
	DeferCleanup(func() { harness.DumpOnFailure(ctx, fleet, artifacts) })
	w := newWorld(fleet, binary)
	w.mixConnections()
	DeferCleanup(func() { w.stopAgent() })
	foreign := prepare(w)
	watcher := watch(w)

	created, planned, faults := runFaults(w)
	if *broken {
		Expect(watcher.violations()).To(ContainElement(ContainSubstring("Once: never-")))
		AddReportEntry("The watcher caught", watcher.violations()[0])
		return
	}

	ended := time.Now()
	Eventually(func() ([]string, error) {
		err := cleanUpAfterRestore(w)
		names, unread := watcher.unsettled()
		return names, errors.Join(err, unread)
	}).WithTimeout(5*time.Minute).WithPolling(time.Second).Should(BeEmpty(), func() string { return fmt.Sprint(watcher.violations()) })
	settled := time.Since(ended).Round(time.Second)
	w.expectSleepersToWake()
	Eventually(func() bool { // A fleet at rest writes nothing.
		before := watcher.versions()
		<-time.After(5 * time.Second)
		return maps.Equal(before, watcher.versions())
	}).WithTimeout(time.Minute).Should(BeTrue(), "a settled fleet must stop writing")

	watcher.stop()
	w.remove(thePool())
	w.remove(theApp())
	harness.Success(w.cli("orphans", "--all", "--delete")) // These are PVCs whose workloads a restored hub has forgotten.
	Eventually(func() (map[string]string, error) {         // Wait until the pool has stopped creating members.
		err := w.hub().Client.DeleteAllOf(ctx, &agents.Sandbox{}, client.InNamespace(namespace))
		return watcher.versions(), err
	}).WithTimeout(3*time.Minute).WithPolling(time.Second).Should(Equal(foreign), "Only the objects that Seedbed did not create may be left, and they must be unchanged")
	Expect(watcher.violations()).To(BeEmpty())
	for _, name := range planned {
		Expect(faults).To(HaveKey(name), "a planned kind of fault never took place")
	}
	Expect(watcher.missed()).To(BeEmpty(), "a kind of fault never had the effect that it is there for")
	AddReportEntry("Figures", fmt.Sprintf("%d Sandboxes, faults %v, %s; settled %s after the last fault", created, faults, watcher.figures(), settled))
})

// runFaults runs churn and faults until the time is up and every planned fault has been tried. It counts the faults by kind.
func runFaults(w *world) (created int, planned []string, faults map[string]int) {
	faultPhase, end := context.WithCancel(ctx)
	defer end()
	var plans, running sync.WaitGroup
	all := schedules(w)
	injected := make([][]string, len(all))
	plans.Add(len(all))
	for i, s := range all {
		for _, fault := range s.faults {
			planned = append(planned, fault.name)
		}
		running.Go(func() {
			defer GinkgoRecover()
			injected[i] = s.run(faultPhase, plans.Done)
		})
	}
	running.Go(func() {
		<-time.After(*duration)
		plans.Wait()
		end()
	})
	created = churn(faultPhase, w, rand.New(rand.NewPCG(*seed, 0)))
	running.Wait()
	faults = map[string]int{}
	for _, name := range slices.Concat(injected...) {
		faults[name]++
	}
	return created, planned, faults
}
