package devfleet

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A fleet is installed as an admin would install it, with "seedbed install" and "seedbed join".

// joinArgs returns the command that makes the spoke a Seed, which the hub reaches through the spoke's fault proxy.
func joinArgs(spoke *Cluster, hubKubeconfig, spokeKubeconfig, location string) []string {
	return []string{
		"join", spoke.Name, "--kubeconfig", hubKubeconfig, "--spoke-kubeconfig", spokeKubeconfig,
		"--spoke-server", spoke.InternalServer, "--location", location, "--adopt-namespace", metav1.NamespaceDefault,
	}
}

// chart returns the name of the cluster's chart, which is also that of its Deployment, ServiceAccount and Lease.
func (c *Cluster) chart() string { return "seedbed-" + c.daemonCommand() }

func (c *Cluster) daemonCommand() string {
	if c.isHub {
		return "hub"
	}
	return "seedlet"
}

func (c *Cluster) chartLabels() client.MatchingLabels {
	return client.MatchingLabels{"app.kubernetes.io/name": c.chart()}
}

// awaitDeployment returns the chart's Deployment, in any namespace, once it exists and satisfies done.
func (c *Cluster) awaitDeployment(ctx context.Context, done func(*appsv1.Deployment) bool) (*appsv1.Deployment, error) {
	list := &appsv1.DeploymentList{}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		err := c.Client.List(ctx, list, c.chartLabels())
		return len(list.Items) > 0 && done(&list.Items[0]), err
	})
	if err != nil {
		return nil, fmt.Errorf("wait for the Deployment %s: %w", c.chart(), err)
	}
	return &list.Items[0], nil
}

func exists(*appsv1.Deployment) bool { return true }

func rolledOut(deployment *appsv1.Deployment) bool {
	wanted, status := *deployment.Spec.Replicas, deployment.Status
	return status.ObservedGeneration >= deployment.Generation &&
		status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted
}
