package sandbox

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/seedbed-dev/seedbed/internal/lifecycle"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/warden"
)

// maxEvents is well above the kinds of Event that one Pod gets.
const maxEvents = 100

// enquire adds what the Pod's own status does not tell. With no answer, the state machine goes on without.
func (r *Reconciler) enquire(ctx context.Context, facts *lifecycle.Facts) {
	var err error
	switch pod := facts.Pod; {
	case lifecycle.NeedsWarden(*facts):
		facts.Warden, err = warden.Ask(ctx, pod.Status.PodIP, wardenpod.Port(pod), string(pod.UID))
	case lifecycle.NeedsWarning(*facts, r.Clock.Now()):
		facts.Warning, err = r.lastWarning(ctx, pod)
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("No answer about the Pod", "cause", err.Error())
	}
}

// lastWarning finds causes, such as a volume that will not mount, that a kubelet gives only in Events.
func (r *Reconciler) lastWarning(ctx context.Context, pod *corev1.Pod) (string, error) {
	events := &corev1.EventList{}
	err := r.live.List(ctx, events, client.InNamespace(pod.Namespace), client.Limit(maxEvents),
		client.MatchingFields{"involvedObject.uid": string(pod.UID), "type": corev1.EventTypeWarning})
	warnings := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return event.Reason == "FailedScheduling" }) // that is past
	if len(warnings) == 0 {
		return "", err
	}
	last := slices.MaxFunc(warnings, func(a, b corev1.Event) int { return seen(&a).Compare(seen(&b)) })
	return text.Join(last.Reason, last.Message), nil
}

func seen(event *corev1.Event) time.Time {
	if event.LastTimestamp.IsZero() {
		return event.EventTime.Time
	}
	return event.LastTimestamp.Time
}
