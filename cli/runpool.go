package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// runFromPool claims a Sandbox from a pool. The Sandbox's container is already running, so the command is run in it with exec.
func runFromPool(cmd *cobra.Command, args []string, c clusterFlags, flags *runFlags, timeout time.Duration) (err error) {
	for _, name := range []string{"image", "keep-memory", "env", "requests"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s cannot be used with --from-pool, because the Sandbox is already running as the pool's template specifies", name)
		}
	}
	command := args
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return errors.New("a name cannot be used with --from-pool, because the Sandbox already has one: put any command after --")
	}
	if len(command) == 0 && (flags.remove || flags.stdin) {
		return errors.New("with --from-pool, --rm and -i need a command, such as: -- sh")
	}
	claim, err := flags.newClaim(timeout, time.Now())
	if err != nil {
		return err
	}
	hub, err := c.createInNamespace(cmd.Context(), claim)
	if err != nil {
		return err
	}
	defer cancelOnHangup(cmd)()
	keepSandbox := false
	defer func() {
		remove := func() error { return deleteClaim(context.WithoutCancel(cmd.Context()), hub, claim, keepSandbox) }
		if keepSandbox {
			err = errors.Join(err, remove())
		} else {
			err = removeUnlessRunning(err, remove) // A claim that is not deleted here expires by its ttlAfterCompleted.
		}
	}()

	t, err := waitForClaimedSandbox(cmd, hub, claim, timeout)
	if err != nil {
		return err
	}
	keepSandbox = !flags.remove
	if len(command) == 0 {
		progress.To(cmd.OutOrStdout())("%s is %s on Seed %s.", t, t.Status().Phase, t.Object().GetLabels()[seedbed.SeedLabel])
		return nil
	}
	if keepSandbox {
		warn(cmd, "Claimed %s.", t)
	}
	gateway, err := c.gatewayFor(t)
	if err != nil {
		return err
	}
	return execIn(cmd, t, gateway, flags.terminalFlags, command)
}

func (f *runFlags) newClaim(timeout time.Duration, now time.Time) (*agents.SandboxClaim, error) {
	deadline, err := f.shutdownTime(now)
	claimTimeout := &metav1.Duration{Duration: max(timeout, time.Second)}
	return &agents.SandboxClaim{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "run-", Annotations: f.placementAnnotations()},
		Spec:       agents.SandboxClaimSpec{TemplateName: f.pool, ShutdownTime: deadline, ClaimTimeout: claimTimeout, WaitReadyTimeout: claimTimeout},
	}, err
}

// waitForClaimedSandbox waits until the claim has completed, and returns its Sandbox. It waits a little longer than the claim's
// own timeout, so that the hub can complete the claim and say why it got no Sandbox.
func waitForClaimedSandbox(cmd *cobra.Command, hub client.Client, claim *agents.SandboxClaim, timeout time.Duration) (*target, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), timeout+5*time.Second)
	defer cancel()
	err := progress.AwaitEvery(ctx, 25*time.Millisecond, progress.To(cmd.ErrOrStderr()), func(ctx context.Context) (string, error) {
		if err := hub.Get(ctx, client.ObjectKeyFromObject(claim), claim); err != nil || claim.Status.Phase == agents.ClaimCompleted {
			return "", err
		}
		return text.Join("a Sandbox of pool "+claim.Spec.TemplateName, claim.Status.Message), nil
	})
	if err != nil {
		return nil, err
	}
	if len(claim.Status.Sandboxes) == 0 {
		return nil, fmt.Errorf("the claim got no Sandbox: %s", claim.Status.Message)
	}
	t := &target{workload.Sandboxes.New(), workload.Sandboxes, hub}
	return t, hub.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: claim.Status.Sandboxes[0]}, t.Object())
}

// deleteClaim deletes the claim. Unless keepSandbox is set, it also deletes the Sandbox that the claim took.
func deleteClaim(ctx context.Context, hub client.Client, claim *agents.SandboxClaim, keepSandbox bool) error {
	if err := client.IgnoreNotFound(hub.Delete(ctx, claim)); err != nil || keepSandbox {
		return err
	}
	claimed := &agents.SandboxList{}
	errs := []error{hub.List(ctx, claimed, client.InNamespace(claim.Namespace), client.MatchingLabels{agents.ClaimNameLabel: claim.Name})}
	for i := range claimed.Items {
		if sandbox := &claimed.Items[i]; sandbox.Annotations[agents.OwnerAnnotation] == string(claim.UID) {
			errs = append(errs, client.IgnoreNotFound(hub.Delete(ctx, sandbox)))
		}
	}
	return errors.Join(errs...)
}
