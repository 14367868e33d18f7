package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// entry holds the flags of a command that reaches into a workload.
type entry struct {
	cluster cluster
	wish    podaccess.Selection
}

func addEntryFlags(cmd *cobra.Command) *entry {
	e := &entry{cluster: addClusterFlags(cmd, namespaced)}
	cmd.Flags().StringVar(&e.wish.Pod, "pod", "", "which of an application's Pods (default: a ready one)")
	cmd.ValidArgsFunction = e.cluster.completeWorkloads(workload.Kinds()...)
	return e
}

func (e *entry) addContainerFlag(cmd *cobra.Command) *entry {
	cmd.Flags().StringVarP(&e.wish.Container, "container", "c", "", "which container, or component of an Erda (default: the first)")
	return e
}

func (e *entry) open(ctx context.Context, name string) (*target, *gatewayclient.Client, error) {
	t, err := e.cluster.workload(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	door, err := e.cluster.door(t)
	if err == nil {
		door.Wish = e.wish
	}
	return t, door, err
}

func (c cluster) door(t *target) (*gatewayclient.Client, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	return gatewayclient.New(config, t.kind, t.key())
}

// splitCommand parts NAME from what follows "--".
func splitCommand(cmd *cobra.Command, args []string) (name string, command []string, err error) {
	if dash := cmd.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
		return "", nil, fmt.Errorf("usage: %s", cmd.UseLine())
	}
	return args[0], args[1:], nil
}
