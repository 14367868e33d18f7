package simulator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
)

// The annotations that steer a Pod. The package devfleet describes them.
const (
	ExitCodeAnnotation = "devfleet.seedbed.dev/exit-code"
	WaitingAnnotation  = "devfleet.seedbed.dev/waiting"
)

// advance takes a Pod one step on. It leaves a running Pod's status to whoever sets it, until its spec changes.
func (s *simulator) advance(ctx context.Context, pod *corev1.Pod) error {
	exitCode, badExitCode := strconv.ParseInt(pod.Annotations[ExitCodeAnnotation], 10, 32)
	if badExitCode != nil && pod.Labels[batchv1.JobNameLabel] != "" {
		exitCode, badExitCode = 0, nil
	}
	waiting := pod.Annotations[WaitingAnnotation]
	switch phase := pod.Status.Phase; {
	case pod.DeletionTimestamp != nil:
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 && len(pod.Finalizers) > 0 {
			return nil // only finalizers hold it
		}
		return s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case pod.Spec.NodeName == "":
		return s.schedule(ctx, pod)
	case waiting != "" && (phase == corev1.PodPending || phase == corev1.PodRunning) && outdated(pod):
		setState(pod, phase, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: waiting, Message: "simulated"}})
	case phase == corev1.PodPending && (waiting != "" || !s.mayRun(pod)):
		return nil
	case phase == corev1.PodRunning && setLeased(pod, s.mayRun(pod)):
	case !s.mayRun(pod):
		return nil
	case phase == corev1.PodPending:
		n := s.started.Add(1)
		pod.Status.PodIP = fmt.Sprintf("10.244.%d.%d", n/250%250, n%250+1)
		if wardenpod.Port(pod) != 0 {
			pod.Status.PodIP = loopback
		}
		pod.Status.StartTime = new(metav1.Now())
		setState(pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
	case phase == corev1.PodRunning && outdated(pod):
		setState(pod, phase, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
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
	running, ready := state.Running != nil, corev1.ConditionFalse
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
	status := func(container corev1.Container) corev1.ContainerStatus {
		return corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Resources: &container.Resources, State: state, Ready: running, Started: &running,
			ContainerID: fmt.Sprintf("simulated://%x", sha256.Sum256(fmt.Append(nil, pod.UID, container.Name, container.Image))),
		}
	}
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = nil, nil
	for _, container := range pod.Spec.InitContainers {
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status(container))
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status(container))
	}
}

// outdated reports whether a container's status is of another image or size than its spec.
func outdated(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(container corev1.Container) bool {
		status := podstatus.Container(pod, container.Name)
		return status.Image != container.Image || (status.Resources != nil && !equality.Semantic.DeepEqual(*status.Resources, container.Resources))
	})
}

func (s *simulator) writeStatus(ctx context.Context, pod *corev1.Pod) error {
	_, err := s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
