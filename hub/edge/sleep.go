package edge

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/wake"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/sleep"
)

// maySleep reports whether a request may have to wait for a wake, and keeps the Sandbox awake for as long as its connection is open.
func (s *sandbox) maySleep() bool {
	return sleep.Possible(s.Sandbox, s.binding) || (s.record != nil && s.record.AutoPause)
}

// dialTimeout allows for a wake, which the relay waits for.
func (s *sandbox) dialTimeout() time.Duration {
	if s.maySleep() {
		return wake.Timeout + link.DialTimeout
	}
	return link.DialTimeout
}

// timerIn returns the field of the spec that holds the end of the sandbox's timeout.
func (s *sandbox) timerIn(spec *agents.SandboxSpec) **metav1.Time {
	if s.record.AutoPause {
		return &spec.PauseTime
	}
	return &spec.ShutdownTime
}

// timeoutEnd returns when the sandbox is killed or, with autoPause, paused. It returns nil if the sandbox has no timeout.
func (s *sandbox) timeoutEnd() *metav1.Time {
	if s.record.AutoPause {
		return s.Spec.PauseTime
	}
	return s.deadline()
}

// startAutoPause replaces a new sandbox's shutdownTime with a pauseTime. A create does that last, so that a sandbox whose create has failed
// is still deleted.
func (c *call) startAutoPause(ctx context.Context, s *sandbox, o *order) (*sandbox, error) {
	written, err := c.changeSpec(ctx, s, func(spec *agents.SandboxSpec) {
		if spec.Paused || spec.PauseTime != nil {
			return // An earlier call with the same idempotency key has done it.
		}
		spec.ShutdownTime, spec.PauseTime = nil, after(c.edge.clock.Now(), o.timeout)
		if o.autoResume {
			spec.AutoPausePolicy = &agents.AutoPausePolicy{Resume: &agents.ResumePolicy{OnIngressTraffic: &agents.IngressTraffic{PauseTimeout: &metav1.Duration{Duration: o.timeout}}}}
		}
	})
	if err != nil {
		return nil, err
	}
	return c.awaitSpoke(ctx, written, "get its timeout", func(*sandbox) bool { return true })
}

// switchAutoPause turns a sandbox's autoPause on or off, as the older route resume can. Only a paused sandbox has no timeout to carry over.
func (c *call) switchAutoPause(ctx context.Context, s *sandbox) (*sandbox, error) {
	switched := *s.record
	switched.AutoPause = !switched.AutoPause
	switch {
	case s.state(c.edge.clock.Now()) != paused:
		return nil, failure(http.StatusConflict, "The setting autoPause can be changed only as a paused sandbox resumes")
	case !s.binding.Data.PersistentContents:
		return nil, cannotKeepState(s.record.Template)
	}
	return c.changeSandbox(ctx, s, func(obj *agents.Sandbox) {
		switched.storeOn(obj)
		obj.Spec.Paused, obj.Spec.ShutdownTime, obj.Spec.PauseTime = true, nil, nil
	})
}

func cannotKeepState(template string) *apiError {
	return badRequest("A pause would lose the sandbox's memory and files: give the template %s the setting persistentContents: [memory, filesystem]", template)
}

// explainFailedWake returns the error for a request whose Sandbox did not wake, or nil if err has another cause. The relay's message names
// the Sandbox and its Seed, so only a caller with the agent's token gets it.
func (e *Edge) explainFailedWake(v *visit, err error) *apiError {
	refusal, refused := errors.AsType[*link.StreamError](err)
	latest := e.sandboxes.get(v.prefix)
	if !refused || latest == nil || (latest.Status.Phase != agents.SandboxPaused && latest.Status.Phase != agents.SandboxResuming) {
		return nil
	}
	explained := failure(refusal.Code, "The sandbox did not wake within %s", wake.Timeout)
	switch admitted := meta.FindStatusCondition(latest.Status.Conditions, seedbed.WorkloadAdmitted); {
	case refusal.Code == http.StatusBadRequest:
		return refusalOfRequests(latest, e.clock.Now())
	case refusal.Code == http.StatusGatewayTimeout:
	case admitted != nil && (admitted.Reason == seedbed.ReasonNoRoom || admitted.Reason == seedbed.ReasonOverQuota):
		explained = failure(refusal.Code, "The sandbox is asleep, and has found no room to wake in within %s", wake.RoomTimeout)
	default:
		explained = failure(http.StatusServiceUnavailable, "The sandbox is asleep, and cannot wake now")
	}
	if v.toAgent() {
		explained.Message = refusal.Message
	}
	return explained
}
