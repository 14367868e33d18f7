package simulator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
)

// These Pod annotations control the simulated kubelet. Package devfleet documents them.
const (
	ExitCodeAnnotation = "devfleet.seedbed.dev/exit-code"
	WaitingAnnotation  = "devfleet.seedbed.dev/waiting"
)

// syncPod moves a Pod one step through its lifecycle. It does not overwrite the status of a running Pod that has not changed,
// so that tests can set that status themselves.
func (s *simulator) syncPod(ctx context.Context, pod *corev1.Pod) error {
	exitCode, exits := exitCodeOf(pod)
	waiting := pod.Annotations[WaitingAnnotation]
	switch phase := pod.Status.Phase; {
	case pod.DeletionTimestamp != nil:
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 && len(pod.Finalizers) > 0 {
			return nil // The Pod is only waiting for its finalizers.
		}
		return s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case len(pod.Spec.SchedulingGates) > 0:
		return nil
	case pod.Spec.NodeName == "":
		return s.schedule(ctx, pod)
	case waiting != "" && (phase == corev1.PodPending || phase == corev1.PodRunning) && statusIsOutdated(pod):
		setState(pod, phase, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: waiting, Message: "simulated"}})
	case phase == corev1.PodPending && (waiting != "" || !s.mayRun(pod)):
		return nil
	case phase == corev1.PodRunning && setReadyByLease(pod, s.mayRun(pod)):
		// setReadyByLease has changed the status, which is written below.
	case !s.mayRun(pod):
		return nil
	case phase == corev1.PodPending:
		n := s.started.Add(1)
		pod.Status.PodIP = fmt.Sprintf("127.244.%d.%d", n/250%250, n%250+1) // The seedlet dials it, which must not leave this machine.
		if _, hasAgent := agentpod.Of(pod); hasAgent || wardenpod.Port(pod) != 0 {
			pod.Status.PodIP = loopback // The simulated warden and agent listen there.
		}
		pod.Status.StartTime = new(metav1.Now())
		setState(pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
	case phase == corev1.PodRunning && statusIsOutdated(pod):
		setState(pod, phase, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}})
	case phase == corev1.PodRunning && len(pod.Status.EphemeralContainerStatuses) < len(pod.Spec.EphemeralContainers):
		for _, container := range pod.Spec.EphemeralContainers[len(pod.Status.EphemeralContainerStatuses):] {
			completed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}}
			pod.Status.EphemeralContainerStatuses = append(pod.Status.EphemeralContainerStatuses, corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: completed})
		}
	case phase == corev1.PodRunning && exits:
		terminated, phase := &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}, corev1.PodSucceeded
		if exitCode != 0 {
			terminated.ExitCode, terminated.Reason, phase = int32(exitCode), "Error", corev1.PodFailed
		}
		setState(pod, phase, corev1.ContainerState{Terminated: terminated})
	default:
		return nil
	}
	return s.writeStatus(ctx, pod)
}

// exitCodeOf returns the code with which a Pod exits, or false if the Pod keeps running. A Job's Pod exits with 0 by default.
func exitCodeOf(pod *corev1.Pod) (code int64, exits bool) {
	if code, err := strconv.ParseInt(pod.Annotations[ExitCodeAnnotation], 10, 32); err == nil {
		return code, true
	}
	return 0, pod.Labels[batchv1.JobNameLabel] != ""
}

// setState sets the Pod's phase and conditions, and puts all of its containers into the given state.
func setState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	running := state.Running != nil
	ready := conditionStatus(running)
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

// statusIsOutdated reports whether the status of any container shows a different image or different resources than its spec.
func statusIsOutdated(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(container corev1.Container) bool {
		status := podstatus.Container(pod, container.Name)
		return status.Image != container.Image || (status.Resources != nil && !equality.Semantic.DeepEqual(*status.Resources, container.Resources))
	})
}

func conditionStatus(isTrue bool) corev1.ConditionStatus {
	if isTrue {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func (s *simulator) writeStatus(ctx context.Context, pod *corev1.Pod) error {
	_, err := s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// startKubeletAPI serves the kubelet's API to the API server. It answers a request for logs with one line, which says that the
// log is simulated. It also serves port-forwards, and refuses all other requests. A followed log ends when its Pod finishes.
func startKubeletAPI(client kubernetes.Interface) *httptest.Server {
	logTime := time.Now().UTC()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Query().Get("timestamps") == "true" {
			_, _ = fmt.Fprint(w, logTime.Format(time.RFC3339Nano), " ")
		}
		_, _ = fmt.Fprintf(w, "Container %s of Pod %s is simulated, and so is this log.\n", req.PathValue("container"), req.PathValue("pod"))
		if req.URL.Query().Get("follow") == "true" && http.NewResponseController(w).Flush() == nil {
			// An error also ends the log.
			_ = wait.PollUntilContextCancel(req.Context(), 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
				ctx, cancel := context.WithTimeout(ctx, callTimeout)
				defer cancel()
				pod, err := client.CoreV1().Pods(req.PathValue("namespace")).Get(ctx, req.PathValue("pod"), metav1.GetOptions{})
				return err == nil && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed), err
			})
		}
	})
	mux.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, req *http.Request) { servePortForward(client, w, req) })
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		// The message must not contain a colon, or a client would parse it as YAML.
		http.Error(w, "the spoke's nodes are simulated, so there is no container to connect to. Use the kind backend", http.StatusBadRequest)
	})
	return httptest.NewTLSServer(mux)
}
