package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/membership"
)

func newJoin() *cobra.Command {
	join := &membership.Join{}
	cmd := &cobra.Command{
		Use:   "join NAME --spoke-kubeconfig FILE",
		Short: "Make a cluster a Seed of the hub",
		Long: `Make a cluster a Seed: install its seedlet, give the hub a credential with only the rights that it
needs there, and wait until the Seed is Healthy. Your own credential for the spoke stays on this machine.

It is safe to repeat. Doing so upgrades the seedlet, and mends a credential that has lapsed.`,
		Args: cobra.ExactArgs(1),
	}
	spoke, seed, chart := addSpokeFlags(cmd), addSeedFlags(cmd), addChartFlags(cmd)
	join.Terms.AddFlags(cmd.Flags())
	cmd.Flags().StringSliceVar(&join.AdoptNamespaces, "adopt-namespace", nil, "a namespace of the spoke's own, such as default, that workloads may use")
	runtime := cmd.Flags().String("sandbox-runtime", "", `"builtin" (the default), or "external" to leave Sandboxes to another controller`)

	return asTask(cmd, func(ctx context.Context, t task) (err error) {
		if !spoke.given() {
			return errors.New("name the spoke with --spoke-kubeconfig or --spoke-context")
		}
		if join.Declaration, err = seed.declare(t.args[0]); err != nil {
			return err
		}
		if join.Values, err = chart.values(); err != nil {
			return err
		}
		if *runtime != "" {
			join.Values["sandboxRuntime"] = *runtime
		}
		if join.SpokeConfig, join.Spoke, err = spoke.connect(t.cluster); err != nil {
			return err
		}
		join.Hub, join.Say = t.client, t.say
		if err := join.Run(ctx); err != nil {
			return err
		}
		t.say("Seed %s has joined the fleet.", join.Name)
		return nil
	})
}
