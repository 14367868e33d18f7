package simulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// schedule honours node selectors, affinity, taints and claims, but not resources.
func (s *simulator) schedule(ctx context.Context, pod *corev1.Pod) error {
	node, err := s.pickNode(pod)
	if err == nil {
		err = s.bindClaims(ctx, pod)
	}
	if err == nil {
		return s.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node},
		}, metav1.CreateOptions{})
	}

	if len(pod.Status.Conditions) == 0 || pod.Status.Conditions[0].Message != err.Error() {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: err.Error(),
		}}
		return errors.Join(err, s.writeStatus(ctx, pod))
	}
	return err
}

func (s *simulator) pickNode(pod *corev1.Pod) (string, error) {
	nodes, err := s.nodes.List(labels.Everything())
	if err != nil {
		return "", err
	}
	total := len(nodes)
	nodes = slices.DeleteFunc(nodes, func(node *corev1.Node) bool {
		selected, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
		_, repelled := corehelpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations,
			func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, false)
		return !selected || repelled || node.Spec.Unschedulable
	})
	if len(nodes) == 0 {
		return "", fmt.Errorf("0/%d simulated nodes match the Pod's selectors and tolerations", total)
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes[int(s.scheduled.Add(1))%len(nodes)].Name, nil
}

// bindClaims marks each of the Pod's claims Bound, if its class exists. No volume is made.
func (s *simulator) bindClaims(ctx context.Context, pod *corev1.Pod) error {
	claims := s.client.CoreV1().PersistentVolumeClaims(pod.Namespace)
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := claims.Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if claim.DeletionTimestamp != nil {
			return fmt.Errorf("claim %s is being deleted", claim.Name)
		}
		if claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		if _, err := s.client.StorageV1().StorageClasses().Get(ctx, ptr.Deref(claim.Spec.StorageClassName, ""), metav1.GetOptions{}); err != nil {
			return fmt.Errorf("claim %s is unbound: %w", claim.Name, err)
		}
		claim.Status = corev1.PersistentVolumeClaimStatus{
			Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
		}
		if _, err := claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
