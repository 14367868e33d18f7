// Package warnings finds causes that Kubernetes gives only in Events.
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

// maxEvents is well above the kinds of Event that one object gets.
const maxEvents = 100

// LastWarning returns the newest warning about an object, or nothing. It leaves out the scheduler's, which a Pod's status has.
func LastWarning(ctx context.Context, live client.Reader, obj client.Object) (string, error) {
	events := &corev1.EventList{}
	err := live.List(ctx, events, client.InNamespace(obj.GetNamespace()), client.Limit(maxEvents),
		client.MatchingFields{"involvedObject.uid": string(obj.GetUID()), "type": corev1.EventTypeWarning})
	warnings := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return event.Reason == "FailedScheduling" })
	if len(warnings) == 0 {
		return "", err
	}
	last := slices.MaxFunc(warnings, func(a, b corev1.Event) int { return seen(&a).Compare(seen(&b)) })
	if last.Reason == "Unhealthy" { // the rest is the probe's output, which may hold secrets
		last.Message, _, _ = strings.Cut(last.Message, ":")
	}
	if strings.Contains(last.Message, "OCI runtime") {
		last.Message = text.StartFailure(last.Message)
	}
	return text.Join(last.Reason, last.Message), nil
}

func seen(event *corev1.Event) time.Time {
	if event.LastTimestamp.IsZero() {
		return event.EventTime.Time
	}
	return event.LastTimestamp.Time
}
