package cli

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	utilexec "k8s.io/client-go/util/exec"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// A command with the annotation passesExitCode exits as a command in a workload does. It exits with
// exitOwnFailure, as Docker does, when the failure is not that command's.
const (
	passesExitCode = "seedbed.dev/passes-exit-code"
	exitOwnFailure = 125
)

// Main runs the command that a program's name and arguments ask for, and returns its exit code.
func Main(ctx context.Context, root *cobra.Command, argv []string) int {
	args := argv[1:]
	switch filepath.Base(argv[0]) {
	case "kubectl_complete-seedbed": // which kubectl calls to complete a plugin's arguments
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case "kubectl-seedbed":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl seedbed"}
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		for line := range strings.Lines(err.Error()) {
			root.PrintErrln("error:", strings.TrimSpace(text.Printable(line)))
		}
	}
	if exit, ok := errors.AsType[utilexec.ExitError](err); ok {
		return exit.ExitStatus()
	}
	if ctx.Err() != nil {
		return 130
	}
	if cmd.Annotations[passesExitCode] != "" {
		return exitOwnFailure
	}
	return 1
}
