package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/enter"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run (NAME --image IMAGE | --from-pool POOL) [-- COMMAND [ARG...]]",
		Short: "Start a Sandbox from an image, or take one from a pool",
		Long: `Start a Sandbox from an image, and wait until it is ready. With -i or --rm, stay with it until it ends, and exit as it does.
With no command its standard input is kept open, so that an image's shell waits, and "seedbed exec" can be used.

With --from-pool, claim a Sandbox that is ready, and run any command in it as "seedbed exec" would.`,
		Example: `  seedbed run box --image busybox:1.37 --ttl 1h
  seedbed run try --image busybox:1.37 --rm -it -- sh
  seedbed run --from-pool warm --rm -- uname -a`,
	}
	hub, flags, limit := addClusterFlags(cmd, namespaced), addRunFlags(cmd), addTimeoutFlag(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if cmd.Flags().Changed("from-pool") {
			return runFromPool(cmd, args, hub, flags, *limit)
		}
		name, command, err := splitCommand(cmd, args)
		if err != nil {
			return err
		}
		flags.settle(cmd)
		sandbox, err := flags.sandbox(name, command, time.Now())
		if err != nil {
			return err
		}
		c, err := hub.create(cmd.Context(), sandbox)
		if err != nil {
			return err
		}
		t := &target{workload.Sandboxes.Wrap(sandbox), workload.Sandboxes, c}
		if flags.remove {
			defer outliveHangup(cmd)()
			defer func() { // after an interrupt too
				err = errors.Join(err, client.IgnoreNotFound(t.hub.Delete(context.WithoutCancel(cmd.Context()), sandbox, client.Preconditions{UID: &sandbox.UID})))
			}()
		}
		if err := t.await(cmd, *limit, seedbed.WorkloadReady, "start"); err != nil {
			return err
		}
		if flags.stdin || flags.remove {
			return stayWith(cmd, hub, t, flags.terminal)
		}
		status := t.Status()
		if status.Phase == string(agents.SandboxFailed) {
			return fmt.Errorf("%s has failed: %s", t, status.Message)
		}
		progress.To(cmd.OutOrStdout())("%s is %s on Seed %s.", t, status.Phase, t.Object().GetLabels()[seedbed.SeedLabel])
		return nil
	}
	return cmd
}

// outliveHangup makes a closed terminal or pipe end the command's context, and not the process, which has yet to clean up.
func outliveHangup(cmd *cobra.Command) (stop func()) {
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP, syscall.SIGPIPE)
	cmd.SetContext(ctx)
	return stop
}

// create makes an object in the namespace that the flags name.
func (c cluster) create(ctx context.Context, obj client.Object) (client.Client, error) {
	hub, err := c.client()
	if err != nil {
		return nil, err
	}
	namespace, _, err := c.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	obj.SetNamespace(namespace)
	return hub, explainHub(hub.Create(ctx, obj))
}

// stayWith takes output from the log unless there is a terminal, since attaching misses what was written before.
func stayWith(cmd *cobra.Command, hub cluster, t *target, terminal *terminal) error {
	ctx, cancel := context.WithCancelCause(cmd.Context())
	defer cancel(nil)
	door, err := hub.door(t)
	if err != nil {
		return err
	}
	if terminal.tty && !t.Finished() {
		if err := attach(cmd, door, terminal); err == nil || !ended(ctx, door) {
			return cmp.Or(err, exitOf(ctx, door))
		}
	}
	if terminal.stdin && !terminal.tty && !t.Finished() {
		go func() {
			// The spoke closes the input of an attachment that takes no output.
			if err := door.Attach(ctx, remotecommand.StreamOptions{Stdin: cmd.InOrStdin(), Stdout: io.Discard, Stderr: io.Discard}); err != nil && !ended(ctx, door) {
				cancel(err)
			}
		}()
	}
	if err := door.Log(ctx, corev1.PodLogOptions{Follow: true}, tamed(cmd.OutOrStdout())); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return exitOf(ctx, door)
}

func ended(ctx context.Context, door *enter.Door) bool {
	_, err := awaitEnd(ctx, door, 3*time.Second)
	return err == nil
}

func exitOf(ctx context.Context, door *enter.Door) error {
	code, err := awaitEnd(ctx, door, 30*time.Second)
	if code != 0 {
		return utilexec.CodeExitError{Code: int(code), Err: fmt.Errorf("command terminated with exit code %d", code)}
	}
	return err
}

// awaitEnd allows for the time that a kubelet takes to report an exit code.
func awaitEnd(ctx context.Context, door *enter.Door, patience time.Duration) (code int32, err error) {
	err = wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		pods, err := door.Pods(ctx)
		if err != nil || len(pods) == 0 {
			return false, cmp.Or(err, errors.New("the Sandbox's Pod was stopped before its command had ended"))
		}
		end := podstatus.Container(&pods[0], runContainer).State.Terminated
		if end != nil && end.Reason == "StartError" {
			return false, errors.New("the command could not be started: check that the image has it")
		} else if end != nil {
			code = end.ExitCode
		}
		return end != nil, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the connection ended while the command still ran")
	}
	return code, err
}
