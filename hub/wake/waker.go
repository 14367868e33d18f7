// Package wake holds a call to a Sandbox until that is awake, and keeps it awake while the call is open. The gateway uses it, in every
// replica of the hub. internal/sleep describes the whole feature.
//
// All of a replica's calls to one Sandbox share one keep-awake stream to the seedlet (keeper.go), which wakes a frozen Sandbox by itself.
// Any other needs a write on the hub (request.go).
package wake

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const (
	// Timeout is how long a call waits for a wake. E2B's SDKs give up after a minute, and their caller should learn the cause before that.
	Timeout = 45 * time.Second
	// RoomTimeout is how much of that time a call waits for capacity or quota.
	RoomTimeout = 15 * time.Second
	// recheckInterval is how often a waiting call looks at the Sandbox on the hub. The seedlet's answer ends the wait at once.
	recheckInterval = 50 * time.Millisecond
)

// Waker serves one replica of the hub.
type Waker struct {
	// Hub reads from the hub's cache.
	Hub client.Client
	// Open opens a stream on a Seed's data link.
	Open func(context.Context, *seedbed.Seed, link.Target) (*link.Stream, error)
	// Observe is told of each call that has found its Sandbox asleep.
	Observe func(frozen, woken bool, took time.Duration)
	Clock   clock.PassiveClock

	mu      sync.Mutex
	keepers map[link.KeepAwake]*keeper
}

// Wake returns once the Sandbox serves calls, and keeps it awake until ctx ends. Until the returned time, a closed port may only mean that the
// Sandbox's server is still starting. The error is a *link.StreamError for the Sandbox's owner, and lacks a subject as those of podaccess do.
func (w *Waker) Wake(ctx context.Context, sandbox *agents.Sandbox, b binding.Binding) (startingUntil time.Time, err error) {
	k, began := w.join(ctx, sandbox, b), w.Clock.Now()
	if sandbox.Status.Phase == agents.SandboxPaused {
		paused := meta.FindStatusCondition(sandbox.Status.Conditions, agents.ConditionPaused)
		defer func() {
			w.Observe(paused != nil && paused.Reason == agents.ReasonSetPause, err == nil, w.Clock.Since(began))
		}()
	}
	for {
		if err := k.requestWake(ctx, sandbox, b); err != nil {
			return startingUntil, err
		}
		latest := k.state.Load()
		switch waited := w.Clock.Since(began); {
		case latest.Awake:
			return latest.startingUntil, nil
		case latest.Refusal != "":
			return startingUntil, refusal(http.StatusBadRequest, "%s", latest.Refusal)
		case latest.unreachable && !resting(sandbox): // Nothing puts the Sandbox to sleep while no seedlet leads.
			return startingUntil, nil
		case waited >= Timeout:
			return startingUntil, timeoutError(sandbox, latest.unreachable)
		default:
			if err := obstacle(sandbox, waited); err != nil {
				return startingUntil, err
			}
		}
		select {
		case <-latest.replaced:
		case <-time.After(recheckInterval):
		case <-ctx.Done():
			return startingUntil, refusal(http.StatusServiceUnavailable, "did not wake: %v", context.Cause(ctx))
		}
		if sandbox, b, err = w.reread(ctx, sandbox, b); err != nil {
			return startingUntil, err
		}
	}
}

// KeepAwakeOnceNeeded is for a call to a Sandbox that could not sleep when the call began. It reports whether the Sandbox now can, and then
// keeps it awake until ctx ends.
func (w *Waker) KeepAwakeOnceNeeded(ctx context.Context, sandbox *agents.Sandbox, b binding.Binding) bool {
	sandbox, b, err := w.reread(ctx, sandbox, b)
	needed := err == nil && sleep.Possible(sandbox, b)
	if needed {
		w.join(ctx, sandbox, b)
	}
	return needed
}

// reread returns the cache's latest version of a Sandbox. It keeps the given one if the cache is behind that.
func (w *Waker) reread(ctx context.Context, known *agents.Sandbox, b binding.Binding) (*agents.Sandbox, binding.Binding, error) {
	latest := &agents.Sandbox{}
	err := w.Hub.Get(ctx, client.ObjectKeyFromObject(known), latest, client.UnsafeDisableDeepCopy)
	if order, _ := resourceversion.CompareResourceVersion(latest.ResourceVersion, known.ResourceVersion); err == nil && order <= 0 {
		return known, b, nil
	}
	latestBinding, _ := binding.Of(latest)
	if err != nil || latestBinding.ID != b.ID || latest.DeletionTimestamp != nil {
		return nil, b, refusal(http.StatusBadRequest, "was deleted or moved while it was waking")
	}
	return latest, latestBinding, nil
}

func resting(sandbox *agents.Sandbox) bool {
	return sandbox.Status.Phase == agents.SandboxPaused || sandbox.Status.Phase == agents.SandboxResuming
}

// obstacle returns why waiting longer for a wake is pointless, or nil.
func obstacle(sandbox *agents.Sandbox, waited time.Duration) error {
	admitted := meta.FindStatusCondition(sandbox.Status.Conditions, seedbed.WorkloadAdmitted)
	switch {
	case admitted == nil, !resting(sandbox), waited < RoomTimeout:
		return nil
	case admitted.Reason == seedbed.ReasonOverQuota:
		return refusal(http.StatusTooManyRequests, "is asleep, and has found no room in its quota within %s: %s", RoomTimeout, admitted.Message)
	case admitted.Reason == seedbed.ReasonNoRoom:
		return refusal(http.StatusServiceUnavailable, "is asleep, and has found no room on its Seed within %s: %s", RoomTimeout, admitted.Message)
	}
	return refusal(http.StatusServiceUnavailable, "is asleep, and cannot wake: %s", admitted.Message)
}

func timeoutError(sandbox *agents.Sandbox, unreachable bool) error {
	cause := sandbox.Status.Message
	if unreachable {
		cause = "its seedlet does not answer on the link"
	}
	return refusal(http.StatusGatewayTimeout, "%s", text.Join(fmt.Sprint("did not wake within ", Timeout), cause))
}

func refusal(code int, format string, args ...any) *link.StreamError {
	return &link.StreamError{Code: code, Message: fmt.Sprintf(format, args...)}
}
