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
		Short:       "Attach to the main process of a workload's container",
		Annotations: map[string]string{passesExitCodeAnnotation: "true"},
		Args:        cobra.ExactArgs(1),
	}
	flags, terminal := addGatewayFlags(cmd).addContainerFlag(cmd), addTerminalFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, gateway, err := flags.connect(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if err = attach(cmd, gateway, terminal); errors.Is(err, gatewayclient.ErrBroken) {
			return t.explainLostCommand(cmd.Context(), gateway, err)
		}
		return err
	}
	return cmd
}

func attach(cmd *cobra.Command, gateway *gatewayclient.Client, terminal *terminalFlags) error {
	terminal.disableUnusableTTY(cmd)
	if terminal.tty {
		warn(cmd, "If you see no prompt, press Enter.")
	}
	return terminal.withStreams(cmd, func(streams remotecommand.StreamOptions) error { return gateway.Attach(cmd.Context(), streams) })
}
