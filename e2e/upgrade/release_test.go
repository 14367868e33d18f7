package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// released is the commit of the last release.
const released = "7bcbbef"

// buildReleased compiles that commit from this checkout's history, and returns the program's path.
func buildReleased() string {
	GinkgoHelper()
	// The path is always the same, so that Go's build cache serves later runs.
	cache, err := os.UserCacheDir()
	Expect(err).NotTo(HaveOccurred())
	source, dir := filepath.Join(cache, "seedbed", "source-"+released), GinkgoT().TempDir()
	Expect(os.MkdirAll(source, 0o750)).To(Succeed())
	archive, binary := filepath.Join(dir, "source.tar"), filepath.Join(dir, "seedbed")
	output, err := harness.Run(ctx, "git", "-C", "../..", "archive", "--output", archive, released)
	Expect(err).NotTo(HaveOccurred(), `this needs the checkout's history, which "git fetch --unshallow" brings: %s`, output)
	harness.Success(harness.Run(ctx, "tar", "-xf", archive, "-C", source))

	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/seedbed")
	build.Dir, build.Env = source, append(os.Environ(), "CGO_ENABLED=0")
	built, err := build.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(built))
	return binary
}
