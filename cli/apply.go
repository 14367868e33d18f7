package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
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
	return cmd.Flags().Duration("wait", 0, "wait this long, such as 60s, for each workload to be ready, paused or finished, each pool stocked and each claim served")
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
		switch obj.GroupVersionKind() {
		case agents.GroupVersion.WithKind(agents.SandboxSetKind):
			err = errors.Join(err, awaitStock(cmd.Context(), c, obj, deadline))
		case agents.GroupVersion.WithKind(agents.SandboxClaimKind):
			err = errors.Join(err, awaitClaimed(cmd.Context(), c, obj, deadline))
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

// awaitApplied reads an object until state, which says how it falls short, returns nothing.
func awaitApplied(ctx context.Context, c client.Client, applied *unstructured.Unstructured, blank client.Object, deadline time.Time, state func(client.Object) (phase, message string)) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		obj := blank.DeepCopyObject().(client.Object)
		if err := c.Get(ctx, client.ObjectKeyFromObject(applied), obj); err != nil {
			return false, err
		}
		phase, message := state(obj)
		if phase != "" && time.Now().After(deadline) {
			return false, fmt.Errorf("%s is still %s: %s", nameOf(applied), phase, cmp.Or(message, "it has no news yet; is the hub running?"))
		}
		return phase == "", nil
	})
}

func awaitSettled(ctx context.Context, c client.Client, kind workload.Kind, applied *unstructured.Unstructured, deadline time.Time) error {
	return awaitApplied(ctx, c, applied, kind.New().Object(), deadline, func(obj client.Object) (string, string) {
		w := kind.Wrap(obj)
		status := w.Status()
		if w.Finished() || (w.Settled() && status.ObservedGeneration >= applied.GetGeneration()) {
			return "", ""
		}
		return workload.KnownPhase(w), status.Message
	})
}

func awaitStock(ctx context.Context, c client.Client, applied *unstructured.Unstructured, deadline time.Time) error {
	return awaitApplied(ctx, c, applied, &agents.SandboxSet{}, deadline, func(obj client.Object) (string, string) {
		set := obj.(*agents.SandboxSet)
		ready := ptr.Deref(meta.FindStatusCondition(set.Status.Conditions, agents.ConditionReady), metav1.Condition{})
		if set.Status.ObservedGeneration >= applied.GetGeneration() && ready.Status == metav1.ConditionTrue && set.Status.UpdatedAvailableReplicas >= set.Spec.Replicas {
			return "", ""
		}
		return fmt.Sprintf("at %d of %d in stock", set.Status.UpdatedAvailableReplicas, set.Spec.Replicas), cmp.Or(ready.Message, ready.Reason)
	})
}

// awaitClaimed also fails for a claim that has ended with less than it asked for.
func awaitClaimed(ctx context.Context, c client.Client, applied *unstructured.Unstructured, deadline time.Time) error {
	var shortfall error
	err := awaitApplied(ctx, c, applied, &agents.SandboxClaim{}, deadline, func(obj client.Object) (string, string) {
		claim := obj.(*agents.SandboxClaim)
		if claim.Status.Phase != agents.ClaimCompleted {
			return "claiming", claim.Status.Message
		}
		if wanted := ptr.Deref(claim.Spec.Replicas, 1); claim.Status.ClaimedReplicas < wanted {
			shortfall = fmt.Errorf("%s got %d of %d: %s", nameOf(applied), claim.Status.ClaimedReplicas, wanted, claim.Status.Message)
		}
		return "", ""
	})
	return cmp.Or(err, shortfall)
}
