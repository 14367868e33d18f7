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
		Use:     "apply -f FILE",
		Short:   "Create or update objects on the hub",
		Long:    `Create or update objects on the hub, as "kubectl apply --server-side --force-conflicts" does.`,
		Example: "  seedbed apply -f box.yaml --wait 60s",
		Args:    cobra.NoArgs,
	}
	hub, files, timeout := addClusterFlags(cmd, namespaced), addManifestFlags(cmd), addWaitFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, objects, err := files.read(hub)
		if err != nil {
			return err
		}
		return applyAll(cmd, c, objects, *timeout)
	}
	return cmd
}

func addWaitFlag(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("wait", 0, "wait up to this long, such as 60s, until each workload is ready, paused or finished, each pool is full, and each claim is served")
}

// applyAll applies the objects. If timeout is positive, it then waits for the workloads, pools and claims among them.
func applyAll(cmd *cobra.Command, c client.Client, objects []*unstructured.Unstructured, timeout time.Duration) error {
	err := forEach(cmd, objects, "applied", func(obj *unstructured.Unstructured) error {
		return c.Apply(cmd.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("seedbed"), client.ForceOwnership)
	})
	if err != nil || timeout <= 0 {
		return err
	}
	deadline := time.Now().Add(timeout)
	for _, obj := range objects {
		if kind := workload.KindOf(obj.GroupVersionKind().GroupKind()); kind != nil {
			err = errors.Join(err, waitForWorkload(cmd.Context(), c, kind, obj, deadline))
		}
		switch obj.GroupVersionKind() {
		case agents.GroupVersion.WithKind(agents.SandboxSetKind):
			err = errors.Join(err, waitForPool(cmd.Context(), c, obj, deadline))
		case agents.GroupVersion.WithKind(agents.SandboxClaimKind):
			err = errors.Join(err, waitForClaim(cmd.Context(), c, obj, deadline))
		}
	}
	return err
}

// forEach calls action for each object, and prints the object's name and verb if that succeeds. Like kubectl, it continues after
// an object has failed.
func forEach(cmd *cobra.Command, objects []*unstructured.Unstructured, verb string, action func(*unstructured.Unstructured) error) error {
	var errs []error
	for _, obj := range objects {
		if err := action(obj); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", nameOf(obj), err))
			continue
		}
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), text.Printable(nameOf(obj)), verb)
	}
	return errors.Join(errs...)
}

// waitForObject polls an applied object until pendingState returns an empty phase. Until then, pendingState describes the
// object's state for the error that is returned at the deadline.
func waitForObject(ctx context.Context, c client.Client, applied *unstructured.Unstructured, empty client.Object, deadline time.Time, pendingState func(client.Object) (phase, message string)) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		obj := empty.DeepCopyObject().(client.Object)
		if err := c.Get(ctx, client.ObjectKeyFromObject(applied), obj); err != nil {
			return false, err
		}
		phase, message := pendingState(obj)
		if phase != "" && time.Now().After(deadline) {
			return false, fmt.Errorf("%s is still %s: %s", nameOf(applied), phase, cmp.Or(message, "it has no status message yet, so check that the hub is running"))
		}
		return phase == "", nil
	})
}

func waitForWorkload(ctx context.Context, c client.Client, kind workload.Kind, applied *unstructured.Unstructured, deadline time.Time) error {
	return waitForObject(ctx, c, applied, kind.New().Object(), deadline, func(obj client.Object) (string, string) {
		w := kind.Wrap(obj)
		status := w.Status()
		current := status.ObservedGeneration >= applied.GetGeneration()
		switch update := status.Condition(agents.ConditionInplaceUpdate); {
		case w.Finished():
			return "", ""
		case current && update != nil && update.Reason == agents.ReasonFailed && !w.RolledOut():
			return "not updated", update.Message
		case current && w.Settled():
			return "", ""
		}
		return workload.KnownPhase(w), status.Message
	})
}

func waitForPool(ctx context.Context, c client.Client, applied *unstructured.Unstructured, deadline time.Time) error {
	return waitForObject(ctx, c, applied, &agents.SandboxSet{}, deadline, func(obj client.Object) (string, string) {
		set := obj.(*agents.SandboxSet)
		ready := ptr.Deref(meta.FindStatusCondition(set.Status.Conditions, agents.ConditionReady), metav1.Condition{})
		if set.Status.ObservedGeneration >= applied.GetGeneration() && ready.Status == metav1.ConditionTrue && set.Status.UpdatedAvailableReplicas >= set.Spec.Replicas {
			return "", ""
		}
		return fmt.Sprintf("at %d of %d ready members", set.Status.UpdatedAvailableReplicas, set.Spec.Replicas), cmp.Or(ready.Message, ready.Reason)
	})
}

// waitForClaim waits until a claim has completed. It fails if the claim got fewer Sandboxes than it asked for.
func waitForClaim(ctx context.Context, c client.Client, applied *unstructured.Unstructured, deadline time.Time) error {
	var shortfallErr error
	err := waitForObject(ctx, c, applied, &agents.SandboxClaim{}, deadline, func(obj client.Object) (string, string) {
		claim := obj.(*agents.SandboxClaim)
		if claim.Status.Phase != agents.ClaimCompleted {
			return "claiming", claim.Status.Message
		}
		if wanted := ptr.Deref(claim.Spec.Replicas, 1); claim.Status.ClaimedReplicas < wanted {
			shortfallErr = fmt.Errorf("%s got only %d of %d Sandboxes: %s", nameOf(applied), claim.Status.ClaimedReplicas, wanted, claim.Status.Message)
		}
		return "", ""
	})
	return cmp.Or(err, shortfallErr)
}
