package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

func newFailover() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "failover SEED",
		Short: "Stop waiting for a Seed that is out of reach",
		Long: `Let the workloads of a Seed that is out of reach fail over as their policies say, though the brake is on. After a restore,
it also ends the wait for that Seed. It holds until the Seed is back.

With --dead you say that nothing runs there any more. Then workloads with no failover move too, and deletions end.
If you are wrong, they run twice.`,
		Args: cobra.ExactArgs(1),
	}
	dead := cmd.Flags().Bool("dead", false, "the cluster is destroyed, or switched off for good")
	return asTask(cmd, func(ctx context.Context, t task) error {
		seed, release := &seedbed.Seed{}, seedbed.ReleaseHeld
		if *dead {
			release = seedbed.ReleaseDead
		}
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			if err := t.client.Get(ctx, client.ObjectKey{Name: t.args[0]}, seed); err != nil {
				return err
			}
			access := seedstatus.AccessTo(seed.Name, seed)
			if !access.Down() {
				return fmt.Errorf(`the Seed %s is not out of reach: to empty it, run "seedbed drain %[1]s --move"`, seed.Name)
			}
			if access.Release == seedbed.ReleaseDead {
				release = seedbed.ReleaseDead // which says more, and so stands
			}
			metav1.SetMetaDataAnnotation(&seed.ObjectMeta, seedbed.FailoverAnnotation, string(release))
			return t.client.Update(ctx, seed)
		})
		if err == nil {
			state := map[seedbed.Release]string{seedbed.ReleaseHeld: "is released", seedbed.ReleaseDead: "counts as dead"}[release]
			t.say(`Seed %s %s until it is back. A workload that stays says why in its condition Movable.`, seed.Name, state)
		}
		return err
	})
}
