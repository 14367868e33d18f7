package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilexec "k8s.io/client-go/util/exec"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// diagnosisTimeout limits the requests that find out what became of a command, because the hub itself may be down.
const diagnosisTimeout = 8 * time.Second

// errMayRun marks a failure after which the command in the workload may still be running, so "run --rm" must not delete the
// Sandbox.
var errMayRun = errors.New("the command may still run")

func notStarted(err error) error { return fmt.Errorf("the command was not started: %w", err) }

// explainStreamError turns the error of an exec stream into one line that says whether the command is still running. The
// command's own exit code is returned unchanged.
func (t *target) explainStreamError(ctx context.Context, gateway *gatewayclient.Client, err error) error {
	exit, exited := errors.AsType[utilexec.ExitError](err)
	switch {
	case err == nil, ctx.Err() != nil:
		return err
	case exited && exit.ExitStatus() > 128: // A signal killed the command, possibly because Seedbed stopped the Pod.
		return cmp.Or(t.stoppedError(ctx), err)
	case exited:
		return err
	case errors.Is(err, gatewayclient.ErrBroken):
		return t.explainLostCommand(ctx, gateway, err)
	}
	return notStarted(err)
}

// explainLostCommand returns an error that says what is known about a command that can no longer be observed because of cause.
func (t *target) explainLostCommand(ctx context.Context, gateway *gatewayclient.Client, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if stopped := t.stoppedError(ctx); stopped != nil {
		return stopped
	}
	if _, bound := binding.Of(t.Object()); !bound {
		return cause
	}
	ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
	defer cancel()
	if pods, err := gateway.Pods(ctx); err == nil && !anyContainerRuns(pods, gateway.Selection) {
		return fmt.Errorf("%w; the command is not running, because its container is not running", cause)
	}
	return fmt.Errorf("%w; %w in %s", cause, errMayRun, t)
}

// anyContainerRuns reports whether the container that selection chooses is running in any of the Pods.
func anyContainerRuns(pods []corev1.Pod, selection podaccess.Selection) bool {
	return slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		_, container, err := podaccess.Choose([]corev1.Pod{pod}, selection)
		return err == nil && podstatus.Container(&pod, container.Name).State.Running != nil
	})
}

// stoppedError returns an error if the workload's deadline, its deletion or a pause has stopped its Pod, and otherwise nil.
func (t *target) stoppedError(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
	defer cancel()
	// If the workload is gone, t keeps the state in which it was last seen.
	err := t.refresh(ctx)
	gone := errors.Is(err, errDeleted)
	if err != nil && !gone {
		return nil //nolint:nilerr // Without an answer from the hub, nothing is known to have stopped the Pod.
	}
	const format = "the command was stopped, because %s %s"
	now := time.Now()
	if deadline := deadlineOf(t.Workload); deadline != nil && !now.Before(deadline.Time) {
		return fmt.Errorf(format, t, "reached its shutdownTime, "+deadline.UTC().Format(time.RFC3339))
	}
	if gone || t.Object().GetDeletionTimestamp() != nil {
		return fmt.Errorf(format, t, "was deleted")
	}
	// A pause stops the command only if it deletes the Pod. A frozen command continues after the resume.
	pausable, _ := t.Workload.(workload.Pausable)
	if sandbox, ok := t.Object().(*agents.Sandbox); ok && pausable.PauseRequested(now) && len(sandbox.Spec.PersistentContents) == 0 && !pausable.Frozen() {
		return fmt.Errorf(format, t, "was paused")
	}
	return nil
}

// removeUnlessRunning is the last step of "run --rm". It calls remove, unless runErr says that the command may still be running.
func removeUnlessRunning(runErr error, remove func() error) error {
	if errors.Is(runErr, errMayRun) {
		return fmt.Errorf("%w, which was therefore not deleted", runErr)
	}
	return errors.Join(runErr, remove())
}
