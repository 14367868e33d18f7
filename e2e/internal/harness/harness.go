// Package harness builds the program that the suites test.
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

// Build compiles seedbed into a folder outside the checkout, and returns its path.
func Build(ctx context.Context, flags ...string) string {
	GinkgoHelper()
	binary := filepath.Join(GinkgoT().TempDir(), "seedbed")
	build := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-ldflags=-s -w", "-o", binary}, flags, []string{"github.com/seedbed-dev/seedbed/cmd/seedbed"})...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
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
