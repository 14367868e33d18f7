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
	// warningAfter is how long a Pod may take to start before the seedlet reads its Events.
	warningAfter = 5 * time.Second
	maxPoll      = 30 * time.Second
)

// Paused reports whether the Sandbox should be paused now. A pauseTime that has passed is not written to spec.paused, so the
// hub and the spoke cannot disagree about that field.
func Paused(sandbox *agents.Sandbox, now time.Time) bool {
	return sandbox.Spec.Paused || due(sandbox.Spec.PauseTime, now) || awaitsHub(sandbox) || sandbox.Status.Sleep.Cause != ""
}

// ReservedUntil returns the new shutdownTime of a Sandbox that has the annotation reserve-paused-sandbox-duration and whose
// pauseTime has just passed. For any other Sandbox it returns nil. As in OpenKruise, a due pause takes precedence over a due
// shutdown, and a value that is not a positive duration means that the Sandbox is kept indefinitely.
func ReservedUntil(sandbox *agents.Sandbox, now time.Time) *metav1.Time {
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

// Active reports whether the Sandbox should be running now.
func Active(sandbox *agents.Sandbox, now time.Time) bool {
	return sandbox.DeletionTimestamp == nil && !sandbox.Status.Phase.Final() && !Paused(sandbox, now) && !due(sandbox.Spec.ShutdownTime, now)
}

// NeedsWarning reports whether the Pod has been starting for so long that its Events should be read for a cause.
func NeedsWarning(observed Observation, now time.Time) bool {
	return starting(observed.Pod) && now.Sub(observed.Pod.CreationTimestamp.Time) >= warningAfter
}

func starting(pod *corev1.Pod) bool {
	return Alive(pod) && pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != ""
}

func due(timer *metav1.Time, now time.Time) bool { return timer != nil && !now.Before(timer.Time) }

// expire stops the Pod at the Sandbox's deadline, and leaves the deletion to the hub. A Sandbox that holds data is only paused,
// because the hub may have a later deadline that has not reached the spoke yet.
func (s *state) expire(observed Observation) {
	sandbox, pod := observed.Sandbox, observed.Pod
	message := "The Sandbox was stopped at its shutdownTime, " + sandbox.Spec.ShutdownTime.UTC().Format(time.RFC3339)
	keepsPod := Alive(pod) && !podFinished(pod) && sandboxpod.FreezesOnPause(sandbox) && wardenpod.Port(pod) != 0 && !s.has(agents.ConditionPaused, agents.ReasonDeletePod)
	if !keepsPod && !hasVolumes(observed) {
		s.fail(agents.ReasonExpired, message)
		s.step.DeletePod = Alive(pod)
		return
	}
	if !s.has(agents.ConditionInterrupted, agents.ReasonExpired) {
		s.interrupt(sandbox, agents.ReasonExpired, message)
	}
	if keepsPod {
		s.pause(observed)
	} else {
		s.deleteForPause(sandbox, pod)
	}
}

func (s *state) requeueForTimers(sandbox *agents.Sandbox) {
	for _, timer := range []*metav1.Time{sandbox.Spec.PauseTime, sandbox.Spec.ShutdownTime} {
		if timer != nil && !due(timer, s.now) {
			s.requeueAfter(timer.Sub(s.now))
		}
	}
}

// poll requeues the Sandbox to check on something that causes no event. The interval grows with the time already waited.
func (s *state) poll(since metav1.Time, least, most time.Duration) {
	s.requeueAfter(min(max(s.now.Sub(since.Time)/50, least), most))
}

func (s *state) requeueAfter(after time.Duration) {
	if s.step.RequeueAfter == 0 || after < s.step.RequeueAfter {
		s.step.RequeueAfter = after
	}
}
