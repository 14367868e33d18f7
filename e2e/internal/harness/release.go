package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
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
