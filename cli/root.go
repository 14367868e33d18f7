// Package cli defines the commands of the seedbed program. Each command has a file of its name, and the other files hold the
// flags and helpers that commands share. The logic of the larger commands is in the subpackages.
package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// New returns the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "seedbed",
		Short:         "One Kubernetes API for agent sandboxes across a fleet of clusters",
		Version:       version.Current,
		SilenceUsage:  true,
		SilenceErrors: true,
		// Commands discard the logs of libraries. The commands "hub", "edge" and "seedlet" override this hook, and set up real logging.
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			log.SetLogger(logr.Discard())
			// client-go logs a broken stream in addition to returning the error. Only port-forward keeps that log, because it has
			// no other way to report a broken stream.
			if cmd.Name() != "port-forward" {
				klog.SetLogger(logr.Discard())
			}
		},
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run workloads", []*cobra.Command{newRun(), newApply(), newDelete(), newPause(), newResume(), newRender(), newPodSpec()}},
		{"Access workloads", []*cobra.Command{newExec(), newAttach(), newLogs(), newPortForward(), newURL(), newCp(), newKey()}},
		{"Inspect workloads and the fleet", []*cobra.Command{newStatus(), newDescribe(), newExplain(), newDashboard(), newDoctor()}},
		{"Manage the fleet", []*cobra.Command{newInstall(), newUninstall(), newJoin(), newLeave(), newToken(), newCordon(), newUncordon(), newDrain()}},
		{"Recover from faults", []*cobra.Command{newFailover(), newBackup(), newRestore(), newOrphans()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(newHub(), newEdge(), newSeedlet(), newEgressProxy(), newFaultProxy(), newVersion())
	return root
}

// A command with the annotation passesExitCodeAnnotation exits with the exit code of the command that it ran in a workload. If
// Seedbed itself fails, such a command exits with exitOwnFailure, as "docker run" does.
const (
	passesExitCodeAnnotation = "seedbed.dev/passes-exit-code"
	exitOwnFailure           = 125
)

// Main runs the command that argv selects, and returns the exit code. argv[0] shows whether the program was started as a kubectl
// plugin.
func Main(ctx context.Context, root *cobra.Command, argv []string) int {
	args := argv[1:]
	switch filepath.Base(argv[0]) {
	case "kubectl_complete-seedbed": // kubectl runs this name to complete a plugin's arguments.
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case "kubectl-seedbed":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl seedbed"}
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if cmd.ValidateArgs(cmd.Flags().Args()) != nil {
		err = fmt.Errorf("%w; the usage is: %s", err, cmd.UseLine())
	}
	if ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		// The replacer puts cobra's suggestions for a mistyped command on one line.
		for line := range strings.Lines(strings.NewReplacer("\n\n", ". ", "\n\t", " ").Replace(err.Error())) {
			root.PrintErrln("error:", strings.TrimSpace(text.Printable(line)))
		}
	}
	if exit, ok := errors.AsType[utilexec.ExitError](err); ok {
		return exit.ExitStatus()
	}
	if ctx.Err() != nil {
		return 130 // Shells use this code for a command that SIGINT has interrupted.
	}
	if cmd.Annotations[passesExitCodeAnnotation] != "" {
		return exitOwnFailure
	}
	return 1
}
