package devfleet

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// kindProgram kills and restarts all the Pods of a chart.
type kindProgram struct {
	cluster *Cluster
	// replicas is kept while the Pods are down, and added counts the flags of the last start.
	replicas int32
	added    int
}

func (p *kindProgram) kill(ctx context.Context) error {
	// Stopped first, the processes can neither shut down cleanly nor be restarted before the Pods are gone.
	if err := p.cluster.node.Signal(ctx, "STOP"); err != nil {
		return err
	}
	deployment, err := p.change(ctx, func(d *appsv1.Deployment) {
		p.replicas, d.Spec.Replicas = max(p.replicas, *d.Spec.Replicas), new(int32(0))
	})
	if err != nil {
		return err
	}
	c, namespace := p.cluster.Client, client.InNamespace(deployment.Namespace)
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		pods := &corev1.PodList{}
		if err := c.List(ctx, pods, namespace, p.cluster.chartLabels()); err != nil || len(pods.Items) == 0 {
			return true, err
		}
		if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil }) {
			return false, nil
		}
		return false, p.cluster.node.Signal(ctx, "KILL")
	})
	if err != nil {
		return err
	}
	// Its holder is dead, so the Lease is released for it, and the next Pod need not wait.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: p.cluster.chart()}}
	return client.IgnoreNotFound(c.Patch(ctx, lease, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`))))
}

func (p *kindProgram) start(ctx context.Context, flags []string) error {
	if _, err := p.change(ctx, func(d *appsv1.Deployment) {
		container := &d.Spec.Template.Spec.Containers[0]
		container.Args = slices.Concat(container.Args[:len(container.Args)-p.added], flags)
		d.Spec.Replicas, p.added = &p.replicas, len(flags)
	}); err != nil {
		return err
	}
	_, err := p.cluster.awaitDeployment(ctx, rolledOut)
	return err
}

func (p *kindProgram) change(ctx context.Context, change func(*appsv1.Deployment)) (*appsv1.Deployment, error) {
	deployment, err := p.cluster.awaitDeployment(ctx, exists)
	if err != nil {
		return nil, err
	}
	before := client.StrategicMergeFrom(deployment.DeepCopy())
	change(deployment)
	return deployment, p.cluster.Client.Patch(ctx, deployment, before)
}
