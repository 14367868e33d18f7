package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/text"
)

func addTimeoutFlag(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("timeout", 5*time.Minute, "how long to wait")
}

// hopeless lists the reasons that only a person can remove.
var hopeless = []string{seedbed.ReasonInvalidSpec, seedbed.ReasonInvalidSelector, seedbed.ReasonNotAllowed, seedbed.ReasonSeedUnable}

// await returns once the workload has finished, or the spoke has acted on its spec and the condition is True.
// With outlast, it waits through an outage of the hub or of the Seed, where it would otherwise fail.
func (t *target) await(cmd *cobra.Command, limit time.Duration, conditionType, what string, outlast bool) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), limit)
	defer cancel()
	generation := t.Object().GetGeneration()
	return progress.AwaitEvery(ctx, 100*time.Millisecond, progress.To(cmd.ErrOrStderr()), func(ctx context.Context) (string, error) {
		if err := t.refresh(ctx); err != nil && outlast && ctx.Err() == nil && !errors.Is(err, errDeleted) {
			return "the hub to answer again", nil //nolint:nilerr // the next poll tries again
		} else if err != nil {
			return "", err
		}
		status := t.Status()
		ready, obstacle, current := status.Condition(seedbed.WorkloadReady), status.Obstacle(), status.ObservedGeneration >= generation
		switch {
		case t.Finished(), current && meta.IsStatusConditionTrue(status.Conditions, conditionType):
			return "", nil
		case ready != nil && ready.Status == metav1.ConditionUnknown && !outlast:
			return "", fmt.Errorf("%s is to %s once it can be reached: %s", t, what, ready.Message)
		case obstacle != nil && obstacle.ObservedGeneration >= generation && slices.Contains(hopeless, obstacle.Reason):
			return "", fmt.Errorf("%s cannot %s: %s", t, what, obstacle.Message)
		case obstacle == nil && !current:
			status.Message = "" // it is about the spec before
		}
		return text.Join(fmt.Sprint(t, " to ", what), strings.TrimSuffix(status.Message, ".")), nil
	})
}
