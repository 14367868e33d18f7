package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

const (
	// warningAfter is how long a Pod may take to start before its Events are read.
	warningAfter = 5 * time.Second
	maxPoll      = 30 * time.Second
)

// Paused reports whether the Sandbox is to be paused now. The timer writes to no spec,
// so there is nothing for hub and spoke to disagree on.
func Paused(sandbox *agents.Sandbox, now time.Time) bool {
	return sandbox.Spec.Paused || due(sandbox.Spec.PauseTime, now)
}

// Active reports whether the Sandbox is to run now.
func Active(sandbox *agents.Sandbox, now time.Time) bool {
	return sandbox.DeletionTimestamp == nil && !sandbox.Status.Phase.Final() && !Paused(sandbox, now) && !due(sandbox.Spec.ShutdownTime, now)
}

// NeedsWarning reports whether the Pod is slow enough to start that an Event may say why.
func NeedsWarning(facts Facts, now time.Time) bool {
	return starting(facts.Pod) && now.Sub(facts.Pod.CreationTimestamp.Time) >= warningAfter
}

func starting(pod *corev1.Pod) bool {
	return Alive(pod) && pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != ""
}

func due(timer *metav1.Time, now time.Time) bool { return timer != nil && !now.Before(timer.Time) }

// expire stops the Pod, and leaves the Sandbox for the hub to find and to delete.
func (s *state) expire(sandbox *agents.Sandbox, pod *corev1.Pod) {
	s.fail(agents.ReasonExpired, "Stopped at its shutdownTime, "+sandbox.Spec.ShutdownTime.UTC().Format(time.RFC3339))
	s.step.DeletePod = Alive(pod)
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
