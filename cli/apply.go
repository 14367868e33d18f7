package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const pollInterval = 200 * time.Millisecond

func newApply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Create or update objects on the hub",
		Long:  `Create or update objects on the hub, as "kubectl apply --server-side --force-conflicts" does.`,
		Args:  cobra.NoArgs,
	}
	files, patience := addFileFlags(cmd), addWaitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, objects, err := files.read()
		if err != nil {
			return err
		}
		return applyAll(cmd, c, objects, *patience)
	}
	return cmd
}

func addWaitFlag(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("wait", 0, "wait this long, such as 60s, for each workload to be ready, paused or finished")
}

func applyAll(cmd *cobra.Command, c client.Client, objects []*unstructured.Unstructured, patience time.Duration) error {
	err := forEach(cmd, objects, "applied", func(obj *unstructured.Unstructured) error {
		return c.Apply(cmd.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("seedbed"), client.ForceOwnership)
	})
	if err != nil || patience <= 0 {
		return err
	}
	deadline := time.Now().Add(patience)
	for _, obj := range objects {
		if kind := workload.KindOf(obj.GroupVersionKind().GroupKind()); kind != nil {
			err = errors.Join(err, awaitSettled(cmd.Context(), c, kind, obj, deadline))
		}
	}
	return err
}

// forEach carries on past an object that fails, as kubectl does.
func forEach(cmd *cobra.Command, objects []*unstructured.Unstructured, done string, do func(*unstructured.Unstructured) error) error {
	var errs []error
	for _, obj := range objects {
		if err := do(obj); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", nameOf(obj), err))
			continue
		}
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), text.Printable(nameOf(obj)), done)
	}
	return errors.Join(errs...)
}

func awaitSettled(ctx context.Context, c client.Client, kind workload.Kind, obj *unstructured.Unstructured, deadline time.Time) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		w := kind.New()
		if err := c.Get(ctx, client.ObjectKeyFromObject(obj), w.Object()); err != nil {
			return false, err
		}
		status := w.Status()
		if w.Finished() || (w.Settled() && status.ObservedGeneration >= obj.GetGeneration()) {
			return true, nil
		}
		if time.Now().After(deadline) {
			return false, fmt.Errorf("%s is still %s: %s", nameOf(obj),
				cmp.Or(status.Phase, workload.PhasePending), cmp.Or(status.Message, "it has no news yet; is the hub running?"))
		}
		return false, nil
	})
}
