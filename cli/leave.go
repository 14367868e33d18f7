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
		Short: "Remove a Seed from the fleet",
		Long: `Remove a Seed from the fleet. The Seed gets no new workloads, and is deleted once all its workloads have been deleted.
With --spoke-kubeconfig or --spoke-context, the command also uninstalls the seedlet from the spoke.`,
		Args: cobra.ExactArgs(1),
	}
	spoke := addSpokeFlags(cmd)
	keep := cmd.Flags().Bool("keep-workloads", false, "leave the Seed's workloads running on the spoke, where the hub no longer manages them")
	force := cmd.Flags().Bool("force", false, "remove the Seed of a dead spoke at once, even if workloads may remain there")
	cmd.MarkFlagsMutuallyExclusive("keep-workloads", "force")

	return asAdminTask(cmd, func(ctx context.Context, t adminTask) (err error) {
		leave := &membership.Leave{Name: t.args[0], Hub: t.client, Printf: t.printf}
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
