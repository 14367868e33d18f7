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
		Short: "Declare a Seed, and print a token with which its seedlet can join",
		Long: `Create a Seed, or use an existing Seed that is not connected, and print a join token for it. Pass the token to the
seedlet's Helm chart as the value join.token. The token only lets the seedlet give the hub a credential for that Seed.
The hub revokes the token once it has reached the spoke.`,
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

	cmd := &cobra.Command{Use: "token", Short: "Create join tokens, with which a spoke can register itself", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(create)
	return cmd
}

// hubAddress returns the URL and the certificate authority with which a seedlet reaches the hub. server is the value of
// --hub-server.
func hubAddress(ctx context.Context, t adminTask, server string) (address credential.HubAddress, err error) {
	if parsed, err := url.Parse(server); server != "" && (err != nil || parsed.Scheme != "https" || parsed.Host == "") {
		return address, fmt.Errorf("--hub-server must look like https://host:6443, not %q", server)
	}
	config, err := t.cluster.ToRESTConfig()
	if err != nil {
		return address, err
	}
	address.Server = server
	if server == "" {
		address.Server, address.ServerName = credential.ExternalServer(ctx, t.client, config.Host), config.ServerName
	}
	address.CA, err = membership.TrustedCA(ctx, t.client, config)
	return address, err
}
