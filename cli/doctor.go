package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"
	utilexec "k8s.io/client-go/util/exec"

	"github.com/seedbed-dev/seedbed/cli/doctor"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a hub or a spoke, and say how to fix each problem",
		Long: `Check a hub or a spoke, and say how to fix each problem. The command exits with 1 if a check fails.

On a hub it changes nothing. On a spoke it finds out whether the network plugin enforces NetworkPolicy. For that, it creates
two small Pods and a NetworkPolicy in the seedlet's namespace, and deletes them after a few seconds.`,
		Args: cobra.NoArgs,
	}
	flags := addClusterFlags(cmd, clusterWide)
	readOnly := cmd.Flags().Bool("read-only", false, "create nothing, and so leave out the probe of a spoke's network")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := flags.uncheckedClient()
		if err != nil {
			return err
		}
		config, _ := flags.restConfig() // uncheckedClient has already loaded this config without an error.
		server, err := discovery.NewDiscoveryClientForConfig(config)
		if err != nil {
			return err
		}
		printf, failed := progress.To(cmd.OutOrStdout()), 0
		checker := &doctor.Doctor{Cluster: c, Server: server, Now: time.Now(), ReadOnly: *readOnly}
		checker.Run(cmd.Context(), func(result doctor.Result) {
			printf("%-7s  %s", result.Verdict, result.Message)
			if result.Advice != "" {
				printf("%7s  %s", "", result.Advice)
			}
			if result.Verdict == doctor.Failed {
				failed++
			}
		})
		if failed > 0 {
			return fmt.Errorf("%d check(s) failed", failed)
		}
		return nil
	}
	return cmd
}

// newAwaitConnection returns the hidden command that the Pods of doctor's network probe run.
func newAwaitConnection() *cobra.Command {
	return &cobra.Command{
		Use:    doctor.ProbeCommand + " open|blocked ADDRESS",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if code := doctor.AwaitConnection(cmd.Context(), args[0], args[1]); code != 0 {
				return utilexec.CodeExitError{Err: fmt.Errorf("the connection is not %s", args[0]), Code: code}
			}
			return nil
		},
	}
}
