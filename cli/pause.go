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
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newPause() *cobra.Command {
	return asSwitch(true, &cobra.Command{
		Use:   "pause NAME",
		Short: "Pause a Sandbox, and wait until it is",
		Long:  "Pause a Sandbox, and wait until it is. With spec.persistentContents its Pod is frozen, and without them it is deleted.",
	})
}

func newResume() *cobra.Command {
	return asSwitch(false, &cobra.Command{
		Use:   "resume NAME",
		Short: "Resume a Sandbox, and wait until it is ready",
		Long:  "Resume a Sandbox, and wait until it is ready. A pauseTime that has passed is cleared.",
	})
}

func asSwitch(paused bool, cmd *cobra.Command) *cobra.Command {
	hub, limit := addClusterFlags(cmd, namespaced), addTimeoutFlag(cmd)
	condition, outcome := seedbed.WorkloadReady, "running"
	if paused {
		condition, outcome = agents.ConditionPaused, "paused"
	}
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), hub.completeWorkloads(workload.Sandboxes)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := hub.workload(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		sandbox, ok := t.Object().(*agents.Sandbox)
		if !ok {
			return fmt.Errorf("%s cannot %s: only a Sandbox can", t, cmd.Name())
		}
		if !t.Finished() {
			if err := t.hub.Patch(cmd.Context(), sandbox, switchPatch(sandbox, paused, time.Now())); err != nil {
				return err
			}
			if err := t.await(cmd, *limit, condition, cmd.Name(), false); err != nil {
				return err
			}
		}
		if t.Finished() {
			return fmt.Errorf("%s %w", t, podaccess.Awake(t.Workload, time.Now()))
		}
		progress.To(cmd.OutOrStdout())("%s is %s.", t, outcome)
		if paused {
			warnOfDeadline(cmd, t)
		}
		return nil
	}
	return cmd
}

// warnOfDeadline tells the owner of a paused Sandbox that the pause does not put off its deletion.
func warnOfDeadline(cmd *cobra.Command, t *target) {
	// A placed Sandbox has its namespace's lifetime in its shutdownTime, and one that is paused has been placed.
	if deadline := deadlineOf(t.Workload); deadline != nil {
		warn(cmd, `Warning: a pause does not stop its deadline. At its shutdownTime, %s (in %s), the Sandbox is deleted with its volumes. To keep it longer, set a later spec.shutdownTime.`,
			deadline.UTC().Format(time.RFC3339), duration.HumanDuration(max(0, time.Until(deadline.Time))))
	}
}

func switchPatch(sandbox *agents.Sandbox, paused bool, now time.Time) client.Patch {
	spec := &sandbox.Spec
	// The spoke's clock may be ahead of this one.
	fired := spec.PauseTime != nil && (!now.Before(spec.PauseTime.Time) || (!spec.Paused && sandbox.Status.Phase == agents.SandboxPaused))
	if !paused && fired {
		return client.RawPatch(types.MergePatchType, []byte(`{"spec":{"paused":false,"pauseTime":null}}`))
	}
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"paused":%t}}`, paused))
}
