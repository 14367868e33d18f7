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

// runFromPool claims a Sandbox. Its container runs already, so a command is run beside that.
func runFromPool(cmd *cobra.Command, args []string, c cluster, flags *runFlags, limit time.Duration) (err error) {
	for _, name := range []string{"image", "keep-memory", "env", "requests"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("with --from-pool the Sandbox runs already, as the pool's template says, so --%s cannot apply", name)
		}
	}
	command := args
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return errors.New("with --from-pool the Sandbox has its name already: give none, and put any command after --")
	}
	if len(command) == 0 && (flags.remove || flags.stdin) {
		return errors.New("with --from-pool, --rm and -i need a command, such as: -- sh")
	}
	claim, err := flags.claim(limit, time.Now())
	if err != nil {
		return err
	}
	hub, err := c.create(cmd.Context(), claim)
	if err != nil {
		return err
	}
	defer outliveHangup(cmd)()
	keep := false
	defer func() {
		remove := func() error { return withdraw(context.WithoutCancel(cmd.Context()), hub, claim, keep) }
		if keep {
			err = errors.Join(err, remove())
		} else {
			err = removeUnlessRunning(err, remove) // a claim that is left goes by its own ttlAfterCompleted
		}
	}()

	t, err := awaitClaim(cmd, hub, claim, limit)
	if err != nil {
		return err
	}
	if keep = !flags.remove; len(command) == 0 {
		progress.To(cmd.OutOrStdout())("%s is %s on Seed %s.", t, t.Status().Phase, t.Object().GetLabels()[seedbed.SeedLabel])
		return nil
	}
	if keep {
		progress.To(cmd.ErrOrStderr())("Claimed %s.", t)
	}
	door, err := c.door(t)
	if err != nil {
		return err
	}
	return execIn(cmd, t, door, flags.terminal, command)
}

func (f *runFlags) claim(limit time.Duration, now time.Time) (*agents.SandboxClaim, error) {
	deadline, err := f.deadline(now)
	patience := &metav1.Duration{Duration: max(limit, time.Second)}
	return &agents.SandboxClaim{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "run-", Annotations: f.wishes()},
		Spec:       agents.SandboxClaimSpec{TemplateName: f.pool, ShutdownTime: deadline, ClaimTimeout: patience, WaitReadyTimeout: patience},
	}, err
}

// awaitClaim leaves the hub a moment to end the claim itself, and say why.
func awaitClaim(cmd *cobra.Command, hub client.Client, claim *agents.SandboxClaim, limit time.Duration) (*target, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), limit+5*time.Second)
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
		return nil, fmt.Errorf("got no Sandbox: %s", claim.Status.Message)
	}
	t := &target{workload.Sandboxes.New(), workload.Sandboxes, hub}
	return t, hub.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: claim.Status.Sandboxes[0]}, t.Object())
}

// withdraw deletes the claim and, unless that is to be kept, what it took.
func withdraw(ctx context.Context, hub client.Client, claim *agents.SandboxClaim, keep bool) error {
	if err := client.IgnoreNotFound(hub.Delete(ctx, claim)); err != nil || keep {
		return err
	}
	taken := &agents.SandboxList{}
	errs := []error{hub.List(ctx, taken, client.InNamespace(claim.Namespace), client.MatchingLabels{agents.ClaimNameLabel: claim.Name})}
	for i := range taken.Items {
		if sandbox := &taken.Items[i]; sandbox.Annotations[agents.OwnerAnnotation] == string(claim.UID) {
			errs = append(errs, client.IgnoreNotFound(hub.Delete(ctx, sandbox)))
		}
	}
	return errors.Join(errs...)
}
