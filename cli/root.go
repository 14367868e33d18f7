// Package cli holds the commands of the seedbed program, one to a file.
package cli

import (
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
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
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			log.SetLogger(logr.Discard())
			// client-go logs a broken stream besides returning its error. Only port-forward has no other way to tell of one.
			if cmd.Name() != "port-forward" {
				klog.SetLogger(logr.Discard())
			}
		},
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run workloads", []*cobra.Command{newRun(), newApply(), newDelete(), newPause(), newResume(), newRender(), newPodSpec()}},
		{"Reach into them", []*cobra.Command{newExec(), newAttach(), newLogs(), newPortForward(), newCp()}},
		{"See what goes on", []*cobra.Command{newStatus(), newDescribe(), newExplain(), newDashboard(), newDoctor()}},
		{"Manage the fleet", []*cobra.Command{newInstall(), newUninstall(), newJoin(), newLeave(), newToken(), newCordon(), newUncordon(), newDrain()}},
		{"Recover from faults", []*cobra.Command{newFailover(), newBackup(), newRestore(), newOrphans()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(newHub(), newSeedlet(), newFaultProxy(), newVersion())
	return root
}
