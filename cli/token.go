package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/membership"
)

func newToken() *cobra.Command {
	create := &cobra.Command{
		Use:   "create NAME",
		Short: "Declare a Seed, and print a token with which its seedlet can join",
		Long: `Create a Seed, or use an existing Seed that is not connected, and print a join token for it. Pass the token to the
seedlet's Helm chart as the value join.token. The token only lets the seedlet give the hub a credential for that Seed.
With --tunnel, it only opens that Seed's link. The hub revokes the token once it has reached the spoke.`,
		Args: cobra.ExactArgs(1),
	}
	seed := addSeedFlags(create)
	ttl := create.Flags().Duration("ttl", time.Hour, "how long the token is valid, from 10m to 24h")
	server := create.Flags().String("hub-server", "", "URL at which the spoke reaches the hub's API server (default: the URL in the kubeconfig)")

	asAdminTask(create, func(ctx context.Context, t adminTask) error {
		declaration, err := seed.declarationFor(t.args[0])
		if err != nil {
			return err
		}
		config, err := t.cluster.ToRESTConfig()
		if err != nil {
			return err
		}
		address, err := membership.HubAddress(ctx, t.client, config, *server)
		if err != nil {
			return err
		}
		token, err := membership.CreateToken(ctx, t.client, declaration, address, *ttl)
		if err != nil {
			return err
		}
		create.PrintErrf("This token registers Seed %s with the hub at %s, until %s.\n", token.Seed, cmp.Or(token.OwnAddress, &token.Hub).Server, token.Expires.UTC().Format(time.RFC3339))
		_, err = fmt.Fprintln(create.OutOrStdout(), token.Encode())
		return err
	})

	cmd := &cobra.Command{Use: "token", Short: "Create and revoke the tokens with which a spoke registers itself and dials the hub", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(create, newTokenRevoke())
	return cmd
}

func newTokenRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke SEED",
		Short: "Revoke a Seed's join token and its link credential",
		Long: `Revoke a Seed's join token and its link credential. The hub closes the links that were opened with them within seconds.
A tunnelled Seed is then unreachable until you join it again, and its workloads fail over as their policies say. For a
direct Seed, or that of a ManagedCluster, the hub issues a new link credential if the Seed needs one.`,
		Args: cobra.ExactArgs(1),
	}
	return asAdminTask(cmd, func(ctx context.Context, t adminTask) error {
		seed := &seedbed.Seed{}
		if err := t.client.Get(ctx, client.ObjectKey{Name: t.args[0]}, seed); err != nil {
			return err
		}
		if err := membership.RevokeCredentials(ctx, t.client, seed.Name); err != nil {
			return err
		}
		t.printf("The join token and the link credential of Seed %s no longer work.", seed.Name)
		if seed.Spec.Connection.Tunnel {
			t.printf(`The Seed is unreachable until you run "seedbed join %s --tunnel --spoke-kubeconfig FILE", or give its seedlet a new token.`, seed.Name)
		}
		return nil
	})
}
