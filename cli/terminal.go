package cli

import (
	"io"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubectl/pkg/util/term"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// terminal holds the flags -i and -t.
type terminal struct {
	stdin, tty bool
}

func addTerminalFlags(cmd *cobra.Command) *terminal {
	t := &terminal{}
	cmd.Flags().BoolVarP(&t.stdin, "stdin", "i", false, "pass standard input on")
	cmd.Flags().BoolVarP(&t.tty, "tty", "t", false, "with -i: give it a terminal")
	return t
}

// settle drops -t where kubectl would.
func (t *terminal) settle(cmd *cobra.Command) {
	if t.tty = t.tty && t.stdin; t.tty && !(term.TTY{In: cmd.InOrStdin()}).IsTerminalIn() {
		t.tty = false
		warn(cmd, "Standard input is not a terminal, so -t is ignored.")
	}
}

// connect calls stream with the command's own streams, and restores the terminal after.
func (t *terminal) connect(cmd *cobra.Command, stream func(remotecommand.StreamOptions) error) error {
	if t.settle(cmd); t.tty {
		tty := term.TTY{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Raw: true}
		streams := remotecommand.StreamOptions{Stdin: tty.In, Stdout: tty.Out, Tty: true}
		if sizes := tty.MonitorSize(tty.GetSize()); sizes != nil {
			streams.TerminalSizeQueue = sizeQueue{sizes}
		}
		return tty.Safe(func() error { return stream(streams) })
	}
	streams := remotecommand.StreamOptions{Stdout: tamed(cmd.OutOrStdout()), Stderr: tamed(cmd.ErrOrStderr())}
	if t.stdin {
		streams.Stdin = cmd.InOrStdin()
	}
	return stream(streams)
}

type sizeQueue struct{ sizes term.TerminalSizeQueue }

func (q sizeQueue) Next() *remotecommand.TerminalSize {
	return (*remotecommand.TerminalSize)(q.sizes.Next())
}

// tamed keeps a workload's output from steering a terminal. A file or a pipe gets every byte.
func tamed(out io.Writer) io.Writer {
	if !(term.TTY{Out: out}).IsTerminalOut() {
		return out
	}
	return text.Inert(out)
}
