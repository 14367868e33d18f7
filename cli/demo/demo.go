// Package demo holds the commands under "seedbed demo". "up" leaves a supervisor
// process behind, which runs the fleet, and the other commands call it.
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
		Short: "Run a throw-away fleet on this machine, and break it",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar((*string)(dir), "dir", ".demo", "the demo's directory, for its kubeconfigs, logs and state")
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error {
		log.SetLogger(logr.Discard())
		absolute, err := filepath.Abs(string(*dir))
		*dir = directory(absolute)
		return err
	}
	cmd.AddCommand(
		newUp(dir), newDown(dir), newSupervise(dir), newEtcd(),
		newAction(dir, "cut", "SPOKE", "Make a spoke a black hole to the hub", "%s is cut off. Its Seed turns Unhealthy within 15 s."),
		newAction(dir, "heal", "SPOKE", "Let the hub reach a spoke again", "%s is healed."),
		newAction(dir, "restart", "hub|SPOKE", "Kill the hub's process, or a spoke's seedlet, with SIGKILL and start it again", "%s is restarted."),
	)
	return cmd
}

func newAction(dir *directory, action, argument, short, done string) *cobra.Command {
	return &cobra.Command{
		Use:   action + " " + argument,
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := dir.call(cmd.Context(), action, url.Values{"cluster": args}); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), done+"\n", args[0])
			return err
		},
	}
}
