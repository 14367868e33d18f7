package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
)

func newAttach() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "attach [-it] [KIND/]NAME",
		Short:       "Join a workload's own process",
		Annotations: map[string]string{passesExitCode: "true"},
		Args:        cobra.ExactArgs(1),
	}
	entry, terminal := addEntryFlags(cmd).addContainerFlag(cmd), addTerminalFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, door, err := entry.open(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if err = attach(cmd, door, terminal); errors.Is(err, gatewayclient.ErrBroken) {
			return t.explainLoss(cmd.Context(), door, err)
		}
		return err
	}
	return cmd
}

func attach(cmd *cobra.Command, door *gatewayclient.Client, terminal *terminal) error {
	if terminal.settle(cmd); terminal.tty {
		warn(cmd, "If you see no prompt, press Enter.")
	}
	return terminal.connect(cmd, func(streams remotecommand.StreamOptions) error { return door.Attach(cmd.Context(), streams) })
}
