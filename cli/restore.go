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

// seedPatience is longer than a hub takes to give up on a spoke.
const seedPatience = 20 * time.Second

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a backup to a hub, which takes up the workloads that run",
		Long: `Restore a backup, from a file or with "-" from standard input, to a hub that was installed with the same --fleet-id.
It creates what the hub lacks, and can be run again. The hub takes the spokes over, and the workloads as they run.`,
		Args: cobra.ExactArgs(1),
	}
	return asTask(cmd, func(ctx context.Context, t task) error {
		b, err := readBackup(cmd, t.args[0])
		if err != nil {
			return fmt.Errorf("%s: %w", t.args[0], err)
		}
		outcome, err := b.Restore(ctx, t.client)
		if err != nil {
			return errors.Join(failuresOf(outcome), err)
		}
		t.say("Restored %d objects of %s, and left %d that were there.", outcome.Made, b.Taken.Format(time.RFC3339), outcome.Kept)
		return errors.Join(reportSeeds(ctx, t), failuresOf(outcome))
	})
}

func failuresOf(outcome backup.Outcome) error {
	if len(outcome.Failures) == 0 {
		return nil
	}
	return fmt.Errorf("%d object(s) were not restored; mend each cause, and run this again:\n%w", len(outcome.Failures), errors.Join(outcome.Failures...))
}

func readBackup(cmd *cobra.Command, path string) (*backup.Archive, error) {
	if path == "-" {
		return backup.Read(cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	return backup.Read(file)
}

// reportSeeds names each Seed that the hub cannot take over.
func reportSeeds(ctx context.Context, t task) error {
	seeds, deadline := &seedbed.SeedList{}, time.Now().Add(seedPatience)
	err := progress.Await(ctx, t.say, func(ctx context.Context) (string, error) {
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
		t.say("Seed %s is %s: %s", seed.Name, cmp.Or(seed.Status.Phase, "not checked yet"), cmp.Or(seed.Status.Message, "is the hub running?"))
	}
	if len(seeds.Items) > 0 {
		t.say(`Workloads that may run there wait until you have mended each, or released it with "seedbed failover SEED". Until then, all that are Fenced stay frozen.`)
	}
	t.say(`Work that is newer than the backup runs on: see "seedbed orphans".`)
	return nil
}
