// Package tutorial runs the commands of docs/tutorial.md on kind, and compares what they print with what the page shows.
package tutorial

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestTutorial(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The tutorial")
}

const (
	repository = "../.."
	artifacts  = "../../_artifacts/tutorial"
	// separator is printed after each step, so that one shell can run them all and keep its variables.
	separator = "----- end of step -----"
)

var (
	// step matches a block of commands, and the block of output that may follow it.
	step = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")
	// varying matches what differs between runs: ages, versions, and totals, which lag by up to 2 s.
	varying = regexp.MustCompile(`\d[\d.sm]*`)
)

var _ = It("prints what the page shows", NodeTimeout(20*time.Minute), func(ctx context.Context) {
	page, err := os.ReadFile(filepath.Join(repository, "docs", "tutorial.md"))
	Expect(err).NotTo(HaveOccurred())
	steps := step.FindAllStringSubmatch(string(page), -1)
	Expect(len(steps)).To(BeNumerically(">", 10))

	temp := GinkgoT().TempDir()
	cleanUp := steps[len(steps)-1][1]
	Expect(cleanUp).To(HavePrefix("kind delete"))
	DeferCleanup(func(ctx context.Context) {
		output, err := runScript(ctx, temp, cleanUp)
		Expect(err).NotTo(HaveOccurred(), output)
	})

	var script strings.Builder
	for _, step := range steps {
		script.WriteString(step[1] + "echo '" + separator + "'\n")
	}
	transcript, err := runScript(ctx, temp, script.String())
	Expect(os.MkdirAll(artifacts, 0o750)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(artifacts, "transcript.txt"), []byte(transcript), 0o600)).To(Succeed())
	Expect(err).NotTo(HaveOccurred(), transcript)

	outputs := strings.Split(transcript, separator)
	Expect(outputs).To(HaveLen(len(steps) + 1))
	for i, step := range steps {
		if step[2] != "" {
			expectOutput(step[1], outputs[i], step[2])
		}
	}
})

// expectOutput compares what some commands printed with what the page shows, line by line.
func expectOutput(commands, printed, shown string) {
	GinkgoHelper()
	var wanted []OmegaMatcher
	for _, line := range comparableLines(shown) {
		if start, shortened := strings.CutSuffix(line, "..."); shortened {
			wanted = append(wanted, HavePrefix(start))
		} else {
			wanted = append(wanted, Equal(line))
		}
	}
	Expect(comparableLines(printed)).To(HaveExactElements(wanted), "The commands were:\n%s", commands)
}

func runScript(ctx context.Context, temp, script string) (string, error) {
	shell := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	shell.Dir = repository
	// kind edits the kubeconfig, so it must not find the user's. The variables of a calling make are not meant for the tutorial's.
	shell.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(temp, "config"), "TMPDIR="+temp, "MAKEFLAGS=")
	shell.WaitDelay = 10 * time.Second
	output, err := shell.CombinedOutput()
	return string(output), err
}

// comparableLines returns the lines of a text without what varies between runs: numbers, the widths of columns, and lines of progress.
func comparableLines(text string) (lines []string) {
	for line := range strings.Lines(varying.ReplaceAllString(text, "*")) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(line, "Waiting for") {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}
