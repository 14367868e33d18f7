package edge

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/sleep"
)

// deadlineMargin is how near a deadline must be for a call that extends it to wait for the spoke. The spoke acts on the deadline that it
// has, and that cannot be undone.
const deadlineMargin = 30 * time.Second

// conflictRetries allows for the hub's own writes to a Sandbox that has just been claimed.
var conflictRetries = wait.Backoff{Steps: 10, Duration: 2 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// changeSpec is changeSandbox for a change of only the spec.
func (c *call) changeSpec(ctx context.Context, s *sandbox, change func(*agents.SandboxSpec)) (*sandbox, error) {
	return c.changeSandbox(ctx, s, func(obj *agents.Sandbox) { change(&obj.Spec) })
}

// changeSandbox changes a Sandbox, and returns the result once the cache shows it. It writes nothing if nothing changes. change is applied
// again if the Sandbox has changed meanwhile.
func (c *call) changeSandbox(ctx context.Context, s *sandbox, change func(*agents.Sandbox)) (*sandbox, error) {
	obj := s.DeepCopy()
	err := retry.RetryOnConflict(conflictRetries, func() error {
		before := obj.DeepCopy()
		if change(obj); equality.Semantic.DeepEqual(before, obj) {
			return nil
		}
		err := c.edge.hub.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
		if !apierrors.IsConflict(err) {
			return err
		}
		obj = &agents.Sandbox{}
		if readErr := c.edge.live.Get(ctx, client.ObjectKeyFromObject(s), obj); readErr != nil || obj.UID != s.UID || obj.DeletionTimestamp != nil {
			return cmp.Or(readErr, error(c.notFound()))
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, c.notFound()
	} else if err != nil {
		return nil, err
	}
	written := newSandbox(obj)
	c.edge.awaitCache(ctx, s.prefix, func(cached *sandbox) bool { return cached != nil && !written.newerThan(cached) })
	return written, nil
}

func (c *call) kill(ctx context.Context) (answer, error) {
	s, err := c.findAny(ctx)
	if err != nil {
		return answer{}, err
	}
	if s.DeletionTimestamp == nil {
		if err := c.deleteSandbox(ctx, s); err != nil {
			return answer{}, err
		}
		c.edge.awaitCache(ctx, s.prefix, func(cached *sandbox) bool {
			return cached == nil || cached.UID != s.UID || cached.DeletionTimestamp != nil
		})
	}
	if s.state(c.edge.clock.Now()) == ended {
		return answer{}, c.notFound()
	}
	return noContent, nil
}

func (c *call) setTimeout(ctx context.Context) (answer, error) {
	request, err := readBody[struct {
		Timeout *int64 `json:"timeout"`
	}](c)
	if err == nil && request.Timeout == nil {
		err = badRequest("The field timeout is required")
	}
	timeout, timeoutErr := timeoutOf(request.Timeout, 0, 0)
	if err := cmp.Or(err, timeoutErr); err != nil {
		return answer{}, err
	}
	return c.moveDeadline(ctx, func(*metav1.Time) *metav1.Time { return after(c.edge.clock.Now(), timeout) })
}

// refresh is an older form of setTimeout, which only lengthens a sandbox's life.
func (c *call) refresh(ctx context.Context) (answer, error) {
	request, err := readBody[struct {
		Duration *int64 `json:"duration"`
	}](c)
	timeout, timeoutErr := timeoutOf(request.Duration, 0, defaultV1Timeout)
	if err := cmp.Or(err, timeoutErr); err != nil {
		return answer{}, err
	}
	return c.moveDeadline(ctx, c.lengthen(timeout))
}

// timerChange returns the new end of a timeout, given the present one, which may be nil.
type timerChange func(*metav1.Time) *metav1.Time

func (c *call) moveDeadline(ctx context.Context, change timerChange) (answer, error) {
	s, err := c.find(ctx)
	if err != nil {
		return answer{}, err
	}
	if s.state(c.edge.clock.Now()) == paused {
		return answer{}, failure(http.StatusNotFound, "No running sandbox has this ID: it is paused, and gets a timeout when you connect to it")
	}
	_, err = c.changeDeadline(ctx, s, change)
	return noContent, err
}

// lengthen returns the change that gives a Sandbox at least the timeout. A Sandbox with no deadline keeps none.
func (c *call) lengthen(timeout time.Duration) timerChange {
	return func(end *metav1.Time) *metav1.Time {
		if wanted := after(c.edge.clock.Now(), timeout); end.Before(wanted) {
			return wanted
		}
		return end
	}
}

// changeDeadline changes the deadline of a running Sandbox. If another call has just paused the Sandbox, that one's lack of a deadline wins.
func (c *call) changeDeadline(ctx context.Context, s *sandbox, change timerChange) (*sandbox, error) {
	earlier := s.timeoutEnd()
	written, err := c.changeSpec(ctx, s, func(spec *agents.SandboxSpec) {
		if timer := s.timerIn(spec); !spec.Paused {
			*timer = change(*timer)
		}
	})
	if err != nil || !earlier.Before(written.timeoutEnd()) || earlier.Sub(c.edge.clock.Now()) > deadlineMargin {
		return written, err
	}
	return c.awaitSpoke(ctx, written, "get its new timeout", func(*sandbox) bool { return true })
}

func (c *call) pause(ctx context.Context) (answer, error) {
	request, err := readBody[struct {
		Memory *bool `json:"memory"`
	}](c)
	if err != nil {
		return answer{}, err
	}
	s, err := c.find(ctx)
	pause := func(obj *agents.Sandbox) {
		obj.Spec.Paused, obj.Spec.ShutdownTime, *s.timerIn(&obj.Spec) = true, nil, nil
	}
	switch {
	case err != nil:
		return answer{}, err
	case isFalse(request.Memory):
		return answer{}, badRequest(noColdPause)
	case s.state(c.edge.clock.Now()) == paused:
		if !sleep.RefusesRequests(s.Sandbox, c.edge.clock.Now()) { // From now on, no request may wake it.
			_, err = c.changeSandbox(ctx, s, pause)
		}
		return answer{}, cmp.Or(err, error(failure(http.StatusConflict, "The sandbox is already paused")))
	case !s.binding.Data.PersistentContents:
		return answer{}, cannotKeepState(s.record.Template)
	case s.unreachable() != nil:
		return answer{}, s.unreachable()
	}
	_, err = c.setPaused(ctx, s, "pause", agents.ConditionPaused, pause)
	return noContent, err
}

// setPaused pauses or resumes a Sandbox, and waits for the condition. If that fails, it takes the change back. A Sandbox would otherwise run
// with no deadline, or stay paused and be deleted at one.
func (c *call) setPaused(ctx context.Context, s *sandbox, verb, condition string, change func(*agents.Sandbox)) (*sandbox, error) {
	written, err := c.changeSandbox(ctx, s, change)
	if err != nil {
		return nil, err
	}
	// The change is seen through even if the caller leaves, because taking back one that was about to succeed would surprise them.
	deadline, _ := ctx.Deadline()
	waitCtx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	changed, err := c.awaitSpoke(waitCtx, written, verb, func(s *sandbox) bool { return s.has(condition) })
	if err != nil {
		undoCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		_, _ = c.changeSpec(undoCtx, written, func(spec *agents.SandboxSpec) { // The caller must learn the first error.
			if spec.Paused == written.Spec.Paused && spec.ShutdownTime.Equal(written.Spec.ShutdownTime) && spec.PauseTime.Equal(written.Spec.PauseTime) {
				spec.Paused, spec.PauseTime, spec.ShutdownTime = s.Spec.Paused, s.Spec.PauseTime, s.Spec.ShutdownTime
			}
		})
	}
	return changed, err
}

// connectRequest is the body of a connect or a resume.
type connectRequest struct {
	Timeout   *int64 `json:"timeout"`
	Memory    *bool  `json:"memory"`
	AutoPause *bool  `json:"autoPause"`
}

func (c *call) readConnect(ctx context.Context, timeoutByDefault time.Duration) (s *sandbox, timeout time.Duration, err error) {
	request, err := readBody[connectRequest](c)
	timeout, timeoutErr := timeoutOf(request.Timeout, 0, timeoutByDefault)
	switch err := cmp.Or(err, timeoutErr); {
	case err != nil:
		return nil, 0, err
	case isFalse(request.Memory):
		return nil, 0, badRequest(noColdPause)
	}
	if s, err = c.find(ctx); err == nil && request.AutoPause != nil && *request.AutoPause != s.record.AutoPause {
		s, err = c.switchAutoPause(ctx, s)
	}
	return s, timeout, err
}

func (c *call) connect(ctx context.Context) (answer, error) {
	s, timeout, err := c.readConnect(ctx, defaultTimeout)
	if err != nil {
		return answer{}, err
	}
	if s.state(c.edge.clock.Now()) == paused {
		return c.unpause(ctx, s, timeout)
	}
	if s, err = c.changeDeadline(ctx, s, c.lengthen(timeout)); err != nil {
		return answer{}, err
	}
	return answer{http.StatusOK, c.connection(s)}, nil
}

// resume is an older form of connect, which refuses a running sandbox.
func (c *call) resume(ctx context.Context) (answer, error) {
	s, timeout, err := c.readConnect(ctx, defaultV1Timeout)
	if err != nil {
		return answer{}, err
	}
	if s.state(c.edge.clock.Now()) != paused {
		return answer{}, failure(http.StatusConflict, "The sandbox is already running")
	}
	return c.unpause(ctx, s, timeout)
}

func (c *call) unpause(ctx context.Context, s *sandbox, timeout time.Duration) (answer, error) {
	if timeout == 0 {
		return answer{}, badRequest("A timeout of 0 would delete the paused sandbox as it resumes")
	}
	if err := s.unreachable(); err != nil {
		return answer{}, err
	}
	s, err := c.setPaused(ctx, s, "resume", agents.ConditionReady, func(obj *agents.Sandbox) {
		spec, now := &obj.Spec, c.edge.clock.Now()
		if spec.PauseTime != nil && (!spec.Paused || !now.Before(spec.PauseTime.Time)) {
			spec.PauseTime = nil
		}
		if obj.Status.Sleep.Cause != "" {
			metav1.SetMetaDataAnnotation(&obj.ObjectMeta, seedbed.WakeAnnotation, "connect")
		}
		timer := s.timerIn(spec)
		spec.Paused, *timer = false, c.lengthen(timeout)(cmp.Or(*timer, after(now, timeout)))
	})
	if err != nil {
		return answer{}, err
	}
	return answer{http.StatusCreated, c.connection(s)}, nil
}
