package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newPortForward() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "port-forward [KIND/]NAME [LOCAL:]REMOTE...",
		Short: "Forward local ports to a workload",
		Long: `Forward local ports to a workload's Pod. REMOTE is the number or the name of a port in the Pod. If LOCAL is empty, as in
:9090, a free local port is chosen.`,
		Example: "  seedbed port-forward box 8080 :9090 3000:http",
		Args:    cobra.MinimumNArgs(2),
	}
	flags := addGatewayFlags(cmd)
	var forward gatewayclient.PortForward
	cmd.Flags().BoolVar(&forward.FromLocalhost, "from-localhost", false, "make connections come from the Pod's own loopback interface, for a server that trusts only that; this is slower")
	cmd.Flags().StringSliceVar(&forward.Addresses, "address", []string{"localhost"}, "local addresses to listen on, separated by commas")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, ports := cmd.Context(), args[1:]
		t, gateway, err := flags.connect(ctx, args[0])
		if err != nil {
			return err
		}
		pods, err := gateway.Pods(ctx)
		if err != nil {
			return err
		}
		if gateway.Selection.Pod, err = resolvePorts(t, pods, gateway.Selection, ports); err != nil {
			return fmt.Errorf("%s %w", t, err)
		}
		forward.Ports, forward.Printf, forward.Warnf = ports, progress.To(cmd.OutOrStdout()), progress.To(cmd.ErrOrStderr())
		return gateway.Forward(ctx, forward)
	}
	return cmd
}

// resolvePorts replaces the port names in ports with numbers, in place. It returns the name of the Pod to forward to, which it
// chooses by the first port.
func resolvePorts(t *target, pods []corev1.Pod, selection podaccess.Selection, ports []string) (string, error) {
	now := time.Now()
	if sandbox := workload.AsSandbox(t.Workload); len(pods) == 0 && sandbox != nil && sandbox.Status.Phase == agents.SandboxPaused {
		pods = []corev1.Pod{plannedPod(sandbox)} // The first connection wakes the Sandbox, if it is only asleep.
	}
	if len(pods) == 0 || podaccess.CheckActive(t.Workload, now) != nil {
		return "", podaccess.NoPodError(t.Workload, now)
	}
	for i, port := range ports {
		remote := strings.LastIndex(port, ":") + 1
		selection.Port = port[remote:]
		pod, _, err := podaccess.Choose(pods, selection)
		if err != nil {
			return "", err
		}
		number, err := podaccess.Port(pod, selection.Port)
		if err != nil {
			return "", err
		}
		selection.Pod, ports[i] = pod.Name, fmt.Sprint(port[:remote], number)
	}
	return selection.Pod, nil
}

// plannedPod returns a nameless Pod with the ports of the one that a wake will create. It has none if the template is not inline.
func plannedPod(sandbox *agents.Sandbox) corev1.Pod {
	if template, err := sandbox.Spec.PodTemplate(); err == nil {
		return corev1.Pod{Spec: template.Spec}
	}
	return corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
}
