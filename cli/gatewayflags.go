package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubectl/pkg/util/term"

	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// gatewayFlags are the flags of a command that reaches a workload's Pod through the gateway.
type gatewayFlags struct {
	cluster   clusterFlags
	selection podaccess.Selection
}

func addGatewayFlags(cmd *cobra.Command) *gatewayFlags {
	f := &gatewayFlags{cluster: addClusterFlags(cmd, namespaced)}
	cmd.Flags().StringVar(&f.selection.Pod, "pod", "", "name of the Pod to use, if the workload is an application (default: a ready Pod)")
	cmd.ValidArgsFunction = f.cluster.completeWorkloads(workload.Kinds()...)
	return f
}

func (f *gatewayFlags) addContainerFlag(cmd *cobra.Command) *gatewayFlags {
	cmd.Flags().StringVarP(&f.selection.Container, "container", "c", "", "name of the container, or of the component of an Erda (default: the first container)")
	return f
}

// connect finds the named workload, and returns it with a gateway client for the selected Pod and container.
func (f *gatewayFlags) connect(ctx context.Context, name string) (*target, *gatewayclient.Client, error) {
	t, err := f.cluster.findWorkload(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	gateway, err := f.cluster.gatewayFor(t)
	if err == nil {
		gateway.Selection = f.selection
	}
	return t, gateway, err
}

func (c clusterFlags) gatewayFor(t *target) (*gatewayclient.Client, error) {
	config, err := c.restConfig()
	if err != nil {
		return nil, err
	}
	return gatewayclient.New(config, t.kind, t.key())
}

// splitCommand splits the arguments into the workload's name and the command that follows "--".
func splitCommand(cmd *cobra.Command, args []string) (name string, command []string, err error) {
	if dash := cmd.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
		return "", nil, fmt.Errorf(`give one name, and put "--" before any command; the usage is: %s`, cmd.UseLine())
	}
	return args[0], args[1:], nil
}

// terminalFlags holds the flags -i and -t.
type terminalFlags struct {
	stdin, tty bool
}

func addTerminalFlags(cmd *cobra.Command) *terminalFlags {
	t := &terminalFlags{}
	cmd.Flags().BoolVarP(&t.stdin, "stdin", "i", false, "pass standard input to the container")
	cmd.Flags().BoolVarP(&t.tty, "tty", "t", false, "allocate a terminal in the container; has no effect without --stdin")
	return t
}

// disableUnusableTTY turns -t off, as kubectl does, if -i is not set or standard input is not a terminal.
func (t *terminalFlags) disableUnusableTTY(cmd *cobra.Command) {
	t.tty = t.tty && t.stdin
	if t.tty && !(term.TTY{In: cmd.InOrStdin()}).IsTerminalIn() {
		t.tty = false
		warn(cmd, "Standard input is not a terminal, so -t is ignored.")
	}
}

// withStreams calls stream with the command's standard streams. With -t, it puts the terminal into raw mode, and restores it
// afterwards.
func (t *terminalFlags) withStreams(cmd *cobra.Command, stream func(remotecommand.StreamOptions) error) error {
	t.disableUnusableTTY(cmd)
	if t.tty {
		tty := term.TTY{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Raw: true}
		streams := remotecommand.StreamOptions{Stdin: tty.In, Stdout: tty.Out, Tty: true}
		if sizes := tty.MonitorSize(tty.GetSize()); sizes != nil {
			streams.TerminalSizeQueue = sizeQueue{sizes}
		}
		return tty.Safe(func() error { return stream(streams) })
	}
	streams := remotecommand.StreamOptions{Stdout: terminalSafe(cmd.OutOrStdout()), Stderr: terminalSafe(cmd.ErrOrStderr())}
	if t.stdin {
		streams.Stdin = cmd.InOrStdin()
	}
	return stream(streams)
}

// sizeQueue adapts kubectl's queue of terminal sizes to the interface that client-go expects.
type sizeQueue struct{ sizes term.TerminalSizeQueue }

func (q sizeQueue) Next() *remotecommand.TerminalSize {
	return (*remotecommand.TerminalSize)(q.sizes.Next())
}

// terminalSafe returns a writer that makes control characters visible if out is a terminal, so that a workload's output cannot
// control the terminal. A file or a pipe gets every byte unchanged.
func terminalSafe(out io.Writer) io.Writer {
	if !(term.TTY{Out: out}).IsTerminalOut() {
		return out
	}
	return text.Inert(out)
}
