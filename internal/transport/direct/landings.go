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

// landingWindow is how long an unanswered create is assumed able to land: the
// deadline that it carries for the API server, and twice that for the way there.
const landingWindow = 3 * connection.CallTimeout

// landings remembers creates whose outcome is not known. Until they can no longer
// land, finding no copy does not prove that there will be none.
type landings struct {
	clock clock.PassiveClock

	mu       sync.Mutex
	tookOver time.Time
	until    map[string]time.Time // by binding id
}

func newLandings(clk clock.PassiveClock) *landings {
	return &landings{clock: clk, tookOver: clk.Now(), until: map[string]time.Time{}}
}

// takeOver notes the last moment at which another hub process may have sent a create.
func (l *landings) takeOver() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tookOver = l.clock.Now()
}

// record takes in the result of a create.
func (l *landings) record(ref transport.Ref, err error) {
	var status apierrors.APIStatus
	if err == nil || (errors.As(err, &status) && status.Status().Code < 500) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	maps.DeleteFunc(l.until, func(_ string, until time.Time) bool { return now.After(until) })
	l.until[ref.Binding.ID] = now.Add(landingWindow)
}

func (l *landings) pending(ref transport.Ref) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	inherited := !ref.UnrecordedSince.IsZero() && !ref.UnrecordedSince.After(l.tookOver)
	return now.Before(l.until[ref.Binding.ID]) || (inherited && now.Before(l.tookOver.Add(landingWindow)))
}
