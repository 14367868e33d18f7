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

// Main runs the command that a program's name and arguments ask for, and returns its exit code.
func Main(ctx context.Context, argv []string) int {
	root, args := New(), argv[1:]
	switch filepath.Base(argv[0]) {
	case "kubectl_complete-seedbed": // which kubectl calls to complete a plugin's arguments
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case "kubectl-seedbed":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl seedbed"}
	}
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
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
	return 1
}
