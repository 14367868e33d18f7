package direct

import (
	"errors"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// inFlightWindow is how long an unanswered create request is assumed to be able to take effect. It allows for the deadline that
// the request carries for the API server, and twice that time for the network.
const inFlightWindow = 3 * connection.CallTimeout

// inFlightCreates remembers the create requests whose outcome is unknown. While such a request can still take effect, finding no
// copy does not prove that there will be none.
type inFlightCreates struct {
	clock clock.PassiveClock

	mu sync.Mutex
	// leaderSince is the last moment at which another hub process may have sent a create request.
	leaderSince time.Time
	// until has, by binding id, the time after which the binding's unanswered request can no longer take effect.
	until map[string]time.Time
}

func newInFlightCreates(clk clock.PassiveClock) *inFlightCreates {
	return &inFlightCreates{clock: clk, leaderSince: clk.Now(), until: map[string]time.Time{}}
}

// becameLeader records that this process leads from now on.
func (creates *inFlightCreates) becameLeader() {
	creates.mu.Lock()
	defer creates.mu.Unlock()
	creates.leaderSince = creates.clock.Now()
}

// record remembers a create request if its result, err, leaves open whether the copy was created.
func (creates *inFlightCreates) record(ref transport.Ref, err error) {
	var status apierrors.APIStatus
	if err == nil || (errors.As(err, &status) && status.Status().Code < 500) {
		return
	}
	creates.mu.Lock()
	defer creates.mu.Unlock()
	now := creates.clock.Now()
	maps.DeleteFunc(creates.until, func(_ string, until time.Time) bool { return now.After(until) })
	creates.until[ref.Binding.ID] = now.Add(inFlightWindow)
}

// pending reports whether a create request for the copy, from this process or from the previous leader, may still take effect.
func (creates *inFlightCreates) pending(ref transport.Ref) bool {
	creates.mu.Lock()
	defer creates.mu.Unlock()
	now := creates.clock.Now()
	fromPreviousLeader := !ref.UnrecordedSince.IsZero() && !ref.UnrecordedSince.After(creates.leaderSince)
	return now.Before(creates.until[ref.Binding.ID]) || (fromPreviousLeader && now.Before(creates.leaderSince.Add(inFlightWindow)))
}
