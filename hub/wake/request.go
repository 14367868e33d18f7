package wake

import (
	"cmp"
	"context"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const writeTimeout = 5 * time.Second

// requestWake writes what a wake needs on the hub, if anything. The write is conditional, so it never follows a pause by the owner.
func (k *keeper) requestWake(ctx context.Context, sandbox *agents.Sandbox, b binding.Binding) error {
	woken := withWakeRequested(sandbox, b, k.waker.Clock.Now())
	if woken == nil {
		return nil
	}
	k.requesting.Lock()
	defer k.requesting.Unlock()
	if k.requestedAt == sandbox.ResourceVersion {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	switch err := k.waker.Hub.Patch(ctx, woken, client.MergeFromWithOptions(sandbox, client.MergeFromWithOptimisticLock{})); {
	case err == nil, apierrors.IsConflict(err):
		k.requestedAt = sandbox.ResourceVersion
	case reconciler.Refused(err):
		return refusal(http.StatusServiceUnavailable, "is asleep, and the hub's API server refuses its wake: %s", reconciler.StableMessage(err))
	}
	return nil // After any other error, the next check tries again.
}

// withWakeRequested returns the Sandbox as a request must change it, or nil if it needs no change.
func withWakeRequested(sandbox *agents.Sandbox, b binding.Binding, now time.Time) *agents.Sandbox {
	if sleep.RefusesRequests(sandbox, now) {
		return nil
	}
	needsCapacity := sleep.NeedsCapacityToWake(sandbox, b) && !sleep.WakeRequested(sandbox)
	var pauseTime *metav1.Time
	if traffic := sleep.OnIngressTraffic(sandbox); traffic != nil && sandbox.Spec.PauseTime != nil {
		next := metav1.NewTime(now.Add(sleep.PauseTimeout(traffic))).Rfc3339Copy()
		// A wake from autoPausePolicy's own sleep starts the timer again. The margin keeps each call that arrives while the status is
		// behind from moving the time by another second.
		probedIdle := sleep.Asleep(sandbox, b) && sandbox.Status.Sleep.Cause == agents.PausedByProbedIdle
		if sleep.PauseTimePassed(sandbox, now) || (probedIdle && next.Sub(sandbox.Spec.PauseTime.Time) > Timeout) {
			pauseTime = &next
		}
	}
	if !needsCapacity && pauseTime == nil {
		return nil
	}
	woken := sandbox.DeepCopy()
	if woken.Spec.PauseTime = cmp.Or(pauseTime, woken.Spec.PauseTime); needsCapacity {
		metav1.SetMetaDataAnnotation(&woken.ObjectMeta, seedbed.WakeAnnotation, "request")
	}
	return woken
}
