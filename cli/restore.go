package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/backup"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

// seedHealthTimeout is how long a restore waits for the Seeds to become Healthy. It is longer than the hub takes to find that a
// spoke is unreachable.
const seedHealthTimeout = 20 * time.Second

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a backup to a hub, which then adopts the running workloads",
		Long: `Restore a backup from FILE, or from standard input if FILE is "-". The hub must have been installed with the backup's
--fleet-id. The command creates only the objects that the hub lacks, so you can run it again. The hub then takes over
the spokes, and adopts the running workloads without restarting them.`,
		Args: cobra.ExactArgs(1),
	}
	return asAdminTask(cmd, func(ctx context.Context, t adminTask) error {
		b, err := readBackup(cmd, t.args[0])
		if err != nil {
			return fmt.Errorf("%s: %w", t.args[0], err)
		}
		outcome, err := b.Restore(ctx, t.client)
		if err != nil {
			return errors.Join(restoreFailures(outcome), err)
		}
		t.printf("Restored %d objects from the backup of %s, and kept %d that already existed.", outcome.Created, b.Taken.Format(time.RFC3339), outcome.Existing)
		return errors.Join(reportUnhealthySeeds(ctx, t), restoreFailures(outcome))
	})
}

func restoreFailures(outcome backup.Outcome) error {
	if len(outcome.Failures) == 0 {
		return nil
	}
	return fmt.Errorf("%d object(s) were not restored; fix each cause, and run this command again:\n%w", len(outcome.Failures), errors.Join(outcome.Failures...))
}

func readBackup(cmd *cobra.Command, path string) (*backup.Archive, error) {
	if path == "-" {
		return backup.Read(cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller adds the path.
	}
	defer func() { _ = file.Close() }()
	return backup.Read(file)
}

// reportUnhealthySeeds waits for the hub to take over its Seeds, and then prints each Seed that is still not Healthy.
func reportUnhealthySeeds(ctx context.Context, t adminTask) error {
	seeds := &seedbed.SeedList{}
	deadline := time.Now().Add(seedHealthTimeout)
	err := progress.Await(ctx, t.printf, func(ctx context.Context) (string, error) {
		if err := t.client.List(ctx, seeds); err != nil {
			return "", err
		}
		seeds.Items = slices.DeleteFunc(seeds.Items, func(seed seedbed.Seed) bool { return seedstatus.Healthy(&seed) })
		if len(seeds.Items) == 0 || time.Now().After(deadline) {
			return "", nil
		}
		return "the hub to reach its Seeds", nil
	})
	if err != nil {
		return err
	}
	for _, seed := range seeds.Items {
		t.printf("Seed %s is %s: %s", seed.Name, cmp.Or(seed.Status.Phase, "not checked yet"), cmp.Or(seed.Status.Message, "check that the hub is running"))
	}
	if len(seeds.Items) > 0 {
		t.printf(`Workloads that may be running on these Seeds wait until you fix each Seed, or release it with "seedbed failover SEED". Until then, all Fenced workloads stay frozen.`)
	}
	t.printf(`Workloads that were created after the backup keep running. To list them, run "seedbed orphans".`)
	return nil
}
