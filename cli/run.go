package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"sync/atomic"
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
	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run (NAME --image IMAGE | --from-pool POOL) [-- COMMAND [ARG...]]",
		Short: "Start a Sandbox from an image, or take one from a pool",
		Long: `Start a Sandbox from an image, and wait until it is ready. With -i or --rm, stay with it until it ends, and exit as it does.
A failure of Seedbed's own exits with 125, and --rm then keeps a Sandbox whose command may still run.
With no command its standard input is kept open, so that an image's shell waits, and "seedbed exec" can be used.

With --from-pool, claim a Sandbox that is ready, and run any command in it as "seedbed exec" would.`,
		Annotations: map[string]string{passesExitCode: "true"},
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
				err = removeUnlessRunning(err, func() error {
					return client.IgnoreNotFound(t.hub.Delete(context.WithoutCancel(cmd.Context()), sandbox, client.Preconditions{UID: &sandbox.UID}))
				})
			}()
		}
		door, err := hub.door(t)
		if err != nil {
			return err
		}
		door.Wish.Container = runContainer
		if err := t.await(cmd, *limit, seedbed.WorkloadReady, "start", true); errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errDeleted) {
			return t.explainLoss(cmd.Context(), door, err)
		} else if err != nil {
			return err
		}
		if flags.stdin || flags.remove {
			return stayWith(cmd, t, door, flags.terminal, *limit)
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
	return hub, hub.Create(ctx, obj)
}

// stayWith takes output from the log unless there is a terminal, since attaching misses what was written before.
func stayWith(cmd *cobra.Command, t *target, door *gatewayclient.Client, terminal *terminal, limit time.Duration) error {
	ctx, cancel := context.WithCancelCause(cmd.Context())
	defer cancel(nil)
	out := tamed(cmd.OutOrStdout())
	switch {
	case t.Finished():
	case terminal.tty:
		err := attach(cmd, door, terminal)
		if err != nil && !ends(ctx, door) {
			return t.explainLoss(ctx, door, err)
		}
		if err == nil {
			out = io.Discard // the terminal has shown it, and the log is followed only to learn the exit code
		}
	case terminal.stdin:
		go func() {
			if err := passInput(ctx, door, cmd.InOrStdin()); err != nil {
				cancel(err)
			}
		}()
	}
	fate, err := door.FollowLog(ctx, corev1.PodLogOptions{}, out, patienceOf(cmd, limit))
	switch {
	case errors.Is(err, syscall.EPIPE):
		return err
	case err != nil:
		return t.explainLoss(cmd.Context(), door, cmp.Or(context.Cause(ctx), err))
	case fate.Ended == nil:
		return cmp.Or(t.whyStopped(ctx), errors.New(text.Join("the Sandbox's Pod was removed before its command had ended", t.Status().Message)))
	case fate.Ended.Reason == "StartError":
		return errors.New("the command could not be started: check that the image has it")
	}
	return exitOf(ctx, t, fate.Ended)
}

// exitOf passes a container's exit code on, unless Seedbed ended the container. One that handles SIGTERM may then exit with any code.
func exitOf(ctx context.Context, t *target, end *corev1.ContainerStateTerminated) error {
	deadline := deadlineOf(t.Workload)
	if bySignal, afterDeadline := end.ExitCode > 128, deadline != nil && !end.FinishedAt.Before(deadline); bySignal || afterDeadline {
		if stopped := t.whyStopped(ctx); stopped != nil {
			return stopped
		}
	}
	if end.ExitCode != 0 {
		return utilexec.CodeExitError{Code: int(end.ExitCode), Err: fmt.Errorf("command terminated with exit code %d", end.ExitCode)}
	}
	return nil
}

// passInput fails if the command may have missed some of its input. A broken attachment closes that input for good.
func passInput(ctx context.Context, door *gatewayclient.Client, stdin io.Reader) error {
	input := &watchedInput{in: stdin}
	// The spoke closes the input of an attachment that takes no output.
	err := door.Attach(ctx, remotecommand.StreamOptions{Stdin: input, Stdout: io.Discard, Stderr: io.Discard})
	if err == nil || input.ended.Load() || (!gatewayclient.WasCut(err) && ends(ctx, door)) {
		return nil
	}
	return fmt.Errorf("the command did not get all of its input: %w", err)
}

// watchedInput notes when all of it has been read.
type watchedInput struct {
	in    io.Reader
	ended atomic.Bool
}

func (w *watchedInput) Read(buffer []byte) (int, error) {
	n, err := w.in.Read(buffer)
	w.ended.Store(errors.Is(err, io.EOF))
	return n, err
}

// ends reports whether the command has ended, allowing for the time that a kubelet takes to say so.
func ends(ctx context.Context, door *gatewayclient.Client) bool {
	return wait.PollUntilContextTimeout(ctx, pollInterval, 3*time.Second, true, func(ctx context.Context) (bool, error) {
		pods, err := door.Pods(ctx)
		return !mayRunIn(pods, door.Wish), err
	}) == nil
}
