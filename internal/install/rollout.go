package install

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

// awaitRollout waits until every Pod of a Deployment is up to date and ready, and prints what it is waiting for.
func awaitRollout(ctx context.Context, cluster client.Client, key client.ObjectKey, say progress.Printf) error {
	return progress.Await(ctx, say, func(ctx context.Context) (string, error) {
		deployment := &appsv1.Deployment{}
		if err := cluster.Get(ctx, key, deployment); err != nil {
			return "", err
		}
		return Awaited(ctx, cluster, deployment)
	})
}

// Awaited says what the rollout of a chart's Deployment is waiting for. It returns "" if the rollout is complete.
func Awaited(ctx context.Context, cluster client.Reader, deployment *appsv1.Deployment) (string, error) {
	wanted, status := *deployment.Spec.Replicas, deployment.Status
	if (wanted == 0 || status.ObservedGeneration >= deployment.Generation) &&
		status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted {
		return "", nil
	}
	pods := &corev1.PodList{}
	if err := cluster.List(ctx, pods, client.MatchingLabels(deployment.Spec.Selector.MatchLabels), client.InNamespace(deployment.Namespace)); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s to run %s%s", deployment.Name, deployment.Spec.Template.Spec.Containers[0].Image, podProblem(deployment, pods.Items)), nil
}

// AwaitLeader waits until a hub has become the leader and has created the Fleet.
func AwaitLeader(ctx context.Context, hub client.Reader, say progress.Printf) error {
	return progress.Await(ctx, say, func(ctx context.Context) (string, error) {
		fleet := &seedbed.Fleet{}
		if err := hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet); err != nil || fleet.Status.Namespace == "" {
			return "a hub Pod to become the leader", client.IgnoreNotFound(err)
		}
		return "", nil
	})
}

// podProblem says what keeps the Pods from running, as a suffix for a message.
func podProblem(deployment *appsv1.Deployment, pods []corev1.Pod) string {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return ": " + condition.Message
		}
	}
	for _, pod := range pods {
		for _, condition := range pod.Status.Conditions {
			if condition.Reason == corev1.PodReasonUnschedulable {
				return ": " + condition.Message
			}
		}
		for _, container := range pod.Status.ContainerStatuses {
			waiting, last := container.State.Waiting, container.LastTerminationState.Terminated
			switch {
			case waiting != nil && strings.Contains(waiting.Reason, "Image"):
				return ": the image cannot be pulled; load or push it, and name it with --image"
			case last != nil && !container.Ready:
				log := strings.TrimSpace(last.Message)
				return ": it exited with: " + log[strings.LastIndexByte(log, '\n')+1:]
			}
		}
	}
	return ""
}
