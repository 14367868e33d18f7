// Package harness holds what the suites share: it builds and runs the program, and starts fleets.
package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Program returns the seedbed program to test: the one that SEEDBED_BINARY names, or else a new build.
// The Makefile sets that variable, so that the suites share one build.
func Program(ctx context.Context) string {
	GinkgoHelper()
	if binary := os.Getenv("SEEDBED_BINARY"); binary != "" {
		return binary
	}
	return Build(ctx)
}

// Build compiles seedbed into a folder outside the checkout, and returns its path.
func Build(ctx context.Context, flags ...string) string {
	GinkgoHelper()
	binary := filepath.Join(GinkgoT().TempDir(), "seedbed")
	build := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-ldflags=-s -w", "-o", binary}, flags, []string{"github.com/seedbed-dev/seedbed/cmd/seedbed"})...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if slices.Contains(flags, "-race") {
		build.Env = append(build.Env, "CGO_ENABLED=1")
	}
	output, err := build.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
	return binary
}

// Run runs a program to its end, and returns all that it printed.
func Run(ctx context.Context, program string, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	return string(output), err
}

// WriteFile writes a file that goes with the spec, and returns its path.
func WriteFile(name, content string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}
