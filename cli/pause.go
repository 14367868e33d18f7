package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newPause() *cobra.Command {
	return asPauseOrResume(true, &cobra.Command{
		Use:   "pause NAME",
		Short: "Pause a Sandbox, and wait until it is paused",
		Long: `Pause a Sandbox, and wait until it is paused. If the Sandbox has spec.persistentContents, its Pod is frozen. Otherwise
its Pod is deleted.`,
	})
}

func newResume() *cobra.Command {
	return asPauseOrResume(false, &cobra.Command{
		Use:   "resume NAME",
		Short: "Resume a Sandbox, and wait until it is ready",
		Long:  "Resume a Sandbox, and wait until it is ready. If the Sandbox's spec.pauseTime has passed, the command clears it. A Sandbox that\nis asleep wakes.",
	})
}

// asPauseOrResume sets up cmd to write paused into the spec of a Sandbox, and to wait until the spoke has acted on it.
func asPauseOrResume(paused bool, cmd *cobra.Command) *cobra.Command {
	hub, timeout := addClusterFlags(cmd, namespaced), addTimeoutFlag(cmd)
	condition, outcome := seedbed.WorkloadReady, "running"
	if paused {
		condition, outcome = agents.ConditionPaused, "paused"
	}
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), hub.completeWorkloads(workload.Sandboxes)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := hub.findWorkload(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		sandbox, ok := t.Object().(*agents.Sandbox)
		if !ok {
			return fmt.Errorf("%s cannot %s: only a Sandbox can", t, cmd.Name())
		}
		if !t.Finished() {
			if err := t.hub.Patch(cmd.Context(), sandbox, pausePatch(sandbox, paused, time.Now())); err != nil {
				return err
			}
			if err := t.waitForCondition(cmd, *timeout, condition, cmd.Name(), false); err != nil {
				return err
			}
		}
		if t.Finished() {
			return fmt.Errorf("%s %w", t, podaccess.CheckActive(t.Workload, time.Now()))
		}
		progress.To(cmd.OutOrStdout())("%s is %s.", t, outcome)
		if paused {
			warnAboutDeadline(cmd, t)
		}
		return nil
	}
	return cmd
}

// warnAboutDeadline tells the owner of a paused Sandbox that the pause does not postpone the Sandbox's deletion.
func warnAboutDeadline(cmd *cobra.Command, t *target) {
	// The namespace's maximum lifetime needs no separate check. A paused Sandbox has been placed, and the shutdownTime of a
	// placed Sandbox includes that lifetime.
	if deadline := deadlineOf(t.Workload); deadline != nil {
		warn(cmd, `Warning: a pause does not postpone the Sandbox's deadline. At its shutdownTime, %s (in %s), the Sandbox is deleted with its PVCs. To keep it longer, set a later spec.shutdownTime.`,
			deadline.UTC().Format(time.RFC3339), duration.HumanDuration(max(0, time.Until(deadline.Time))))
	}
}

// pausePatch returns the patch that sets spec.paused. A resume also clears a pauseTime that has passed, which would otherwise
// keep the Sandbox paused, and ends a sleep.
func pausePatch(sandbox *agents.Sandbox, paused bool, now time.Time) client.Patch {
	spec, status := &sandbox.Spec, &sandbox.Status
	// The spoke's clock may be ahead of this machine's. So a Sandbox that is Paused without spec.paused also counts as past its
	// pauseTime.
	pauseTimePassed := spec.PauseTime != nil && (!now.Before(spec.PauseTime.Time) || (!spec.Paused && status.Phase == agents.SandboxPaused && !sleep.IsSleep(status.PausedBy)))
	var clearTimer, wake string
	if !paused && pauseTimePassed {
		clearTimer = `,"pauseTime":null`
	}
	if !paused && status.Sleep.Cause != "" {
		wake = fmt.Sprintf(`,"metadata":{"annotations":{%q:"resume"}}`, seedbed.WakeAnnotation)
	}
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"paused":%t%s}%s}`, paused, clearTimer, wake))
}
