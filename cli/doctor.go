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
		Short: "Check a hub or a spoke, and say how to mend it",
		Long:  "Check a hub or a spoke, and say how to mend it. It changes nothing, and exits with 1 if a check fails.",
		Args:  cobra.NoArgs,
	}
	flags := addClusterFlags(cmd, clusterWide)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := flags.anyClient()
		if err != nil {
			return err
		}
		config, _ := flags.config() // the client has come from it
		server, err := discovery.NewDiscoveryClientForConfig(config)
		if err != nil {
			return err
		}
		say, failed := progress.To(cmd.OutOrStdout()), 0
		for finding := range (&doctor.Doctor{Cluster: c, Server: server, Now: time.Now()}).Examine(cmd.Context()) {
			if say("%-7s  %s", finding.Verdict, finding.What); finding.Cure != "" {
				say("%7s  %s", "", finding.Cure)
			}
			if finding.Verdict == doctor.Failed {
				failed++
			}
		}
		if failed > 0 {
			return fmt.Errorf("%d check(s) failed", failed)
		}
		return nil
	}
	return cmd
}
