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

// Both backends install Seedbed as an admin would, with "seedbed install" and "seedbed join".

// joinArgs returns the arguments of the "seedbed join" command for a spoke. They make the hub and the seedlet connect through the spoke's
// fault proxy, whichever of them dials.
func (f *Fleet) joinArgs(spoke *Cluster, hubKubeconfig, spokeKubeconfig, location string) []string {
	args := []string{
		"join", spoke.Name, "--kubeconfig", hubKubeconfig, "--spoke-kubeconfig", spokeKubeconfig,
		"--set", "link.proxyURL=" + spoke.HubProxy, "--location", location, "--adopt-namespace", metav1.NamespaceDefault,
	}
	if f.options.Tunnel {
		return append(args, "--tunnel")
	}
	return append(args, "--spoke-server", spoke.InternalServer)
}

// chartName returns the name of the cluster's chart. The chart's Deployment, ServiceAccount and Lease have the same name.
func (c *Cluster) chartName() string { return "seedbed-" + c.daemonCommand() }

// daemonCommand returns the subcommand of seedbed that runs the cluster's controller.
func (c *Cluster) daemonCommand() string {
	if c.isHub {
		return "hub"
	}
	return "seedlet"
}

func (c *Cluster) chartLabels() client.MatchingLabels {
	return client.MatchingLabels{"app.kubernetes.io/name": c.chartName()}
}

// waitForDeployment waits until the chart's Deployment exists in some namespace and satisfies done, and returns it.
func (c *Cluster) waitForDeployment(ctx context.Context, done func(*appsv1.Deployment) bool) (*appsv1.Deployment, error) {
	list := &appsv1.DeploymentList{}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		err := c.Client.List(ctx, list, c.chartLabels(), client.MatchingFields{"metadata.name": c.chartName()})
		return len(list.Items) > 0 && done(&list.Items[0]), err
	})
	if err != nil {
		return nil, fmt.Errorf("wait for the Deployment %s: %w", c.chartName(), err)
	}
	return &list.Items[0], nil
}

func exists(*appsv1.Deployment) bool { return true }

func rolledOut(deployment *appsv1.Deployment) bool {
	wanted, status := *deployment.Spec.Replicas, deployment.Status
	return status.ObservedGeneration >= deployment.Generation &&
		status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted
}
