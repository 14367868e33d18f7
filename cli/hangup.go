package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// untilHangup returns a context that a closed terminal or pipe cancels. By default the signal would kill the process before it has
// cleaned up. Under nohup, a closed terminal still has no effect.
func untilHangup(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}

// cancelOnHangup applies untilHangup to the command's context.
func cancelOnHangup(cmd *cobra.Command) (stop func()) {
	ctx, stop := untilHangup(cmd.Context())
	cmd.SetContext(ctx)
	return stop
}
