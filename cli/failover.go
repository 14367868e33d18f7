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
		Short: "Stop waiting for an unreachable Seed, and let its workloads fail over",
		Long: `Let the workloads of an unreachable Seed fail over as their policies say, even during a failover hold. After a restore,
this also stops the hub from waiting for that Seed. The effect lasts until the Seed is reachable again.

With --dead, you declare that nothing runs on the Seed any more. Workloads with the failover mode Never then fail over
too, and deletions stop waiting for the Seed. If the spoke is in fact still running, those workloads run twice.`,
		Args: cobra.ExactArgs(1),
	}
	dead := cmd.Flags().Bool("dead", false, "declare that the Seed's cluster is destroyed or permanently switched off")
	return asAdminTask(cmd, func(ctx context.Context, t adminTask) error {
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
				return fmt.Errorf(`the Seed %s is not reported as unreachable: to move its workloads away, run "seedbed drain %[1]s --move"`, seed.Name)
			}
			if access.Release == seedbed.ReleaseDead {
				release = seedbed.ReleaseDead // An earlier --dead is the stronger statement, so it is kept.
			}
			metav1.SetMetaDataAnnotation(&seed.ObjectMeta, seedbed.FailoverAnnotation, string(release))
			return t.client.Update(ctx, seed)
		})
		if err == nil {
			state := map[seedbed.Release]string{seedbed.ReleaseHeld: "is released", seedbed.ReleaseDead: "counts as dead"}[release]
			t.printf(`Seed %s %s until it is reachable again. If a workload does not fail over, its condition Movable says why.`, seed.Name, state)
		}
		return err
	})
}
