// Package lifecycle is the state machine of a Sandbox on its spoke. It is pure.
package lifecycle

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// Observation is a Sandbox with what the spoke holds for it.
type Observation struct {
	Sandbox *agents.Sandbox
	// Pod is nil if the Sandbox has none.
	Pod *corev1.Pod
	// Claims has the UID of each of its volume claims, by name.
	Claims map[string]types.UID
	// UnusedClaims names those whose templates have left the spec.
	UnusedClaims []string
	// OutdatedClaims names the claims that are not as their templates now say.
	OutdatedClaims []string
	// CreateError is why the Pod that NeedsPod asked for could not be made.
	CreateError error
	// Update is how far the Pod has followed changes to the template.
	Update Progress
	// Warden is the answer that NeedsWarden asked for. It is nil if there was none.
	Warden *wardenapi.Report
	// Warning is the Event that NeedsWarning asked for.
	Warning string
}

// Step is a Sandbox's next status, and what to do once that is stored. After a crash,
// only the stored status tells a Pod that was paused from one that was lost.
type Step struct {
	Status    agents.SandboxStatus
	DeletePod bool
	// Grace, if not nil, replaces the Pod's own seconds in which to stop.
	Grace *int64
	// Order, if not nil, is to be put on the Pod for its warden.
	Order *wardenapi.Order
	// Wake is when to look again though nothing has happened. Zero means never.
	Wake time.Duration
}

// NeedsPod reports whether a Pod is to be created now. It replaces one that was lost only at a resume.
func NeedsPod(facts Observation, now time.Time) bool {
	return facts.Pod == nil && facts.Sandbox.Status.PodInfo.PodUID == "" && Active(facts.Sandbox, now)
}

// Next returns the step that follows from the facts.
func Next(facts Observation, now time.Time) Step {
	sandbox, pod := facts.Sandbox, facts.Pod
	s := &state{SandboxStatus: *sandbox.Status.DeepCopy(), generation: sandbox.Generation, now: now}
	s.ObservedGeneration, s.VolumeClaims = sandbox.Generation, facts.Claims
	if !s.Phase.Final() {
		s.UpdateRevision, s.Message = sandboxpod.Revision(sandbox), ""
		s.noteUnsupported(sandbox, facts.OutdatedClaims)
		s.noteUnusedClaims(facts.UnusedClaims)
		s.noteReplacedCopy(sandbox)
	}

	switch alive, recorded := Alive(pod), s.PodInfo.PodUID != ""; {
	case sandbox.DeletionTimestamp != nil:
		s.terminate(pod)
	case s.Phase.Final():
		s.step.DeletePod = alive && (due(sandbox.Spec.ShutdownTime, now) || s.has(agents.ConditionReady, agents.ReasonExpired))
	case alive && ended(pod) && !disrupted(pod):
		s.finish(pod)
	case due(sandbox.Spec.ShutdownTime, now):
		s.expire(facts)
	case recorded && s.has(agents.ConditionPaused, agents.ReasonDeletePod):
		s.deleteForPause(sandbox, pod) // one that is under way completes, even if no longer wanted
	case recorded && s.has(agents.ConditionReady, agents.ReasonPodRefused), (alive || recorded) && s.Phase != agents.SandboxRunning && !s.frozen() && refused(pod):
		s.replaceRefused(facts)
	case recorded && s.Phase == agents.SandboxPending && evictedPending(pod):
		s.Message = text.Message(loss(pod) + ". Waiting for it to stop")
	case recorded && !alive, alive && ended(pod):
		s.lose(facts)
	case Paused(sandbox, now):
		s.pause(facts)
	case s.frozen():
		s.thaw(facts)
	default:
		s.run(facts)
	}
	s.noteStopping(pod)
	s.wakeForTimers(sandbox)
	s.step.Status = s.SandboxStatus
	return s.step
}

// Alive reports whether there is a Pod that nobody has deleted.
func Alive(pod *corev1.Pod) bool { return pod != nil && pod.DeletionTimestamp == nil }

type state struct {
	agents.SandboxStatus
	generation int64
	now        time.Time
	step       Step
}

func (s *state) terminate(pod *corev1.Pod) {
	s.step.DeletePod = Alive(pod)
	if !s.Phase.Final() {
		s.Message = awaitedPod(pod)
		s.Phase = agents.SandboxTerminating
		s.set(agents.ConditionReady, false, agents.ReasonTerminating, "The Sandbox is being deleted")
	}
}

func (s *state) finish(pod *corev1.Pod) {
	s.describe(pod)
	s.end(agents.SandboxPhase(pod.Status.Phase), string(pod.Status.Phase), ending(pod))
}

func (s *state) fail(reason, message string) { s.end(agents.SandboxFailed, reason, message) }

func (s *state) end(phase agents.SandboxPhase, reason, message string) {
	s.Phase, s.Message = phase, text.Message(message)
	s.set(agents.ConditionReady, false, reason, message)
	s.remove(agents.ConditionPaused, agents.ConditionInterrupted)
}

func (s *state) run(facts Observation) {
	pod := facts.Pod
	resuming := s.Phase == agents.SandboxPaused || s.Phase == agents.SandboxResuming
	running := pod != nil && pod.Status.Phase == corev1.PodRunning
	s.describe(pod)
	s.remove(agents.ConditionPaused, agents.ConditionInterrupted)
	switch {
	case running && resuming:
		s.Phase = agents.SandboxRunning
		s.set(agents.ConditionResumed, true, agents.ReasonCreatePod, "A new Pod is running")
	case resuming:
		s.Phase = agents.SandboxResuming
		s.set(agents.ConditionResumed, false, agents.ReasonCreatePod, "Waiting for a new Pod to run")
	case running:
		s.Phase = agents.SandboxRunning
	case s.Phase != agents.SandboxRunning:
		s.Phase = agents.SandboxPending
	}
	s.serve(facts)
}

// serve reports on a Pod that is meant to run.
func (s *state) serve(facts Observation) {
	ready, reason, message := readiness(facts)
	s.set(agents.ConditionReady, ready, reason, message)
	s.Message = text.Message(message)
	s.noteUpdate(facts.Update)
	if starting(facts.Pod) {
		s.poll(facts.Pod.CreationTimestamp, warningAfter, maxPoll)
	}
}

func (s *state) noteUpdate(update Progress) {
	if update.Reason == "" {
		s.remove(agents.ConditionInplaceUpdate)
		return
	}
	s.set(agents.ConditionInplaceUpdate, update.Reason == agents.ReasonSucceeded, update.Reason, update.Message)
	if update.Reason == agents.ReasonFailed {
		s.Message = cmp.Or(s.Message, text.Message(update.Message))
	}
}

// describe records the Pod. Its UID is also the record that there should be one.
func (s *state) describe(pod *corev1.Pod) {
	s.PodInfo = agents.PodInfo{}
	if pod != nil {
		s.PodInfo = agents.PodInfo{NodeName: pod.Spec.NodeName, PodIP: pod.Status.PodIP, PodUID: pod.UID}
	}
	s.NodeName, s.SandboxIP = s.PodInfo.NodeName, s.PodInfo.PodIP
}

func (s *state) set(conditionType string, value bool, reason, message string) {
	status := metav1.ConditionFalse
	if value {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&s.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: text.Message(message),
		ObservedGeneration: s.generation, LastTransitionTime: metav1.NewTime(s.now).Rfc3339Copy(),
	})
}

func (s *state) has(conditionType, reason string) bool {
	condition := meta.FindStatusCondition(s.Conditions, conditionType)
	return condition != nil && condition.Reason == reason
}

func (s *state) remove(conditionTypes ...string) {
	for _, conditionType := range conditionTypes {
		meta.RemoveStatusCondition(&s.Conditions, conditionType)
	}
}
