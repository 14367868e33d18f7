package kind

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// runningNodes returns the names of the cluster's nodes that are not stopped.
func (c Cluster) runningNodes(ctx context.Context) ([]string, error) {
	names, err := run(ctx, "docker", "ps", "--filter", "label=io.x-k8s.kind.cluster="+string(c), "--format", "{{.Names}}")
	return strings.Fields(names), err
}

// Signal sends a signal to the processes of one of seedbed's commands on every node. It is not an error if none is running.
func (c Cluster) Signal(ctx context.Context, signal, command string) error {
	nodes, err := c.runningNodes(ctx)
	for _, node := range nodes {
		_, failure := run(ctx, "docker", "exec", node, "pkill", "-"+signal, "-f", "^/seedbed "+command)
		if exit, ok := errors.AsType[*exec.ExitError](failure); !ok || exit.ExitCode() != 1 {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// SeedbedLogs returns the logs of Seedbed's Pods that are still on the nodes.
func (c Cluster) SeedbedLogs(ctx context.Context) (string, error) {
	var all strings.Builder
	nodes, err := c.runningNodes(ctx)
	for _, node := range nodes {
		logs, failure := run(ctx, "docker", "exec", node, "find", "/var/log/pods", "-path", "*/seedbed/*.log", "-exec", "tail", "-v", "-n", "+1", "{}", "+")
		all.WriteString(logs + "\n")
		err = errors.Join(err, failure)
	}
	return all.String(), err
}

// StopNode kills every process of a worker at once, as a power cut would.
func (c Cluster) StopNode(ctx context.Context, node string) error {
	return c.onWorker(ctx, "kill", node)
}

// StartNode starts a worker that was stopped. Its disk is as it was.
func (c Cluster) StartNode(ctx context.Context, node string) error {
	return c.onWorker(ctx, "start", node)
}

func (c Cluster) onWorker(ctx context.Context, command, node string) error {
	if !strings.HasPrefix(node, string(c)+"-worker") {
		return fmt.Errorf("%s is not a worker of the kind cluster %s", node, c)
	}
	_, err := run(ctx, "docker", command, node)
	return err
}
