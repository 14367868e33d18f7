package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const (
	// warningAfter is how long a Pod may take to start before its Events are read.
	warningAfter = 5 * time.Second
	maxPoll      = 30 * time.Second
)

// Paused reports whether the Sandbox is to be paused now. The timer writes to no spec,
// so there is nothing for hub and spoke to disagree on.
func Paused(sandbox *agents.Sandbox, now time.Time) bool {
	return sandbox.Spec.Paused || due(sandbox.Spec.PauseTime, now) || awaitsHub(sandbox)
}

// Reservation returns the shutdownTime that a Sandbox is to get because its pauseTime has just passed, or nil. As
// in OpenKruise, a due pause wins over a due shutdown, and a value that is no positive duration means for ever.
func Reservation(sandbox *agents.Sandbox, now time.Time) *metav1.Time {
	const forever = 100 * 365 * 24 * time.Hour
	spec, stopped := &sandbox.Spec, &state{SandboxStatus: sandbox.Status}
	value, set := sandbox.Annotations[agents.ReservePausedAnnotation]
	// The hub also sets spec.paused for an interruption, which must not shorten the time that the Sandbox is kept.
	pausedByOwner := spec.Paused && !meta.IsStatusConditionTrue(stopped.Conditions, agents.ConditionInterrupted)
	alreadyReserved := set && workload.PausedOnSpoke(sandbox)
	if !set || pausedByOwner || alreadyReserved || spec.ShutdownTime == nil || !due(spec.PauseTime, now) ||
		sandbox.DeletionTimestamp != nil || stopped.Phase.Final() || stopped.has(agents.ConditionInterrupted, agents.ReasonExpired) {
		return nil
	}
	duration, err := time.ParseDuration(value)
	if err != nil || duration <= 0 {
		duration = forever
	}
	return new(metav1.NewTime(now.Add(duration)).Rfc3339Copy())
}

// Active reports whether the Sandbox is to run now.
func Active(sandbox *agents.Sandbox, now time.Time) bool {
	return sandbox.DeletionTimestamp == nil && !sandbox.Status.Phase.Final() && !Paused(sandbox, now) && !due(sandbox.Spec.ShutdownTime, now)
}

// NeedsWarning reports whether the Pod is slow enough to start that an Event may say why.
func NeedsWarning(facts Observation, now time.Time) bool {
	return starting(facts.Pod) && now.Sub(facts.Pod.CreationTimestamp.Time) >= warningAfter
}

func starting(pod *corev1.Pod) bool {
	return Alive(pod) && pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != ""
}

func due(timer *metav1.Time, now time.Time) bool { return timer != nil && !now.Before(timer.Time) }

// expire stops the Pod, and leaves the Sandbox for the hub to delete. One that
// holds data is only paused, because the hub may have a later time that has yet to arrive.
func (s *state) expire(facts Observation) {
	sandbox, pod := facts.Sandbox, facts.Pod
	message := "Stopped at its shutdownTime, " + sandbox.Spec.ShutdownTime.UTC().Format(time.RFC3339)
	keepsPod := Alive(pod) && !ended(pod) && sandboxpod.Freezes(sandbox) && wardenpod.Port(pod) != 0 && !s.has(agents.ConditionPaused, agents.ReasonDeletePod)
	if !keepsPod && !hasVolumes(facts) {
		s.fail(agents.ReasonExpired, message)
		s.step.DeletePod = Alive(pod)
		return
	}
	if !s.has(agents.ConditionInterrupted, agents.ReasonExpired) {
		s.interrupt(sandbox, agents.ReasonExpired, message)
	}
	if keepsPod {
		s.pause(facts)
	} else {
		s.deleteForPause(sandbox, pod)
	}
}

func (s *state) wakeForTimers(sandbox *agents.Sandbox) {
	for _, timer := range []*metav1.Time{sandbox.Spec.PauseTime, sandbox.Spec.ShutdownTime} {
		if timer != nil && !due(timer, s.now) {
			s.wake(timer.Sub(s.now))
		}
	}
}

// poll asks for another look at what gives no event, the less often the longer it has lasted.
func (s *state) poll(since metav1.Time, least, most time.Duration) {
	s.wake(min(max(s.now.Sub(since.Time)/50, least), most))
}

func (s *state) wake(after time.Duration) {
	if s.step.Wake == 0 || after < s.step.Wake {
		s.step.Wake = after
	}
}
