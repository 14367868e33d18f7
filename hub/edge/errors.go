package edge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// apiError is an error for the caller, and the body of its answer.
type apiError struct {
	// Code repeats the HTTP status, because the SDKs read it from the body.
	Code      int    `json:"code"`
	Message   string `json:"message"`
	ErrorCode string `json:"error_code,omitempty"`
	// SandboxID and Port are set in the answer to a request for a port.
	SandboxID string `json:"sandboxId,omitempty"`
	Port      uint16 `json:"port,omitempty"`
	// final tells the SDK not to repeat the call, as it otherwise does for some codes.
	final bool
}

func (e *apiError) Error() string { return e.Message }

// failure returns an error whose message is clipped and safe to print, since it may quote a spoke or the caller.
func failure(code int, format string, args ...any) *apiError {
	return &apiError{Code: code, Message: text.Printable(text.Message(fmt.Sprintf(format, args...)))}
}

func badRequest(format string, args ...any) *apiError {
	return failure(http.StatusBadRequest, format, args...)
}

func (e *apiError) withoutRetry() *apiError {
	e.final = true
	return e
}

// explain turns any error into one for the caller. Of the API server's errors, only a refusal of the caller's object is passed on.
func explain(err error) *apiError {
	if explained, ok := errors.AsType[*apiError](err); ok {
		return explained
	}
	switch {
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota"): // Only the text tells a ResourceQuota's refusal from others.
		return failure(http.StatusTooManyRequests, "%v", err)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err):
		return badRequest("The hub has refused the request: %v", err)
	case !errors.Is(err, context.Canceled):
		log.Log.WithName("edge").Error(err, "A call to the hub's API server failed")
	}
	return failure(http.StatusServiceUnavailable, "The hub's API server did not answer")
}

func writeError(w http.ResponseWriter, err *apiError) {
	if err.final {
		w.Header().Set("Should-Retry", "false")
	} else if err.Code == http.StatusTooManyRequests || err.Code == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	agentapi.WriteJSON(w, err.Code, err)
}

// permanentReasons are the reasons for which a Sandbox waits until a person changes something.
var permanentReasons = []string{
	seedbed.ReasonInvalidSpec, seedbed.ReasonInvalidSelector, seedbed.ReasonInvalidNamespace, seedbed.ReasonInvalidPolicy, seedbed.ReasonNotAllowed,
	seedbed.ReasonSeedUnable, seedbed.ReasonTemplateMissing, seedbed.ReasonPolicyMissing, seedbed.ReasonReferenceMissing, seedbed.ReasonReferenceRefused,
	seedbed.ReasonNamespaceNotAdopted,
}

// containerFailure is final, because further attempts would fail in the same way, and the SDK would time out before it reports the cause.
func containerFailure(cause string) *apiError {
	return failure(http.StatusServiceUnavailable, `%s. A template's containers must be able to start, and must keep running, as "sleep inf" does`, cause).withoutRetry()
}

// obstacle returns the error for a Sandbox whose present spec is held up, or nil if it is only taking its time.
func (s *sandbox) obstacle() *apiError {
	status := s.workload().Status()
	cause, ready, network := status.BlockingCondition(), status.Condition(agents.ConditionReady), status.Condition(agents.ConditionNetworkRule)
	switch {
	case cause == nil && network != nil && network.Reason == agents.ReasonRuleNotEnforceable:
		return failure(http.StatusServiceUnavailable, "%s", network.Message)
	case cause == nil && ready != nil && ready.Reason == agents.ReasonStartContainerFailed:
		return containerFailure(ready.Message)
	case cause == nil && ready != nil && ready.Reason == agents.ReasonPodCreateFailed:
		return failure(http.StatusServiceUnavailable, "%s", ready.Message)
	case cause == nil, cause.ObservedGeneration < s.Generation, cause.Reason == seedbed.ReasonMoving, cause.Reason == seedbed.ReasonUpdatePending:
		return nil
	case cause.Reason == seedbed.ReasonOverQuota:
		return failure(http.StatusTooManyRequests, "%s", cause.Message)
	case slices.Contains(permanentReasons, cause.Reason):
		return badRequest("%s", cause.Message)
	}
	return failure(http.StatusServiceUnavailable, "%s", cause.Message)
}
