package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/podaccess"
)

func newPortForward() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "port-forward [KIND/]NAME [LOCAL:]REMOTE...",
		Short:   "Forward local ports to a workload",
		Long:    "Forward local ports to a workload. REMOTE is a number or a port's name. With an empty LOCAL, a free port is taken.",
		Example: "  seedbed port-forward box 8080 :9090 3000:http",
		Args:    cobra.MinimumNArgs(2),
	}
	entry := addEntryFlags(cmd)
	addresses := cmd.Flags().StringSlice("address", []string{"localhost"}, "where to listen")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, ports := cmd.Context(), args[1:]
		t, door, err := entry.open(ctx, args[0])
		if err != nil {
			return err
		}
		pods, err := door.Pods(ctx)
		if err != nil {
			return err
		}
		if door.Wish.Pod, err = resolvePorts(t, pods, door.Wish, ports); err != nil {
			return fmt.Errorf("%s %w", t, err)
		}
		return door.Forward(ctx, *addresses, ports, cmd.OutOrStdout(), tamed(cmd.ErrOrStderr()))
	}
	return cmd
}

// resolvePorts turns the ports' names into numbers, and returns the Pod that the first port chooses.
func resolvePorts(t *target, pods []corev1.Pod, wish podaccess.Selection, ports []string) (string, error) {
	if now := time.Now(); len(pods) == 0 || podaccess.Awake(t.Workload, now) != nil {
		return "", podaccess.Podless(t.Workload, now)
	}
	for i, port := range ports {
		remote := strings.LastIndex(port, ":") + 1
		wish.Port = port[remote:]
		pod, _, err := podaccess.Choose(pods, wish)
		if err != nil {
			return "", err
		}
		number, err := podaccess.Port(pod, wish.Port)
		if err != nil {
			return "", err
		}
		wish.Pod, ports[i] = pod.Name, fmt.Sprint(port[:remote], number)
	}
	return wish.Pod, nil
}
