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

// diagnosisTimeout bounds the calls that find out why a command was lost, since the hub may be what is down.
const diagnosisTimeout = 8 * time.Second

// errMayRun marks a failure after which the command in the workload may still be at work, so "run --rm" must not delete it.
var errMayRun = errors.New("the command may still run")

func notStarted(err error) error { return fmt.Errorf("the command was not started: %w", err) }

// explainEnd turns the error of a stream into one line that says whether its command still runs. A command's own exit code passes.
func (t *target) explainEnd(ctx context.Context, door *gatewayclient.Client, err error) error {
	exit, exited := errors.AsType[utilexec.ExitError](err)
	switch {
	case err == nil, ctx.Err() != nil:
		return err
	case exited && exit.ExitStatus() > 128: // a signal has ended it, which may have been Seedbed's
		return cmp.Or(t.whyStopped(ctx), err)
	case exited:
		return err
	case errors.Is(err, gatewayclient.ErrBroken):
		return t.explainLoss(ctx, door, err)
	}
	return notStarted(err)
}

// explainLoss says what is known of a command that is out of sight for that cause.
func (t *target) explainLoss(ctx context.Context, door *gatewayclient.Client, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if stopped := t.whyStopped(ctx); stopped != nil {
		return stopped
	}
	if _, bound := binding.Of(t.Object()); !bound {
		return cause
	}
	ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
	defer cancel()
	if pods, err := door.Pods(ctx); err == nil && !mayRunIn(pods, door.Wish) {
		return fmt.Errorf("%w; the command does not run, as its container does not", cause)
	}
	return fmt.Errorf("%w; %w in %s", cause, errMayRun, t)
}

// mayRunIn reports whether any container that the wish could stand for runs.
func mayRunIn(pods []corev1.Pod, wish podaccess.Selection) bool {
	return slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		_, container, err := podaccess.Choose([]corev1.Pod{pod}, wish)
		return err == nil && podstatus.Container(&pod, container.Name).State.Running != nil
	})
}

// whyStopped returns an error if the workload's deadline, its deletion or a pause has stopped its Pod.
func (t *target) whyStopped(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
	defer cancel()
	err := t.refresh(ctx)
	if err != nil && !errors.Is(err, errDeleted) {
		return nil //nolint:nilerr // with no word from the hub, nothing is known to have stopped it
	}
	cause := stopCause(t.Workload, err != nil, time.Now())
	if cause == "" {
		return nil
	}
	return fmt.Errorf("the command was stopped, because %s %s", t, cause)
}

// stopCause is pure. If the workload is gone, w is as it was last seen.
func stopCause(w workload.Workload, gone bool, now time.Time) string {
	if deadline := deadlineOf(w); deadline != nil && !now.Before(deadline.Time) {
		return "reached its shutdownTime, " + deadline.UTC().Format(time.RFC3339)
	}
	if gone || w.Object().GetDeletionTimestamp() != nil {
		return "was deleted"
	}
	if sandbox, ok := w.Object().(*agents.Sandbox); ok && w.(workload.Pausable).Rests(now) && len(sandbox.Spec.PersistentContents) == 0 && !w.(workload.Pausable).Frozen() {
		return "was paused"
	}
	return ""
}

// removeUnlessRunning is how "run --rm" ends: it calls remove, unless that would cut short a command that is only out of sight.
func removeUnlessRunning(outcome error, remove func() error) error {
	if errors.Is(outcome, errMayRun) {
		return fmt.Errorf("%w, which was therefore not deleted", outcome)
	}
	return errors.Join(outcome, remove())
}
