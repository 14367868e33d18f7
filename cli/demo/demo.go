// Package demo defines the commands under "seedbed demo". "demo up" starts a background supervisor process, which runs the
// fleet with devfleet. The other commands send requests to that supervisor.
package demo

import (
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// New returns the command "demo".
func New() *cobra.Command {
	dir := new(directory)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a disposable fleet on this machine, and simulate faults in it",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar((*string)(dir), "dir", ".demo", "directory for the demo's kubeconfigs, logs and state")
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error {
		log.SetLogger(logr.Discard())
		absolute, err := filepath.Abs(string(*dir))
		*dir = directory(absolute)
		return err
	}
	cmd.AddCommand(
		newUp(dir), newDown(dir), newSupervise(dir), newEtcd(),
		newAction(dir, "cut", "SPOKE", "Make a spoke unreachable, by silently dropping all traffic between it and the hub", "%s is cut off from the hub. Its Seed becomes Unhealthy within 15 s."),
		newAction(dir, "heal", "SPOKE", "Make a spoke that was cut off reachable again", "%s is healed."),
		newAction(dir, "restart", "hub|SPOKE", "Kill the hub's process, or a spoke's seedlet, with SIGKILL and start it again", "%s has been restarted."),
	)
	return cmd
}

// newAction returns a command that asks the supervisor to perform an action on one cluster.
func newAction(dir *directory, action, argument, short, doneFormat string) *cobra.Command {
	return &cobra.Command{
		Use:   action + " " + argument,
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := dir.call(cmd.Context(), action, url.Values{"cluster": args}); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), doneFormat+"\n", args[0])
			return err
		},
	}
}
