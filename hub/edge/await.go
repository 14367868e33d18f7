package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// obstacleGrace is how long a call waits for room or quota. That covers a pool's refill, and a sandbox that has just been killed.
	obstacleGrace = 2 * time.Second
	// recheckInterval is how often a waiting call looks at what causes no event.
	recheckInterval = 500 * time.Millisecond
	// cacheWait is how long the cache is given to show a write, so that the caller's next request sees it.
	cacheWait = time.Second
	// agentWait is how long a ready Sandbox's agent may be out of reach. The relay's cache may be behind the edge's.
	agentWait = 10 * time.Second
)

// await returns once done accepts the prefix's Sandbox, which may be nil, or returns an error.
func (e *Edge) await(ctx context.Context, prefix keyring.Prefix, done func(*sandbox) (bool, error)) (*sandbox, error) {
	changed, stop := e.sandboxes.signal(prefix)
	defer stop()
	for {
		s := e.sandboxes.get(prefix)
		if accepted, err := done(s); accepted || err != nil {
			return s, err
		}
		select {
		case <-changed:
		case <-time.After(recheckInterval):
		case <-ctx.Done():
			return s, ctx.Err()
		}
	}
}

// awaitCache returns the prefix's Sandbox, which may be nil, once shows accepts it or cacheWait has passed.
func (e *Edge) awaitCache(ctx context.Context, prefix keyring.Prefix, shows func(*sandbox) bool) *sandbox {
	ctx, cancel := context.WithTimeout(ctx, cacheWait)
	defer cancel()
	cached, _ := e.await(ctx, prefix, func(cached *sandbox) (bool, error) { return shows(cached), nil }) // The only error is the timeout.
	return cached
}

// obstacleTimer tells a passing obstacle from one that lasts. The zero value is ready to use.
type obstacleTimer struct{ since time.Time }

// check returns the obstacle if waiting longer is pointless. obstacle may be nil.
func (t *obstacleTimer) check(obstacle *apiError, now time.Time) error {
	switch {
	case obstacle == nil:
		t.since = time.Time{}
	case obstacle.Code < http.StatusTooManyRequests, !t.since.IsZero() && now.Sub(t.since) >= obstacleGrace:
		return obstacle
	case t.since.IsZero():
		t.since = now
	}
	return nil
}

// awaitStart returns an order's Sandbox once it is ready. It waits neither for the claim's status, nor for the spoke to learn of the claim.
func (c *call) awaitStart(ctx context.Context, o *order) (*sandbox, error) {
	var timer obstacleTimer
	began := c.edge.clock.Now()
	s, err := c.edge.await(ctx, o.prefix, func(s *sandbox) (bool, error) {
		switch now := c.edge.clock.Now(); {
		case now.Sub(began) >= o.timeout+time.Second:
			return false, context.DeadlineExceeded
		case s == nil || s.DeletionTimestamp != nil:
			if now.Sub(began) < recheckInterval {
				return false, nil
			}
			return false, timer.check(c.claimObstacle(ctx, o), now)
		case s.started(), !o.submitted && s.state(now) == paused:
			return true, nil
		case s.Status.Phase.Final() && !s.workload().(workload.Expirable).Expired():
			return false, badRequest("The sandbox has ended as soon as it started, so the template's command must be changed to keep running: %s", cmp.Or(s.Status.Message, string(s.Status.Phase)))
		default:
			return false, timer.check(s.obstacle(), now)
		}
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, failure(http.StatusGatewayTimeout, "The sandbox did not start within %s: %s", min(o.timeout, callTimeout), whyNotStarted(s, c.edge.clock.Now())).withoutRetry()
	}
	return s, err
}

// whyNotStarted explains a create that has timed out. s may be nil.
func whyNotStarted(s *sandbox, now time.Time) string {
	switch {
	case s == nil:
		return "the hub has not acted on the request"
	case s.state(now) == ended:
		return "its timeout has passed first"
	case s.Status.Phase == agents.SandboxRunning:
		return text.Join("its command must keep running, and pass its readiness probe", s.Status.Message)
	}
	return cmp.Or(s.Status.Message, "its Pod is starting")
}

// claimObstacle returns why an order has no Sandbox, or nil if it may still get one.
func (c *call) claimObstacle(ctx context.Context, o *order) *apiError {
	current := o.object.DeepCopyObject().(client.Object)
	err := c.edge.live.Get(ctx, client.ObjectKeyFromObject(o.object), current)
	if apierrors.IsNotFound(err) || current.GetDeletionTimestamp() != nil {
		return failure(http.StatusServiceUnavailable, "The sandbox was deleted while it was starting")
	}
	claim, isClaim := current.(*agents.SandboxClaim)
	if err != nil || !isClaim {
		return nil //nolint:nilerr // The call looks again in a moment.
	}
	switch outcome := meta.FindStatusCondition(claim.Status.Conditions, agents.ConditionCompleted); {
	case outcome == nil, outcome.Reason == agents.ReasonAllReplicasClaimed, outcome.Reason == agents.ReasonStarting, outcome.Reason == agents.ReasonNoStock:
		return nil
	case claim.Spec.ShutdownTime != nil && !c.edge.clock.Now().Before(claim.Spec.ShutdownTime.Time):
		return nil // The call is about to time out.
	case outcome.Reason == agents.ReasonSandboxSetNotFound:
		return failure(http.StatusNotFound, "%s", outcome.Message)
	case outcome.Reason == agents.ReasonWriteRefused && strings.Contains(outcome.Message, "exceeded quota"):
		return failure(http.StatusTooManyRequests, "%s", outcome.Message)
	case outcome.Reason == agents.ReasonSetupFailed, slices.Contains(permanentReasons, outcome.Reason):
		return badRequest("%s", outcome.Message)
	default:
		return failure(http.StatusServiceUnavailable, "%s", outcome.Message)
	}
}

// awaitAgent returns once a running Sandbox's agent has its settings. The connection then serves the caller's first command.
func (e *Edge) awaitAgent(ctx context.Context, s *sandbox) error {
	if s.state(e.clock.Now()) == paused {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, agentWait)
	defer cancel()
	unreachable := failure(http.StatusServiceUnavailable, "The sandbox's agent does not answer")
	for delay := 5 * time.Millisecond; ; delay = min(2*delay, recheckInterval) {
		_, err := e.callAgent(ctx, s, agentapi.HealthPath, active)
		switch refusal, refused := errors.AsType[*link.StreamError](err); {
		case err == nil:
			return nil
		case refused && refusal.Code == http.StatusNotImplemented:
			return badRequest("%s", refusal.Message)
		case refused && refusal.Code == http.StatusTooManyRequests:
			return failure(http.StatusTooManyRequests, "%s", refusal.Message)
		case refused && refusal.Code == http.StatusBadGateway: // A container that exits at once can be ready for a moment.
			unreachable = containerFailure(refusal.Message)
		case refused && !unreachable.final:
			unreachable = failure(http.StatusServiceUnavailable, "The sandbox's agent cannot be reached: %s", refusal.Message)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return unreachable
		}
	}
}

// awaitSpoke returns a Sandbox once its spoke has acted on the written version, and done accepts the result. verb names the change.
func (c *call) awaitSpoke(ctx context.Context, written *sandbox, verb string, done func(*sandbox) bool) (*sandbox, error) {
	var timer obstacleTimer
	seen := false
	s, err := c.edge.await(ctx, written.prefix, func(s *sandbox) (bool, error) {
		now := c.edge.clock.Now()
		switch seen = seen || s != nil; {
		case s == nil && !seen, s != nil && written.newerThan(s):
			return false, nil
		case s == nil, s.state(now) == ended:
			return false, c.notFound()
		case s.current() && done(s):
			return true, nil
		case s.Spec.Paused != written.Spec.Paused:
			return false, failure(http.StatusConflict, "The sandbox did not %s, because another call has just asked for the opposite", verb)
		}
		return false, timer.check(cmp.Or(s.unreachable(), s.obstacle()), now)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, failure(http.StatusGatewayTimeout, "%s", text.Join(fmt.Sprint("The sandbox did not ", verb, " in time"), cmp.Or(s, written).Status.Message)).withoutRetry()
	}
	return s, err
}

// unreachable returns an error if the hub cannot see the Sandbox's copy, and otherwise nil.
func (s *sandbox) unreachable() *apiError {
	if ready := meta.FindStatusCondition(s.Status.Conditions, agents.ConditionReady); ready != nil && ready.Status == metav1.ConditionUnknown {
		return failure(http.StatusServiceUnavailable, "%s", ready.Message)
	}
	return nil
}
