package podaccess

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seedbed-dev/seedbed/internal/podstatus"
)

// Instance identifies one run of one container. A restart of the container, or a new Pod of the same name, starts a new
// Instance.
type Instance struct {
	pod       types.UID
	container string
	restarts  int32
}

// InstanceOf returns the present run of the named container.
func InstanceOf(pod *corev1.Pod, container string) Instance {
	return Instance{pod.UID, container, podstatus.Container(pod, container).RestartCount}
}

// Outcome says what has become of an Instance. The zero value means that it is running, or has not started yet.
type Outcome struct {
	// Ended says how the container ended, if that is known.
	Ended *corev1.ContainerStateTerminated
	// Replaced means that the Instance's log can no longer be followed: the Pod is gone or has failed, or the container was
	// restarted.
	Replaced bool
}

// Over reports whether the Instance will never run again.
func (f Outcome) Over() bool { return f.Ended != nil || f.Replaced }

// In returns the Instance's outcome, given all the Pods of its workload.
func (i Instance) In(pods []corev1.Pod) Outcome {
	index := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.UID == i.pod })
	if index < 0 {
		return Outcome{Replaced: true}
	}
	switch status := podstatus.Container(&pods[index], i.container); {
	case status.RestartCount != i.restarts:
		return Outcome{Replaced: true}
	case status.State.Terminated == nil && pods[index].Status.Phase == corev1.PodFailed:
		return Outcome{Replaced: true}
	case status.State.Waiting != nil: // The container waits for a restart, or has never started.
		return Outcome{Ended: status.LastTerminationState.Terminated}
	default:
		return Outcome{Ended: status.State.Terminated}
	}
}
