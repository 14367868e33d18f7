package cli

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/membership"
	"github.com/seedbed-dev/seedbed/internal/credential"
)

func newToken() *cobra.Command {
	create := &cobra.Command{
		Use:   "create NAME",
		Short: "Declare a Seed, and print a token with which its seedlet registers",
		Long: `Declare a Seed, or take one that is declared and not connected, and print a token for the seedlet chart's
value join.token. The token can only hand over that Seed's credential. The hub revokes it on first contact.`,
		Args: cobra.ExactArgs(1),
	}
	seed := addSeedFlags(create)
	ttl := create.Flags().Duration("ttl", time.Hour, "how long the token lasts, from 10m to 24h")
	server := create.Flags().String("hub-server", "", "the URL of the hub's API server, as the spoke sees it (default: the kubeconfig's)")

	asTask(create, func(ctx context.Context, t task) error {
		declaration, err := seed.declare(t.args[0])
		if err != nil {
			return err
		}
		address, err := hubAddress(ctx, t, *server)
		if err != nil {
			return err
		}
		token, err := membership.CreateToken(ctx, t.client, declaration, address, *ttl)
		if err != nil {
			return err
		}
		create.PrintErrf("This token registers Seed %s with the hub at %s, until %s.\n", token.Seed, address.Server, token.Expires.UTC().Format(time.RFC3339))
		_, err = fmt.Fprintln(create.OutOrStdout(), token.Encode())
		return err
	})

	cmd := &cobra.Command{Use: "token", Short: "Make join tokens", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(create)
	return cmd
}

func hubAddress(ctx context.Context, t task, server string) (address credential.HubAddress, err error) {
	if parsed, err := url.Parse(server); server != "" && (err != nil || parsed.Scheme != "https" || parsed.Host == "") {
		return address, fmt.Errorf("--hub-server must look like https://host:6443, not %q", server)
	}
	config, err := t.cluster.ToRESTConfig()
	if err != nil {
		return address, err
	}
	if address.Server = server; server == "" {
		address.Server, address.ServerName = credential.ServerForOthers(ctx, t.client, config.Host), config.ServerName
	}
	address.CA, err = membership.TrustedCA(ctx, t.client, config)
	return address, err
}
