package simulator

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The annotations that steer a Pod. The package devfleet describes them.
const (
	ExitCodeAnnotation = "devfleet.seedbed.dev/exit-code"
	WaitingAnnotation  = "devfleet.seedbed.dev/waiting"
)

// advance takes a Pod one step on. It leaves a running Pod's status to whoever sets it.
func (s *simulator) advance(ctx context.Context, pod *corev1.Pod) error {
	exitCode, badExitCode := strconv.ParseInt(pod.Annotations[ExitCodeAnnotation], 10, 32)
	waiting := pod.Annotations[WaitingAnnotation]
	switch phase := pod.Status.Phase; {
	case pod.DeletionTimestamp != nil:
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 {
			return nil // only finalizers hold it
		}
		return s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case pod.Spec.NodeName == "":
		return s.schedule(ctx, pod)
	case phase == corev1.PodPending && waiting != "":
		if len(pod.Status.ContainerStatuses) > 0 {
			return nil
		}
		setState(pod, corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: waiting, Message: "simulated"}})
	case phase == corev1.PodPending:
		n := s.started.Add(1)
		pod.Status.PodIP = fmt.Sprintf("10.244.%d.%d", n/250%250, n%250+1)
		pod.Status.StartTime = new(metav1.Now())
		setState(pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
	case phase == corev1.PodRunning && badExitCode == nil:
		end, phase := &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}, corev1.PodSucceeded
		if exitCode != 0 {
			end.ExitCode, end.Reason, phase = int32(exitCode), "Error", corev1.PodFailed
		}
		setState(pod, phase, corev1.ContainerState{Terminated: end})
	default:
		return nil
	}
	return s.writeStatus(ctx, pod)
}

func setState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	running, ready := phase == corev1.PodRunning, corev1.ConditionFalse
	if running {
		ready = corev1.ConditionTrue
	}
	now := metav1.Now()
	pod.Status.Phase = phase
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: now},
	}
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running,
		})
	}
}

func (s *simulator) writeStatus(ctx context.Context, pod *corev1.Pod) error {
	_, err := s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
