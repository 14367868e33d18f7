package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
)

func newExec() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "exec [-it] [KIND/]NAME -- COMMAND [ARG...]",
		Short:       "Run a command in a workload",
		Long:        "Run a command in a workload, and exit as that does. A failure of Seedbed's own exits with 125.",
		Annotations: map[string]string{passesExitCode: "true"},
		Example:     "  seedbed exec -it box -- sh",
	}
	entry, terminal := addEntryFlags(cmd).addContainerFlag(cmd), addTerminalFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, command, err := splitCommand(cmd, args)
		if err != nil || len(command) == 0 {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		t, door, err := entry.open(cmd.Context(), name)
		if err != nil {
			return notStarted(err)
		}
		return execIn(cmd, t, door, terminal, command)
	}
	return cmd
}

func execIn(cmd *cobra.Command, t *target, door *gatewayclient.Client, terminal *terminal, command []string) error {
	err := terminal.connect(cmd, func(streams remotecommand.StreamOptions) error { return door.Exec(cmd.Context(), command, streams) })
	return t.explainEnd(cmd.Context(), door, err)
}
