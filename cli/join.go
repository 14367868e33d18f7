package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/membership"
	"github.com/seedbed-dev/seedbed/internal/link"
)

func newJoin() *cobra.Command {
	join := &membership.Join{}
	cmd := &cobra.Command{
		Use:   "join NAME --spoke-kubeconfig FILE",
		Short: "Add a cluster to the fleet as a Seed",
		Long: `Add a cluster to the fleet as a Seed. The command installs the seedlet on the cluster, gives the hub a credential with
only the permissions that it needs there, and waits until the Seed is Healthy. Your own credential for the spoke stays
on this machine.

You can safely run the command again. That upgrades the seedlet, and replaces an expired credential, even that of a Seed
that is leaving. It keeps the earlier --spoke-server, --tls-server-name, --proxy-url and --hub-proxy-url. To clear one of the last
three, set it to "".

If the hub cannot reach the spoke, add --tunnel: the seedlet then dials the hub. Running the command again with --tunnel or
--tunnel=false changes a Seed between the two, and restarts no workload.`,
		Args: cobra.ExactArgs(1),
	}
	spoke, seed, chart := addSpokeFlags(cmd), addSeedFlags(cmd), addChartFlags(cmd)
	join.CredentialOptions.AddFlags(cmd.Flags())
	cmd.Flags().StringSliceVar(&join.AdoptNamespaces, "adopt-namespace", nil, "existing namespace of the spoke, such as default, that workloads may use; can be repeated")
	cmd.Flags().StringVar(&join.HubServer, "hub-server", "", "with --tunnel, the URL at which the spoke reaches the hub's API server (default: the earlier one, or else the URL in the kubeconfig)")
	hubProxy := cmd.Flags().String("hub-proxy-url", "", "the URL of a proxy through which the seedlet dials the hub")
	runtime := cmd.Flags().String("sandbox-runtime", "", `controller that runs Sandboxes on the spoke: "builtin" for the seedlet (the default), or "external" for another controller`)

	return asAdminTask(cmd, func(ctx context.Context, t adminTask) (err error) {
		if !spoke.given() {
			return errors.New("choose the spoke with --spoke-kubeconfig or --spoke-context")
		}
		if join.Declaration, err = seed.declarationFor(t.args[0]); err != nil {
			return err
		}
		if join.Values, err = chart.values(); err != nil {
			return err
		}
		if *runtime != "" {
			join.Values["sandboxRuntime"] = *runtime
		}
		if _, err := link.ParseProxy(*hubProxy); err != nil {
			return fmt.Errorf("--hub-proxy-url %w", err)
		} else if cmd.Flags().Changed("hub-proxy-url") {
			join.HubProxyURL = hubProxy
		}
		if join.HubConfig, err = t.cluster.ToRESTConfig(); err != nil {
			return err
		}
		if join.SpokeConfig, join.Spoke, err = spoke.connect(t.cluster); err != nil {
			return err
		}
		join.Hub, join.Printf = t.client, t.printf
		join.NoProxy = cmd.Flags().Changed("proxy-url") && join.CredentialOptions.ProxyURL == ""
		join.NoTLSServerName = cmd.Flags().Changed("tls-server-name") && join.CredentialOptions.TLSServerName == ""
		// A join whose terminal is closed must still undo a change that has not worked.
		ctx, stop := untilHangup(ctx)
		defer stop()
		if err := join.Run(ctx); err != nil {
			return err
		}
		if join.Leaving {
			t.printf("The hub can use the spoke again. Seed %s is still leaving the fleet: to wait for that, run: seedbed leave %[1]s", join.Name)
			return nil
		}
		t.printf("Seed %s has joined the fleet.", join.Name)
		return nil
	})
}
