package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/devfleet"
)

// StartFleet starts a fleet that lasts for the suite. Its logs stay in dir.
func StartFleet(ctx context.Context, dir string, options devfleet.Options) *devfleet.Fleet {
	GinkgoHelper()
	log.SetLogger(logr.Discard())
	Expect(devfleet.Clean(dir)).To(Succeed())
	Expect(os.RemoveAll(dir)).To(Succeed())

	options.Dir, options.Progress = dir, GinkgoWriter
	// Several fleets share the machine. With one thread and rarer garbage collection, a control plane
	// uses half the CPU time when idle. The hub and the seedlets keep their real concurrency.
	options.ControlPlaneEnv = []string{"GOMAXPROCS=1", "GOGC=200", "KUBE_CACHE_MUTATION_DETECTOR=false"}
	fleet, err := devfleet.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	return fleet
}

// DumpOnFailure saves the fleet's logs and objects if the spec has failed. Call it before cleaning up.
func DumpOnFailure(ctx context.Context, fleet *devfleet.Fleet, dir string) {
	if report := CurrentSpecReport(); report.Failed() {
		dir = filepath.Join(dir, fmt.Sprintf("failure-%s-%d", time.Now().Format("150405"), GinkgoParallelProcess()))
		AddReportEntry("Logs and objects", dir)
		Expect(fleet.Dump(ctx, dir)).To(Succeed())
	}
}

// Failure returns the output of a program that must have failed.
func Failure(output string, err error) string {
	GinkgoHelper()
	Expect(err).To(HaveOccurred(), output)
	return output
}

// Success returns the output of a program that must have succeeded.
func Success(output string, err error) string {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred(), output)
	return output
}

// LastLine returns the end of a program's output, where "seedbed token create" puts the token.
func LastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}
