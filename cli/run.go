package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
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
		Short: "Start a Sandbox from an image, or claim one from a pool",
		Long: `Start a Sandbox from an image, and wait until it is ready. Without a command, the container's standard input is kept
open, so that the image's shell keeps running and you can use "seedbed exec". With --from-pool, claim a ready Sandbox
from a pool instead, and run the command in it as "seedbed exec" would.

With -i or --rm, wait until the command exits, and exit with its exit code. If Seedbed itself fails, the exit code is
125, and --rm keeps the Sandbox if its command may still be running.`,
		Example: `  seedbed run box --image busybox:1.37 --ttl 1h
  seedbed run try --image busybox:1.37 --rm -it -- sh
  seedbed run --from-pool warm --rm -- uname -a`,
		Annotations: map[string]string{passesExitCodeAnnotation: "true"},
	}
	hub, flags, timeout := addClusterFlags(cmd, namespaced), addRunFlags(cmd), addTimeoutFlag(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if cmd.Flags().Changed("from-pool") {
			return runFromPool(cmd, args, hub, flags, *timeout)
		}
		name, command, err := splitCommand(cmd, args)
		if err != nil {
			return err
		}
		flags.disableUnusableTTY(cmd)
		sandbox, err := flags.newSandbox(name, command, time.Now())
		if err != nil {
			return err
		}
		c, err := hub.createInNamespace(cmd.Context(), sandbox)
		if err != nil {
			return err
		}
		t := &target{workload.Sandboxes.Wrap(sandbox), workload.Sandboxes, c}
		if flags.remove {
			defer cancelOnHangup(cmd)()
			defer func() { // The Sandbox is also deleted after an interrupt.
				err = removeUnlessRunning(err, func() error {
					return client.IgnoreNotFound(t.hub.Delete(context.WithoutCancel(cmd.Context()), sandbox, client.Preconditions{UID: &sandbox.UID}))
				})
			}()
		}
		gateway, err := hub.gatewayFor(t)
		if err != nil {
			return err
		}
		gateway.Selection.Container = runContainer
		if err := t.waitForCondition(cmd, *timeout, seedbed.WorkloadReady, "start", true); errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errDeleted) {
			return t.explainLostCommand(cmd.Context(), gateway, err)
		} else if err != nil {
			return err
		}
		if flags.stdin || flags.remove {
			return followUntilExit(cmd, t, gateway, flags.terminalFlags, *timeout)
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

// followUntilExit shows the Sandbox's output until its command exits, and returns the exit code as an error. Without a terminal
// it reads the output from the log, because attaching would miss the output that was written earlier.
func followUntilExit(cmd *cobra.Command, t *target, gateway *gatewayclient.Client, terminal *terminalFlags, timeout time.Duration) error {
	ctx, cancel := context.WithCancelCause(cmd.Context())
	defer cancel(nil)
	out := terminalSafe(cmd.OutOrStdout())
	switch {
	case t.Finished():
	case terminal.tty:
		err := attach(cmd, gateway, terminal)
		if err != nil && !hasExited(ctx, gateway) {
			return t.explainLostCommand(ctx, gateway, err)
		}
		if err == nil {
			out = io.Discard // The terminal has shown the output, so the log is followed only to get the exit code.
		}
	case terminal.stdin:
		go func() {
			if err := forwardStdin(ctx, gateway, cmd.InOrStdin()); err != nil {
				cancel(err)
			}
		}()
	}
	outcome, err := gateway.FollowLog(ctx, corev1.PodLogOptions{}, out, logRetryOptions(cmd, timeout))
	switch {
	case errors.Is(err, syscall.EPIPE):
		return err
	case err != nil:
		return t.explainLostCommand(cmd.Context(), gateway, cmp.Or(context.Cause(ctx), err))
	case outcome.Ended == nil:
		return cmp.Or(t.stoppedError(ctx), errors.New(text.Join("the Sandbox's Pod was removed before its command had exited", t.Status().Message)))
	case outcome.Ended.Reason == "StartError":
		return errors.New("the command could not be started: check that it exists in the image")
	}
	return exitError(ctx, t, outcome.Ended)
}

// exitError returns a container's exit code as an error, or nil for 0. If Seedbed stopped the container, it returns the reason
// instead. A container that handles SIGTERM can exit with any code, so the time of the exit is checked as well as the code.
func exitError(ctx context.Context, t *target, end *corev1.ContainerStateTerminated) error {
	deadline := deadlineOf(t.Workload)
	if killedBySignal, afterDeadline := end.ExitCode > 128, deadline != nil && !end.FinishedAt.Before(deadline); killedBySignal || afterDeadline {
		if stopped := t.stoppedError(ctx); stopped != nil {
			return stopped
		}
	}
	if end.ExitCode != 0 {
		return utilexec.CodeExitError{Code: int(end.ExitCode), Err: fmt.Errorf("command terminated with exit code %d", end.ExitCode)}
	}
	return nil
}

// forwardStdin sends standard input to the container, and fails if the command may have missed some of it. It does not retry,
// because a broken attach stream closes the container's input permanently.
func forwardStdin(ctx context.Context, gateway *gatewayclient.Client, stdin io.Reader) error {
	input := &eofReader{in: stdin}
	// The output is requested and discarded, because the spoke closes the input of an attach stream that requests no output.
	err := gateway.Attach(ctx, remotecommand.StreamOptions{Stdin: input, Stdout: io.Discard, Stderr: io.Discard})
	if err == nil || input.reachedEOF.Load() || (!gatewayclient.IsConnectionLost(err) && hasExited(ctx, gateway)) {
		return nil
	}
	return fmt.Errorf("the command did not get all of its input: %w", err)
}

// eofReader is a reader that records whether it has reached the end of its input.
type eofReader struct {
	in         io.Reader
	reachedEOF atomic.Bool
}

func (r *eofReader) Read(buffer []byte) (int, error) {
	n, err := r.in.Read(buffer)
	r.reachedEOF.Store(errors.Is(err, io.EOF))
	return n, err
}

// hasExited reports whether the command has exited. It waits a few seconds, because the kubelet reports an exit with a delay.
func hasExited(ctx context.Context, gateway *gatewayclient.Client) bool {
	return wait.PollUntilContextTimeout(ctx, pollInterval, 3*time.Second, true, func(ctx context.Context) (bool, error) {
		pods, err := gateway.Pods(ctx)
		return !anyContainerRuns(pods, gateway.Selection), err
	}) == nil
}

const runContainer = "main"

// runFlags describe the Sandbox that "seedbed run" creates or claims.
type runFlags struct {
	*terminalFlags
	image, pool, selector string
	ttl                   time.Duration
	remove, keepMemory    bool
	env                   []string
	requests              map[string]string
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f, flags := &runFlags{terminalFlags: addTerminalFlags(cmd)}, cmd.Flags()
	flags.StringVar(&f.image, "image", "", "container image of the new Sandbox")
	flags.StringVar(&f.pool, "from-pool", "", "name of the pool (SandboxSet) from which to claim a ready Sandbox")
	flags.DurationVar(&f.ttl, "ttl", 0, "delete the Sandbox this long from now, such as 1h")
	flags.BoolVar(&f.remove, "rm", false, `delete the Sandbox when its command exits, or when "seedbed run" is interrupted`)
	flags.BoolVar(&f.keepMemory, "keep-memory", false, "keep the Sandbox's memory during a pause, by freezing its Pod instead of deleting it")
	flags.StringArrayVar(&f.env, "env", nil, "environment variable of the container, as NAME=VALUE; can be repeated")
	flags.StringToStringVar(&f.requests, "requests", nil, "resource requests of the container, such as cpu=500m,memory=1Gi")
	flags.StringVar(&f.selector, "seed-selector", "", "label selector for the Seeds that the Sandbox may run on, such as region=eu")
	cmd.MarkFlagsOneRequired("image", "from-pool")
	return f
}

func (f *runFlags) newSandbox(name string, command []string, now time.Time) (*agents.Sandbox, error) {
	keepShellWaiting := len(command) == 0 && !f.remove
	container := corev1.Container{Name: runContainer, Image: f.image, Stdin: f.stdin || keepShellWaiting, StdinOnce: f.stdin, TTY: f.tty}
	// Without escaping, the kubelet would expand $(NAME), and turn $$ into $.
	escape := strings.NewReplacer("$", "$$").Replace
	for _, word := range command {
		container.Command = append(container.Command, escape(word))
	}
	for _, pair := range f.env {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--env must be NAME=VALUE, not %q", pair)
		}
		container.Env = append(container.Env, corev1.EnvVar{Name: key, Value: escape(value)})
	}
	var err error
	if container.Resources.Requests, err = parseResources("--requests", f.requests); err != nil {
		return nil, err
	}
	pod := corev1.PodSpec{Containers: []corev1.Container{container}, RestartPolicy: corev1.RestartPolicyNever}
	if len(command) == 0 {
		pod.TerminationGracePeriodSeconds = new(int64(2)) // A shell that runs as PID 1 ignores SIGTERM.
	}

	sandbox := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: f.placementAnnotations()}}
	if sandbox.Spec.ShutdownTime, err = f.shutdownTime(now); err != nil {
		return nil, err
	}
	if f.keepMemory {
		sandbox.Spec.PersistentContents = append(sandbox.Spec.PersistentContents, "memory")
	}
	sandbox.Spec.Template = &runtime.RawExtension{}
	sandbox.Spec.Template.Raw, err = json.Marshal(corev1.PodTemplateSpec{Spec: pod})
	return sandbox, err
}

func (f *runFlags) shutdownTime(now time.Time) (*metav1.Time, error) {
	switch {
	case f.ttl < 0:
		return nil, errors.New("--ttl must be positive")
	case f.ttl == 0:
		return nil, nil
	}
	return new(metav1.NewTime(now.Add(f.ttl))), nil
}

// placementAnnotations returns the annotation for the Seed selector, if there is one.
func (f *runFlags) placementAnnotations() map[string]string {
	if f.selector == "" {
		return nil
	}
	return map[string]string{seedbed.SeedSelectorAnnotation: f.selector}
}
