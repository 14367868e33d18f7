package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/dashboard"
)

func newDashboard() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve a live, read-only web view of the fleet on this machine",
		Long: `Serve a live, read-only web view of the fleet on 127.0.0.1. The command prints a URL that contains a secret token.
Anyone on this machine who has that URL can see what your kubeconfig is allowed to read.`,
		Args: cobra.NoArgs,
	}
	hub := addClusterFlags(cmd, namespaced)
	port := cmd.Flags().Uint16P("port", "p", 8484, "local port to listen on, or 0 to choose a free port")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		c, err := hub.watchClient()
		if err != nil {
			return err
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", *port))
		if err != nil {
			return fmt.Errorf("%w: choose another port with --port", err)
		}
		config, _ := hub.restConfig() // watchClient has already loaded this config without an error.
		file, _ := hub.ToRawKubeConfigLoader().RawConfig()
		timeoutCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		options := dashboard.Options{Config: config, Client: c, Context: cmp.Or(*hub.Context, file.CurrentContext), Namespace: hub.visibleNamespace(timeoutCtx, c), Token: rand.Text()}
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "The dashboard is at http://%s/?%s=%s\nPress Ctrl-C to stop it.\n", listener.Addr(), dashboard.TokenParameter, options.Token)
		return dashboard.Serve(ctx, listener, options)
	}
	return cmd
}
