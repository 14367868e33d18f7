package cli

import (
	"context"

	"github.com/spf13/cobra"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/membership"
)

func newLeave() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leave SEED",
		Short: "Take a Seed out of the fleet",
		Long: `Take a Seed out of the fleet. It gets no new workloads, and goes once those on it have been deleted.
Given the spoke's kubeconfig, this removes its seedlet too.`,
		Args: cobra.ExactArgs(1),
	}
	spoke := addSpokeFlags(cmd)
	keep := cmd.Flags().Bool("keep-workloads", false, "leave its workloads running, out of the hub's hands")
	force := cmd.Flags().Bool("force", false, "give up on a dead spoke, whatever may remain there")
	cmd.MarkFlagsMutuallyExclusive("keep-workloads", "force")

	return asTask(cmd, func(ctx context.Context, t task) (err error) {
		leave := &membership.Leave{Name: t.args[0], Hub: t.client, Say: t.say}
		switch {
		case *keep:
			leave.Mode = seedbed.LeaveKeepWorkloads
		case *force:
			leave.Mode = seedbed.LeaveForce
		}
		if spoke.given() {
			if _, leave.Spoke, err = spoke.connect(t.cluster); err != nil {
				return err
			}
		}
		return leave.Run(ctx)
	})
}
