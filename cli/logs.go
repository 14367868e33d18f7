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
		Short: "Print a workload's log",
		Args:  cobra.ExactArgs(1),
	}
	entry, flags := addEntryFlags(cmd).addContainerFlag(cmd), cmd.Flags()
	var options corev1.PodLogOptions
	flags.BoolVarP(&options.Follow, "follow", "f", false, "go on until the container ends")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "that of the container before its last restart")
	flags.BoolVar(&options.Timestamps, "timestamps", false, "start each line with its time")
	tail := flags.Int64("tail", -1, "only this many of the last lines")
	since := flags.Duration("since", 0, "only lines newer than this, such as 5m")
	limit := flags.Duration("timeout", 5*time.Minute, "with -f: how long to wait for a hub or a Seed that has gone out of reach")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *tail >= 0 {
			options.TailLines = tail
		}
		if *since != 0 {
			options.SinceSeconds = new(int64(math.Ceil(since.Seconds())))
		}
		_, door, err := entry.open(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		// Log also gives the gateway's own words for a workload that has nothing to follow.
		if options.Follow && !options.Previous && hasPod(cmd.Context(), door) {
			_, err := door.FollowLog(cmd.Context(), options, tamed(cmd.OutOrStdout()), patienceOf(cmd, *limit))
			return err
		}
		return door.Log(cmd.Context(), options, tamed(cmd.OutOrStdout()))
	}
	return cmd
}

func hasPod(ctx context.Context, door *gatewayclient.Client) bool {
	pods, err := door.Pods(ctx)
	return err == nil && len(pods) > 0
}

func patienceOf(cmd *cobra.Command, limit time.Duration) gatewayclient.RetryOptions {
	return gatewayclient.RetryOptions{Limit: limit, Interval: 500 * time.Millisecond, Say: progress.To(cmd.ErrOrStderr())}
}
