package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"

	"github.com/seedbed-dev/seedbed/cli/doctor"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a hub or a spoke, and say how to fix each problem",
		Long:  `Check a hub or a spoke, and say how to fix each problem. The command exits with 1 if a check fails. It changes nothing.`,
		Args:  cobra.NoArgs,
	}
	flags := addClusterFlags(cmd, clusterWide)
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
		checker := &doctor.Doctor{Cluster: c, Server: server, Now: time.Now()}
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
