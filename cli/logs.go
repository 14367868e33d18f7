package cli

import (
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

func newLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [-f] [KIND/]NAME",
		Short: "Print the log of a workload's container",
		Args:  cobra.ExactArgs(1),
	}
	connection := addGatewayFlags(cmd).addContainerFlag(cmd)
	flags := cmd.Flags()
	var options corev1.PodLogOptions
	flags.BoolVarP(&options.Follow, "follow", "f", false, "keep printing new lines until the container exits")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "print the log of the container from before its last restart")
	flags.BoolVar(&options.Timestamps, "timestamps", false, "start each line with its timestamp")
	tail := flags.Int64("tail", -1, "number of lines to print from the end of the log, or -1 for all lines")
	since := flags.Duration("since", 0, "print only lines that are newer than this duration, such as 5m")
	timeout := flags.Duration("timeout", 5*time.Minute, "with --follow, how long to keep trying to reconnect while the hub or the Seed is unreachable")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *tail >= 0 {
			options.TailLines = tail
		}
		if *since != 0 {
			options.SinceSeconds = new(int64(math.Ceil(since.Seconds())))
		}
		_, gateway, err := connection.connect(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		// If the workload has no Pod, Log is called even with --follow, because Log returns the gateway's explanation of why
		// there is no log.
		if options.Follow && !options.Previous && hasPod(cmd.Context(), gateway) {
			_, err := gateway.FollowLog(cmd.Context(), options, terminalSafe(cmd.OutOrStdout()), logRetryOptions(cmd, *timeout))
			return err
		}
		return gateway.Log(cmd.Context(), options, terminalSafe(cmd.OutOrStdout()))
	}
	return cmd
}

func hasPod(ctx context.Context, gateway *gatewayclient.Client) bool {
	pods, err := gateway.Pods(ctx)
	return err == nil && len(pods) > 0
}

func logRetryOptions(cmd *cobra.Command, timeout time.Duration) gatewayclient.RetryOptions {
	return gatewayclient.RetryOptions{Timeout: timeout, Interval: 500 * time.Millisecond, Printf: progress.To(cmd.ErrOrStderr())}
}
