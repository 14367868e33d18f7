package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func newDescribe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe [KIND/]NAME",
		Short: "Show a workload's conditions, and its Pods and their Events from the spoke",
		Args:  cobra.ExactArgs(1),
	}
	hub := addClusterFlags(cmd, namespaced)
	cmd.ValidArgsFunction = hub.completeWorkloads(workload.Kinds()...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := hub.findWorkload(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		gateway, err := hub.gatewayFor(t)
		if err != nil {
			return err
		}
		liveness, err := seedstatus.CheckLeader(cmd.Context(), t.hub, readFleetOrNil(cmd.Context(), t.hub))
		if err != nil {
			return err
		}
		warnIfStatusStale(cmd, liveness)
		status := workload.DisplayStatus(t.Workload, liveness != seedstatus.NotLeading)
		out, now := cmd.OutOrStdout(), time.Now()
		printSection := func(rows [][]string, ifEmpty string) error {
			_, _ = fmt.Fprintln(out)
			return printTable(out, rows, ifEmpty)
		}
		if err := errors.Join(printTable(out, summaryRows(t, status, now), ""), printSection(conditionRows(status.Conditions, now), "No conditions yet.")); err != nil {
			return err
		}
		if _, bound := binding.Of(t.Object()); !bound {
			return nil
		}
		pods, err := gateway.Pods(cmd.Context())
		var events []corev1.Event
		if len(pods) > 0 {
			events, err = gateway.Events(cmd.Context())
		}
		if err != nil {
			return fmt.Errorf("cannot show the workload's Pods and Events: %w", err)
		}
		return errors.Join(printSection(containerRows(pods, now), "No Pods."), printSection(eventRows(events, now), "No events."))
	}
	return cmd
}

func summaryRows(t *target, status workload.Status, now time.Time) [][]string {
	obj := t.Object()
	rows := [][]string{
		{t.kind.Name() + ":", t.key().String()}, {"Age:", age(obj.GetCreationTimestamp(), now)},
		{"Phase:", status.Phase}, {"Message:", cmp.Or(status.Message, "-")},
	}
	b, bound := binding.Of(obj)
	if bound {
		rows = append(rows, []string{"Seed:", fmt.Sprintf("%s, datacenter %s, attempt %d", b.Seed, b.Datacenter, b.Attempt)}, []string{"Allocation:", resources.String(b.Demand)})
	}
	if b.Failover.Moves() {
		rows = append(rows, []string{"Failover:", fmt.Sprintf("%s, after %s", b.Failover.Mode, b.Failover.After.Duration)})
	}
	if pausable, ok := t.Workload.(workload.Pausable); ok && pausable.PauseTime() != nil {
		rows = append(rows, []string{"Pause time:", pausable.PauseTime().Format(time.RFC3339)})
	}
	if deadline := deadlineOf(t.Workload); deadline != nil {
		rows = append(rows, []string{"Shutdown time:", deadline.Format(time.RFC3339)})
	}
	return rows
}

func conditionRows(conditions []metav1.Condition, now time.Time) [][]string {
	rows := [][]string{{"CONDITION", "STATUS", "REASON", "AGE", "MESSAGE"}}
	for _, c := range conditions {
		rows = append(rows, []string{c.Type, string(c.Status), c.Reason, age(c.LastTransitionTime, now), c.Message})
	}
	return rows
}

func containerRows(pods []corev1.Pod, now time.Time) [][]string {
	rows := [][]string{{"POD", "NODE", "AGE", "CONTAINER", "IMAGE", "RESTARTS", "STATE"}}
	for i := range pods {
		pod := &pods[i]
		for _, container := range podaccess.Containers(pod) {
			status, state := podstatus.Container(pod, container.Name), "Waiting"
			switch s := status.State; {
			case s.Terminated != nil:
				state = fmt.Sprintf("%s, exit code %d", s.Terminated.Reason, s.Terminated.ExitCode)
			case s.Running != nil:
				state = "Running"
			case s.Waiting != nil:
				state = s.Waiting.Reason
			}
			rows = append(rows, []string{pod.Name, pod.Spec.NodeName, age(pod.CreationTimestamp, now), container.Name, container.Image, fmt.Sprint(status.RestartCount), state})
		}
	}
	return rows
}

func eventRows(events []corev1.Event, now time.Time) [][]string {
	rows := [][]string{{"LAST SEEN", "TYPE", "REASON", "POD", "COUNT", "MESSAGE"}}
	for _, e := range events {
		rows = append(rows, []string{age(e.LastTimestamp, now), e.Type, e.Reason, e.InvolvedObject.Name, fmt.Sprint(e.Count), e.Message})
	}
	return rows
}
