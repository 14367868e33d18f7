package lifecycle

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

const (
	// recentUse is how long a Sandbox still counts as used after its last call. A wake must last until it is stored, or until a new
	// pauseTime has come from the hub.
	recentUse = sleep.MinIdleTimeout
	// readyWait is how long after a resume a call waits for the Pod to be ready. A Pod that never is must still be open to exec.
	readyWait = 30 * time.Second
	// listenWait is how long after a resume with a new Pod a call waits for a port to open. A Pod without a readiness probe is ready
	// before its server listens.
	listenWait = 10 * time.Second
)

// Activity is what the seedlet knows of the use of a Sandbox. It is kept only in memory.
type Activity struct {
	// InUse means that the gateway has a call to the Sandbox open. LastUsed is when such a call last ended.
	InUse    bool
	LastUsed time.Time
	// IdleSince is when the idle timer started, or when the agent last had a command running. It is zero while the timer does not run.
	IdleSince time.Time
}

// Recent reports whether the Sandbox is in use, or was a moment ago.
func (a Activity) Recent(now time.Time) bool { return a.InUse || now.Sub(a.LastUsed) < recentUse }

// WithCommandAt returns the Activity of a Sandbox whose agent last had a command running at that time.
func (a Activity) WithCommandAt(at time.Time) Activity {
	if at.After(a.IdleSince) {
		a.IdleSince = at
	}
	if at.After(a.LastUsed) {
		a.LastUsed = at
	}
	return a
}

func idleTimeoutReached(observed Observation, now time.Time) bool {
	left, runs := idleTimeLeft(observed, now)
	return runs && left <= 0
}

// idleTimeLeft returns how long the Sandbox must stay unused before it goes to sleep. runs is false if it has no idle timer now.
func idleTimeLeft(observed Observation, now time.Time) (left time.Duration, runs bool) {
	b, _ := binding.Of(observed.Sandbox)
	timeout, activity := b.IdleTimeout.Duration, observed.Activity
	if timeout <= 0 || !canSleep(observed, now) {
		return 0, false
	}
	if activity.InUse || activity.IdleSince.IsZero() {
		return timeout, true
	}
	return timeout - min(now.Sub(activity.IdleSince), now.Sub(activity.LastUsed)), true
}

// canSleep reports whether the Sandbox is at rest in a state from which a pause keeps what its owner expects. A pool's member waits for
// its claim, and that is not idleness.
func canSleep(observed Observation, now time.Time) bool {
	sandbox, pod := observed.Sandbox, observed.Pod
	return Active(sandbox, now) && sandbox.Status.Phase == agents.SandboxRunning && meta.IsStatusConditionTrue(sandbox.Status.Conditions, agents.ConditionReady) &&
		Alive(pod) && !podFinished(pod) && !observed.Outdated && (!sandboxpod.FreezesOnPause(sandbox) || wardenpod.Port(pod) != 0) &&
		!metav1.HasAnnotation(sandbox.ObjectMeta, seedbed.SpareAnnotation) && !workIsNear(sandbox, now)
}

// PostponesPauseTime reports whether calls keep a Sandbox running although its pauseTime has passed.
func PostponesPauseTime(observed Observation, now time.Time) bool {
	sandbox := observed.Sandbox
	return due(sandbox.Spec.PauseTime, now) && sleep.CallsPostponePauseTime(sandbox) && observed.Activity.Recent(now) &&
		Alive(observed.Pod) && !(&state{SandboxStatus: sandbox.Status}).has(agents.ConditionPaused, agents.ReasonDeletePod)
}

// WithSleep decides whether the Sandbox goes to sleep or wakes. It returns the observation with a Sandbox whose status says so, from which
// the rest of the state machine pauses or resumes it. That Sandbox must not be written.
func WithSleep(observed Observation, now time.Time) Observation {
	sandbox := *observed.Sandbox
	if observed.pauseTimePostponed = PostponesPauseTime(observed, now); observed.pauseTimePostponed {
		sandbox.Spec.PauseTime = nil
	}
	s := &state{SandboxStatus: *sandbox.Status.DeepCopy(), generation: sandbox.Generation, now: now}
	observed.Sandbox = &sandbox
	s.noteProbes(observed)
	s.noteSchedules(observed)
	sandbox.Status = s.SandboxStatus

	b, _ := binding.Of(&sandbox)
	switch {
	case s.Sleep.Cause != "":
		if s.sleepIsOver(observed, b) {
			sandbox.Status.Sleep.Cause = ""
		}
	case idleTimeoutReached(observed, now):
		sandbox.Status.Sleep = agents.SleepStatus{Count: max(s.Sleep.Count, b.Wakes) + 1, Cause: agents.PausedByIdleTimeout}
	case canSleep(observed, now) && !observed.Activity.Recent(now) && s.probedIdle(observed):
		sandbox.Status.Sleep = agents.SleepStatus{Count: max(s.Sleep.Count, b.Wakes) + 1, Cause: agents.PausedByProbedIdle}
	}
	return observed
}

// sleepIsOver reports whether a sleep ends now. Once the Pod is deleted, the hub may give its capacity to others, and so only the hub can
// end the sleep.
func (s *state) sleepIsOver(observed Observation, b binding.Binding) bool {
	sandbox := observed.Sandbox
	switch {
	case b.Wakes >= s.Sleep.Count, s.Phase.Final(), meta.IsStatusConditionTrue(s.Conditions, agents.ConditionInterrupted):
		return true
	case !s.frozen():
		return false
	case sandbox.Spec.Paused, due(sleep.ScheduleOf(&s.SandboxStatus, agents.ScheduleProbedSchedule).NextResumeTime, s.now):
		return true
	}
	return observed.Activity.Recent(s.now) && !due(sandbox.Spec.PauseTime, s.now) && (s.Sleep.Cause == agents.PausedByIdleTimeout || sleep.OnIngressTraffic(sandbox) != nil)
}

// pauseCause returns who or what keeps the Sandbox paused. While a Pod is still being deleted after the resume, that stays as it was.
func (s *state) pauseCause(sandbox *agents.Sandbox) agents.PauseCause {
	switch {
	case meta.IsStatusConditionTrue(s.Conditions, agents.ConditionInterrupted):
		return agents.PausedByInterruption
	case sandbox.Spec.Paused && !workload.PausedOnSpoke(sandbox):
		return agents.PausedByOwner
	case sandbox.Spec.Paused, due(sandbox.Spec.PauseTime, s.now):
		return agents.PausedByPauseTime
	case s.Sleep.Cause != "":
		return s.Sleep.Cause
	}
	return s.PausedBy
}

// describeSleep says why a Sandbox sleeps, and what wakes it.
func describeSleep(sandbox *agents.Sandbox, cause agents.PauseCause) string {
	why, how := "it was not used for as long as its idle timeout", `A request, an exec or "seedbed resume" wakes it`
	if cause == agents.PausedByProbedIdle {
		why = "its probe has reported that it is idle"
		if sleep.OnIngressTraffic(sandbox) == nil {
			how = `Run "seedbed resume" to wake it`
		}
	}
	return "The Sandbox is asleep, because " + why + ". " + how
}

// noteSleep completes the step with what the new status means for the idle timer and for the calls that wait.
func (s *state) noteSleep(observed Observation) {
	sandbox := *observed.Sandbox
	if s.Phase != agents.SandboxPaused {
		s.PausedBy = ""
	}
	sandbox.Status, observed.Sandbox = s.SandboxStatus, &sandbox
	if left, runs := idleTimeLeft(observed, s.now); runs {
		if s.step.IdleSince = observed.Activity.IdleSince; s.step.IdleSince.IsZero() {
			s.step.IdleSince = s.now
		}
		s.requeueAfter(max(left, time.Millisecond))
	}
	if observed.pauseTimePostponed {
		s.requeueAfter(recentUse / 2)
	}
	s.requeueForSchedules(observed)
	s.step.Wakefulness = s.wakefulness(observed)
}

func (s *state) wakefulness(observed Observation) link.Wakefulness {
	sandbox := observed.Sandbox
	if workload.PausedOnSpoke(sandbox) { // The spoke has set spec.paused for the timer, and a new pauseTime undoes that.
		sandbox = sandbox.DeepCopy()
		sandbox.Spec.Paused = false
	}
	b, _ := binding.Of(sandbox)
	resumed := meta.FindStatusCondition(s.Conditions, agents.ConditionResumed)
	switch {
	case s.Phase == agents.SandboxPaused && sleep.RefusesRequests(sandbox, s.now):
		return link.Wakefulness{Refusal: "is paused"}
	case s.Phase == agents.SandboxPaused, s.Phase == agents.SandboxResuming:
		return link.Wakefulness{}
	case s.Phase == agents.SandboxRunning && sleep.Possible(sandbox, b) && resumed != nil && resumed.Reason == agents.ReasonCreatePod:
		return s.wakefulnessOfNewPod(s.now.Sub(resumed.LastTransitionTime.Time))
	}
	return link.Wakefulness{Awake: true}
}

// wakefulnessOfNewPod holds calls back while the Pod that a resume has created that long ago is still starting.
func (s *state) wakefulnessOfNewPod(age time.Duration) link.Wakefulness {
	if !meta.IsStatusConditionTrue(s.Conditions, agents.ConditionReady) && age < readyWait {
		s.requeueAfter(readyWait - age)
		return link.Wakefulness{}
	}
	starting := max(listenWait-age, 0)
	if starting > 0 {
		s.requeueAfter(starting)
	}
	return link.Wakefulness{Awake: true, Starting: starting}
}
