package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/drain"
)

func newCordon() *cobra.Command {
	return asTask(&cobra.Command{
		Use:   "cordon SEED",
		Short: "Place nothing more on a Seed",
		Long:  "Place nothing more on a Seed. Its workloads stay, and can still resume and grow.",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, t task) error {
		if err := drain.Cordon(ctx, t.client, t.args[0]); err != nil {
			return err
		}
		t.say("Seed %s is cordoned.", t.args[0])
		return nil
	})
}

func newUncordon() *cobra.Command {
	return asTask(&cobra.Command{
		Use:   "uncordon SEED",
		Short: "Place workloads on a Seed again, and end any drain",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, t task) error {
		if err := drain.Uncordon(ctx, t.client, t.args[0]); err != nil {
			return err
		}
		t.say("Seed %s is uncordoned.", t.args[0])
		return nil
	})
}
