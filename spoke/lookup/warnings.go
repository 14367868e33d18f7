package lookup

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// maxEvents is well above the number of distinct Events that one object gets.
const maxEvents = 100

// LastWarning returns the newest warning Event of an object, or "". It skips the scheduler's warnings, because a Pod's status
// already has those.
func LastWarning(ctx context.Context, live client.Reader, obj client.Object) (string, error) {
	events := &corev1.EventList{}
	err := live.List(ctx, events, client.InNamespace(obj.GetNamespace()), client.Limit(maxEvents),
		client.MatchingFields{"involvedObject.uid": string(obj.GetUID()), "type": corev1.EventTypeWarning})
	warnings := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return event.Reason == "FailedScheduling" })
	if len(warnings) == 0 {
		return "", err
	}
	last := slices.MaxFunc(warnings, func(a, b corev1.Event) int { return lastSeen(&a).Compare(lastSeen(&b)) })
	// The rest of the message is the probe's output, which may contain secrets.
	if last.Reason == "Unhealthy" {
		last.Message, _, _ = strings.Cut(last.Message, ":")
	}
	if strings.Contains(last.Message, "OCI runtime") {
		last.Message = text.StartFailure(last.Message)
	}
	return text.Join(last.Reason, last.Message), nil
}

func lastSeen(event *corev1.Event) time.Time {
	if event.LastTimestamp.IsZero() {
		return event.EventTime.Time
	}
	return event.LastTimestamp.Time
}
