package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seedbed-dev/seedbed/devfleet"
)

func newDown(dir *directory) *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop the demo, and delete all its files except the logs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			running, err := dir.runningSupervisor()
			if err != nil {
				return err
			}
			message := fmt.Sprintf("No demo is running in %s.", *dir)
			if running != nil {
				if err := stopSupervisor(cmd.Context(), *dir, running.PID); err != nil {
					return err
				}
				message = fmt.Sprintf("The demo has stopped. Its logs are in %s.", dir.path("logs"))
			}
			_, _ = fmt.Fprintln(cmd.OutOrStdout(), message)
			// If the supervisor's file does not exist, any fleet in the directory was not started by the demo, and must not be
			// deleted.
			if err = os.Remove(dir.supervisorInfoPath()); errors.Is(err, os.ErrNotExist) {
				return nil
			}
			return errors.Join(err, devfleet.Clean(string(*dir)), dir.removeEnv())
		},
	}
}

func stopSupervisor(ctx context.Context, dir directory, pid int) error {
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return fmt.Errorf("stop the demo's process %d: %w", pid, err)
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, callTimeout, true, func(context.Context) (bool, error) {
		running, err := dir.runningSupervisor()
		return running == nil, err
	})
	if err != nil {
		return fmt.Errorf("wait for the demo's process %d to stop: %w", pid, err)
	}
	return nil
}
