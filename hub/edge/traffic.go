package edge

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/text"
)

const trafficTokenHeader = "E2B-Traffic-Access-Token"

// The SDKs tell why a sandbox cannot be reached by these words.
const (
	wasNotFound   = "The sandbox was not found"
	isPaused      = wasNotFound + " among those that run, because it is paused"
	portIsNotOpen = "The sandbox is running but port is not open"
)

// visit is one request to a sandbox's port that has been allowed.
type visit struct {
	*sandbox
	destination
	began time.Time
	// expires is when the port URL that the caller has used stops working. It is zero if the caller has used the sandbox's ID.
	expires time.Time
	// anonymous marks a health check without the agent's token, which must neither wake the sandbox nor keep it awake.
	anonymous bool
}

func (v *visit) toAgent() bool { return v.port == agentapi.Port }

// serveTraffic serves a request to a sandbox's port.
func (e *Edge) serveTraffic(w http.ResponseWriter, req *http.Request, to destination) {
	if to.port == agentapi.Port {
		if answerPreflight(w, req) {
			return
		}
		allowAnyOrigin(w.Header())
	}
	v, refusal := e.admit(req, to)
	switch {
	case refusal != nil:
	case v.anonymous && v.maySleep():
		refusal = v.answerHealth(w, e.clock.Now())
	default:
		refusal = e.forward(w, req, v)
	}
	switch {
	case refusal == nil:
	case to.port == agentapi.Port && agentapi.IsRPC(req.URL.Path) && refusal.Code != http.StatusBadGateway:
		agentapi.Refuse(w, req, refusal.Code, refusal.Message)
	default:
		refusal.SandboxID = text.Clip(to.name, validation.DNS1123LabelMaxLength)
		writeError(w, refusal)
	}
}

// admit finds a request's sandbox, and checks that the caller may reach the port. A caller without the ID or a port URL learns nothing about the
// sandbox, and one without a token does not learn whether it is paused.
func (e *Edge) admit(req *http.Request, to destination) (*visit, *apiError) {
	keys, now := e.keys.Load(), e.clock.Now()
	if to.port == 0 {
		return nil, badRequest("The request names no port from 1 to 65535")
	}
	v, prefix := &visit{destination: to, began: now}, keys.PrefixIn(to.name)
	cached := e.sandboxes.get(prefix)
	if v.sandbox = cached; cached == nil && prefix != "" {
		v.sandbox = e.confirm(req.Context(), prefix)
	}
	if v.sandbox == nil {
		return nil, failure(http.StatusBadGateway, wasNotFound)
	}
	if refusal := v.authorize(req, keys, now); refusal != nil {
		return nil, refusal
	}
	if cached != nil && refusalOfRequests(cached, now) != nil {
		v.sandbox = e.confirm(req.Context(), prefix)
	}
	return v, refusalOfRequests(v.sandbox, e.clock.Now())
}

// refusalOfRequests returns why a Sandbox serves no requests, or nil if it does. s may be nil.
func refusalOfRequests(s *sandbox, now time.Time) *apiError {
	switch {
	case s == nil, s.state(now) == ended:
		return failure(http.StatusBadGateway, wasNotFound)
	case sleep.RefusesRequests(s.Sandbox, now):
		return failure(http.StatusBadGateway, isPaused)
	case s.binding.ID == "":
		return failure(http.StatusBadGateway, "%s", text.Join("The sandbox is not placed yet", s.Status.Message))
	}
	return nil
}

func (v *visit) authorize(req *http.Request, keys *keyring.Keyring, now time.Time) *apiError {
	expires, isURL := keyring.URLExpiry(v.name)
	switch {
	case isURL && agentapi.SameSecret(v.name, keys.URLName(v.Namespace, v.prefix, v.port, expires)):
		if v.expires = expires; !now.Before(expires) {
			return failure(http.StatusForbidden, "The port URL has expired: ask its owner for a new one")
		}
	case v.record == nil, !agentapi.SameSecret(v.name, keys.ID(v.Namespace, v.prefix)):
		return failure(http.StatusBadGateway, wasNotFound)
	case v.toAgent() && !agentapi.IsPublic(req.URL.Path):
		return failure(http.StatusNotFound, "The agent has no such route")
	case v.toAgent():
		if err := agentapi.Authorize(req, keys.AccessToken(v.name), now); err != nil {
			return failure(http.StatusUnauthorized, "%v", err)
		}
		v.anonymous = req.URL.Path == agentapi.HealthPath && !agentapi.SameSecret(req.Header.Get(agentapi.AccessTokenHeader), keys.AccessToken(v.name))
	case v.record.Private && !agentapi.SameSecret(req.Header.Get(trafficTokenHeader), keys.TrafficToken(v.name)):
		return failure(http.StatusForbidden, "The sandbox is not public, and the header %s does not hold its traffic token", trafficTokenHeader)
	}
	return nil
}

// answerHealth answers a health check from what the hub knows.
func (v *visit) answerHealth(w http.ResponseWriter, now time.Time) *apiError {
	if v.state(now) != running {
		return failure(http.StatusBadGateway, isPaused)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// forward passes the request on, and ends it when the sandbox stops running or the port URL expires. A request to a frozen Pod would hang.
func (e *Edge) forward(w http.ResponseWriter, req *http.Request, v *visit) *apiError {
	release, allowed := e.openRequests.Acquire(requestKey{v.prefix, v.toAgent()}, maxOpenRequests)
	if !allowed {
		return failure(http.StatusTooManyRequests, "The sandbox has reached its limit of %d open requests", maxOpenRequests)
	}
	defer release()
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	defer e.sandboxes.subscribe(v.prefix, func(latest *sandbox, gone bool) {
		switch {
		case latest.UID != v.UID, !gone && !latest.newerThan(v.sandbox):
		case gone, latest.binding.ID != v.binding.ID:
			cancel(failure(http.StatusBadGateway, wasNotFound))
		case refusalOfRequests(latest, e.clock.Now()) != nil:
			cancel(refusalOfRequests(latest, e.clock.Now()))
		}
	})()
	if !v.expires.IsZero() {
		defer time.AfterFunc(v.expires.Sub(e.clock.Now()), func() { cancel(failure(http.StatusForbidden, "The port URL has expired")) }).Stop()
	}
	err := e.proxy(w, req.WithContext(ctx), v)
	if cause, ok := errors.AsType[*apiError](context.Cause(ctx)); err != nil && ok {
		return cause
	}
	return cmp.Or(e.explainFailedWake(v, err), v.explain(err))
}

// explain returns the error for a request that got no answer from the sandbox, or nil for nil.
func (v *visit) explain(err error) *apiError {
	refusal, refused := errors.AsType[*link.StreamError](err)
	switch {
	case err == nil:
		return nil
	case refused && refusal.Code == http.StatusTooManyRequests:
		return failure(http.StatusTooManyRequests, "The sandbox's namespace has too many open connections to its cluster")
	case v.toAgent():
		return failure(http.StatusBadGateway, "The sandbox's agent cannot be reached: %s", causeOf(err))
	case errors.Is(err, link.ErrNoLink), refused && refusal.Code != http.StatusBadGateway:
		// The cause names the Sandbox and its Seed, and a visitor need not belong to its team.
		return failure(http.StatusBadGateway, "The sandbox cannot be reached: it is starting, or its cluster does not answer")
	}
	closed := failure(http.StatusBadGateway, portIsNotOpen)
	closed.Port = v.port
	return closed
}
