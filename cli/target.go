package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// target is the workload that a command acts on.
type target struct {
	workload.Workload
	kind workload.Kind
	hub  client.Client
}

func (t *target) String() string        { return workload.NameOf(t.kind, t.Workload) }
func (t *target) key() client.ObjectKey { return client.ObjectKeyFromObject(t.Object()) }

var errDeleted = errors.New("has been deleted")

// refresh reads the workload again. It fails with errDeleted if the workload is gone, or has been replaced by another of the same
// name.
func (t *target) refresh(ctx context.Context) error {
	latest := t.kind.New()
	if err := t.hub.Get(ctx, t.key(), latest.Object()); client.IgnoreNotFound(err) != nil {
		return err
	}
	if latest.Object().GetUID() != t.Object().GetUID() {
		return fmt.Errorf("%s %w", t, errDeleted)
	}
	t.Workload = latest
	return nil
}

// findWorkload returns the workload that NAME or KIND/NAME refers to, in the namespace that the flags select. A NAME without a
// kind must match exactly one workload.
func (c clusterFlags) findWorkload(ctx context.Context, name string) (*target, error) {
	hub, err := c.hubClient()
	if err != nil {
		return nil, err
	}
	key, kinds := client.ObjectKey{Name: name}, workload.Kinds()
	if key.Namespace, _, err = c.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, err
	}
	if kindName, objectName, qualified := strings.Cut(name, "/"); qualified {
		kind := workload.KindNamed(kindName)
		if kind == nil {
			return nil, fmt.Errorf("%s is not a workload kind: use sandbox, erda or podspecapp, or use kubectl for other kinds", kindName)
		}
		key.Name, kinds = objectName, []workload.Kind{kind}
	}
	var found *target
	var forbidden error
	for _, kind := range kinds {
		w := kind.New()
		switch err := hub.Get(ctx, key, w.Object()); {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err):
			forbidden = cmp.Or(forbidden, err)
		case err != nil:
			return nil, err
		case found != nil:
			return nil, fmt.Errorf("the name is ambiguous: use %s/%s or %s/%[2]s", found.kind.Name(), name, kind.Name())
		default:
			found = &target{w, kind, hub}
		}
	}
	if found == nil {
		return nil, cmp.Or(forbidden, fmt.Errorf(`namespace %s has no workload %s: "seedbed status" lists the workloads`, key.Namespace, name))
	}
	return found, nil
}

// deadlineOf returns the time at which the hub will delete a workload, or nil if the workload has no deadline.
func deadlineOf(w workload.Workload) *metav1.Time {
	b, _ := binding.Of(w.Object())
	return workload.EffectiveDeadline(w, b)
}

func addTimeoutFlag(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("timeout", 5*time.Minute, "how long to wait for the Sandbox before giving up")
}

// permanentReasons are the reasons that do not go away until a person changes something, so waiting is pointless.
var permanentReasons = []string{seedbed.ReasonInvalidSpec, seedbed.ReasonInvalidSelector, seedbed.ReasonNotAllowed, seedbed.ReasonSeedUnable}

// waitForCondition returns when the workload has finished, or when the spoke has acted on the current spec and the condition is
// True. verb names the awaited change in messages, such as "start". An outage of the hub or the Seed is an error, unless
// retryOutages is set.
func (t *target) waitForCondition(cmd *cobra.Command, timeout time.Duration, conditionType, verb string, retryOutages bool) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
	defer cancel()
	generation := t.Object().GetGeneration()
	return progress.AwaitEvery(ctx, 100*time.Millisecond, progress.To(cmd.ErrOrStderr()), func(ctx context.Context) (string, error) {
		if err := t.refresh(ctx); err != nil && retryOutages && ctx.Err() == nil && !errors.Is(err, errDeleted) {
			return "the hub to answer again", nil //nolint:nilerr // The next poll tries again.
		} else if err != nil {
			return "", err
		}
		status := t.Status()
		ready, cause := status.Condition(seedbed.WorkloadReady), status.BlockingCondition()
		current := status.ObservedGeneration >= generation
		switch {
		case t.Finished(), current && meta.IsStatusConditionTrue(status.Conditions, conditionType):
			return "", nil
		case ready != nil && ready.Status == metav1.ConditionUnknown && !retryOutages:
			return "", fmt.Errorf("%s will %s once it can be reached: %s", t, verb, ready.Message)
		case cause != nil && cause.ObservedGeneration >= generation && slices.Contains(permanentReasons, cause.Reason):
			return "", fmt.Errorf("%s cannot %s: %s", t, verb, cause.Message)
		case cause == nil && !current:
			status.Message = "" // The message describes the previous spec.
		}
		return text.Join(fmt.Sprint(t, " to ", verb), strings.TrimSuffix(status.Message, ".")), nil
	})
}
