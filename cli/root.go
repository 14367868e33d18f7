// Package cli holds the commands of the seedbed program, one to a file.
//
// It is not part of Seedbed's public Go API.
package cli

import (
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/internal/version"
)

// New returns the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "seedbed",
		Short:         "One Kubernetes API for agent sandboxes across a fleet of clusters",
		Version:       version.Current,
		SilenceUsage:  true,
		SilenceErrors: true,
		// The hub and the seedlet set up a real log instead.
		PersistentPreRun: func(*cobra.Command, []string) { log.SetLogger(logr.Discard()) },
	}
	root.AddCommand(
		newInstall(), newUninstall(), newJoin(), newLeave(), newToken(),
		newApply(), newDelete(), newStatus(), newExplain(), newRender(), newPodSpec(),
		newCordon(), newUncordon(), newDrain(),
		newHub(), newSeedlet(), newFaultProxy(), newVersion(),
	)
	addDemo(root)
	return root
}
