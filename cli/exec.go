package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

func newExec() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [-it] [KIND/]NAME -- COMMAND [ARG...]",
		Short: "Run a command in a workload",
		Long: `Run a command in a workload's container, and exit with the command's exit code. If Seedbed itself fails, the exit code
is 125. The flags --timeout, --env, --cwd and --detach need a Sandbox with the runtime agent-runtime.`,
		Example:     "  seedbed exec -it box -- sh\n  seedbed exec box --timeout 10m --env CI=1 --cwd /src -- make test",
		Annotations: map[string]string{passesExitCodeAnnotation: "true"},
	}
	flags, terminal := addGatewayFlags(cmd).addContainerFlag(cmd), addTerminalFlags(cmd)
	var options agentapi.ExecOptions
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 0, "kill the command and its children after this long, and exit with 124 (default: no limit)")
	env := cmd.Flags().StringArray("env", nil, "environment variable for the command, as NAME=VALUE; can be repeated")
	cmd.Flags().StringVar(&options.Cwd, "cwd", "", "directory to run the command in (default: the container's working directory)")
	cmd.Flags().BoolVarP(&options.Detach, "detach", "d", false, "leave the command running in the background, discard its output, and print its PID")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, command, err := splitCommand(cmd, args)
		if err != nil || len(command) == 0 {
			return fmt.Errorf(`give a workload's name, then "--", then the command; the usage is: %s`, cmd.UseLine())
		}
		if command, err = withAgentOptions(command, options, *env, terminal); err != nil {
			return err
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

// withAgentOptions returns the command as it is, unless a flag asks for something that the agent must do.
func withAgentOptions(command []string, options agentapi.ExecOptions, env []string, terminal *terminalFlags) ([]string, error) {
	for _, entry := range env {
		if err := options.SetEnv(entry); err != nil {
			return nil, fmt.Errorf("--env: %w", err)
		}
	}
	switch {
	case options.Timeout < 0:
		return nil, errors.New("--timeout must not be negative")
	case options.Detach && (terminal.stdin || terminal.tty):
		return nil, errors.New("--detach cannot be combined with --stdin or --tty")
	case options.Timeout == 0 && len(env) == 0 && options.Cwd == "" && !options.Detach:
		return command, nil
	}
	return options.Wrap(command), nil
}
