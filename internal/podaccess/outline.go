package podaccess

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Outline returns the fields of a Pod that a tenant may see. The other fields can hold the spoke's own settings, such as a
// proxy's password.
func Outline(pod *corev1.Pod) corev1.Pod {
	containers := func(all []corev1.Container) (outlined []corev1.Container) {
		for _, c := range all {
			outlined = append(outlined, corev1.Container{Name: c.Name, Image: c.Image, Ports: c.Ports, Stdin: c.Stdin, TTY: c.TTY})
		}
		return outlined
	}
	outline := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp},
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, Containers: containers(pod.Spec.Containers), InitContainers: containers(pod.Spec.InitContainers)},
		Status: corev1.PodStatus{
			Phase: pod.Status.Phase, Reason: pod.Status.Reason, Conditions: pod.Status.Conditions, PodIP: pod.Status.PodIP,
			ContainerStatuses: pod.Status.ContainerStatuses, InitContainerStatuses: pod.Status.InitContainerStatuses,
		},
	}
	if name := pod.Annotations[sandboxpod.DefaultContainerAnnotation]; name != "" {
		outline.Annotations = map[string]string{sandboxpod.DefaultContainerAnnotation: name}
	}
	return outline
}

// OutlineEvent returns the fields of an Event that a tenant may see, with both timestamps filled in.
func OutlineEvent(event *corev1.Event) corev1.Event {
	last := cmp.Or(event.LastTimestamp.Time, event.EventTime.Time)
	return corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name}, InvolvedObject: event.InvolvedObject,
		Type: event.Type, Reason: event.Reason, Message: text.Message(event.Message), Count: max(1, event.Count),
		FirstTimestamp: metav1.NewTime(cmp.Or(event.FirstTimestamp.Time, last)), LastTimestamp: metav1.NewTime(last),
	}
}
