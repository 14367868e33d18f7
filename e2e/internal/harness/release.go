package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/devfleet"
)

// Released is the commit of the last release.
const Released = "7bcbbef"

// MakeReleased runs make in a copy of the last release, which it takes from this checkout's history.
// It returns the directory of that copy.
func MakeReleased(ctx context.Context, args ...string) string {
	GinkgoHelper()
	// The path is always the same, so that Go's build cache serves later runs.
	cache, err := os.UserCacheDir()
	Expect(err).NotTo(HaveOccurred())
	source, archive := filepath.Join(cache, "seedbed", "source-"+Released), filepath.Join(cache, "seedbed", fmt.Sprintf("source-%d.tar", os.Getpid()))
	defer func() { _ = os.Remove(archive) }()
	Expect(os.MkdirAll(source, 0o750)).To(Succeed())
	output, err := Run(ctx, "git", "-C", "../..", "archive", "--output", archive, Released)
	Expect(err).NotTo(HaveOccurred(), `this needs the checkout's history, which "git fetch --unshallow" fetches: %s`, output)
	Success(Run(ctx, "tar", "-xf", archive, "-C", source))

	command := exec.CommandContext(ctx, "make", append([]string{"-C", source}, args...)...)
	// The cache directory may be inside another repository, and the variables of a calling make are not meant for this one.
	command.Env = append(os.Environ(), "GOFLAGS=-buildvcs=false "+os.Getenv("GOFLAGS"), "MAKEFLAGS=")
	built, err := command.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(built))
	return source
}

// JoinWithRelease runs the last release's join until it succeeds. That command gives up at the hub's first failed probe, and the DNS of a
// new kind cluster may not work yet. The present command waits for that by itself.
func JoinWithRelease(ctx context.Context, program string, hub, spoke *devfleet.Cluster, args ...string) {
	GinkgoHelper()
	args = append([]string{"join", "--kubeconfig", hub.Kubeconfig, "--spoke-kubeconfig", spoke.Kubeconfig}, args...)
	Eventually(func(g Gomega) {
		output, err := Run(ctx, program, args...)
		GinkgoWriter.Print(output)
		g.Expect(err).NotTo(HaveOccurred(), output)
	}, 5*time.Minute, time.Second).Should(Succeed())
}
