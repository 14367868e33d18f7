package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
)

func newExec() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [-it] [KIND/]NAME -- COMMAND [ARG...]",
		Short: "Run a command in a workload",
		Long: `Run a command in a workload's container, and exit with the command's exit code. If Seedbed itself fails, the exit code
is 125.`,
		Example:     "  seedbed exec -it box -- sh",
		Annotations: map[string]string{passesExitCodeAnnotation: "true"},
	}
	flags, terminal := addGatewayFlags(cmd).addContainerFlag(cmd), addTerminalFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, command, err := splitCommand(cmd, args)
		if err != nil || len(command) == 0 {
			return fmt.Errorf(`give a workload's name, then "--", then the command; the usage is: %s`, cmd.UseLine())
		}
		t, gateway, err := flags.connect(cmd.Context(), name)
		if err != nil {
			return notStarted(err)
		}
		return execIn(cmd, t, gateway, terminal, command)
	}
	return cmd
}

func execIn(cmd *cobra.Command, t *target, gateway *gatewayclient.Client, terminal *terminalFlags, command []string) error {
	err := terminal.withStreams(cmd, func(streams remotecommand.StreamOptions) error { return gateway.Exec(cmd.Context(), command, streams) })
	return t.explainStreamError(cmd.Context(), gateway, err)
}
