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

// schedule binds a Pod to a node, or marks it Unschedulable. It considers node selectors, node affinity, taints and PVCs, but
// not resources.
func (s *simulator) schedule(ctx context.Context, pod *corev1.Pod) error {
	node, err := s.pickNode(pod)
	if err == nil {
		err = s.bindPVCs(ctx, pod)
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

// pickNode chooses among the matching nodes in round-robin order.
func (s *simulator) pickNode(pod *corev1.Pod) (string, error) {
	nodes, err := s.nodes.List(labels.Everything())
	if err != nil {
		return "", err
	}
	total := len(nodes)
	nodes = slices.DeleteFunc(nodes, func(node *corev1.Node) bool {
		selected, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
		_, untolerated := corehelpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations,
			func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, false)
		return !selected || untolerated || node.Spec.Unschedulable
	})
	if len(nodes) == 0 {
		return "", fmt.Errorf("0/%d simulated nodes match the Pod's selectors and tolerations", total)
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes[int(s.scheduled.Add(1))%len(nodes)].Name, nil
}

// bindPVCs marks each of the Pod's PVCs as Bound, if its StorageClass exists. It creates no PersistentVolume.
func (s *simulator) bindPVCs(ctx context.Context, pod *corev1.Pod) error {
	pvcs := s.client.CoreV1().PersistentVolumeClaims(pod.Namespace)
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		pvc, err := pvcs.Get(ctx, volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if pvc.DeletionTimestamp != nil {
			return fmt.Errorf("PVC %s is being deleted", pvc.Name)
		}
		if pvc.Status.Phase == corev1.ClaimBound {
			continue
		}
		if _, err := s.client.StorageV1().StorageClasses().Get(ctx, ptr.Deref(pvc.Spec.StorageClassName, ""), metav1.GetOptions{}); err != nil {
			return fmt.Errorf("PVC %s is unbound: %w", pvc.Name, err)
		}
		pvc.Status = corev1.PersistentVolumeClaimStatus{
			Phase: corev1.ClaimBound, AccessModes: pvc.Spec.AccessModes, Capacity: pvc.Spec.Resources.Requests,
		}
		if _, err := pvcs.UpdateStatus(ctx, pvc, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
