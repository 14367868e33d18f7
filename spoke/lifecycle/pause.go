package lifecycle

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podstatus"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// wardenPoll is how soon a warden is asked again whether it has carried out its order.
const wardenPoll = 25 * time.Millisecond

// NeedsWarden reports whether the next step depends on the word of the Pod's warden.
func NeedsWarden(facts Observation) bool {
	return Alive(facts.Pod) && facts.Pod.Status.PodIP != "" && (&state{SandboxStatus: facts.Sandbox.Status}).frozen()
}

// Updatable reports whether the Pod may be changed now. A change waits while a pause keeps it as it is.
func Updatable(sandbox *agents.Sandbox, now time.Time) bool {
	return Active(sandbox, now) && sandbox.Status.Phase != agents.SandboxPaused && !(&state{SandboxStatus: sandbox.Status}).frozen()
}

// frozen reports whether the Pod's processes may be stopped.
func (s *state) frozen() bool {
	return (s.Phase == agents.SandboxPaused && s.has(agents.ConditionPaused, agents.ReasonSetPause)) ||
		(s.Phase == agents.SandboxResuming && s.has(agents.ConditionResumed, agents.ReasonResumePod))
}

func (s *state) pause(facts Observation) {
	pod := facts.Pod
	hasRun := Alive(pod) && (pod.Status.Phase == corev1.PodRunning || s.Phase == agents.SandboxRunning || s.frozen() || anyRuns(pod))
	switch {
	case !hasRun || !sandboxpod.Freezes(facts.Sandbox):
		s.deleteForPause(facts.Sandbox, pod)
	case wardenpod.Port(pod) != 0:
		s.freeze(facts)
	default: // deleting the Pod would lose just what was to be kept
		s.runOn(facts)
		s.Message = "The Pod was made before spec.persistentContents was set, so it cannot be frozen, and runs on: remove that field to pause by deleting the Pod"
		s.set(agents.ConditionPaused, false, agents.ReasonSetPause, s.Message)
	}
}

func (s *state) enterPause(sandbox *agents.Sandbox, pod *corev1.Pod) {
	s.Phase = agents.SandboxPaused
	s.describe(pod)
	s.remove(agents.ConditionResumed)
	cure := "set spec.paused to false"
	if due(sandbox.Spec.PauseTime, s.now) || workload.PausedOnSpoke(sandbox) {
		cure = "clear or move spec.pauseTime, and leave spec.paused false,"
	}
	message := "The Sandbox is paused: " + cure + " to resume it"
	if cause := meta.FindStatusCondition(s.Conditions, agents.ConditionInterrupted); cause != nil {
		message = cause.Message + ". " + message
		s.Message = text.Message(message)
	}
	s.set(agents.ConditionReady, false, agents.ReasonPaused, message)
}

func (s *state) deleteForPause(sandbox *agents.Sandbox, pod *corev1.Pod) {
	s.enterPause(sandbox, pod)
	s.remove(agents.ConditionInplaceUpdate)
	if s.step.DeletePod = Alive(pod); s.step.DeletePod {
		s.step.Grace = graceOfPause(sandbox)
	}
	if pod != nil {
		s.set(agents.ConditionPaused, false, agents.ReasonDeletePod, "Waiting for the Pod to stop")
	} else {
		s.set(agents.ConditionPaused, true, agents.ReasonDeletePod, "The Pod is deleted, and the claims are kept")
	}
}

// graceOfPause is short, as OpenKruise's is, unless the template has its own.
func graceOfPause(sandbox *agents.Sandbox) *int64 {
	if template, err := sandbox.Spec.PodTemplate(); err != nil || template.Spec.TerminationGracePeriodSeconds != nil {
		return nil
	}
	return new(int64(5))
}

func (s *state) freeze(facts Observation) {
	wasDone := s.frozen() && meta.IsStatusConditionTrue(s.Conditions, agents.ConditionPaused)
	s.enterPause(facts.Sandbox, facts.Pod)
	s.noteUpdate(facts.Update)
	wait := s.order(facts, true)
	// One lost answer from a warden that still runs says nothing against its last.
	if wait == "" || (wasDone && s.step.Order == nil && facts.Warden == nil && wardenRuns(facts.Pod)) {
		s.set(agents.ConditionPaused, true, agents.ReasonSetPause, "The Pod's processes are frozen")
		s.wake(maxPoll)
		return
	}
	s.await(agents.ConditionPaused, agents.ReasonSetPause, wait)
}

func (s *state) thaw(facts Observation) {
	s.remove(agents.ConditionPaused, agents.ConditionInterrupted)
	if wait := s.order(facts, false); wait != "" {
		s.Phase = agents.SandboxResuming
		s.set(agents.ConditionReady, false, agents.ReasonPaused, "The Pod's processes are being thawed")
		s.await(agents.ConditionResumed, agents.ReasonResumePod, wait)
		return
	}
	s.set(agents.ConditionResumed, true, agents.ReasonResumePod, "The Pod's processes run on")
	s.runOn(facts)
}

// runOn reports on a Pod that a pause has left in place.
func (s *state) runOn(facts Observation) {
	if s.Phase = agents.SandboxRunning; facts.Pod.Status.Phase == corev1.PodPending {
		s.Phase = agents.SandboxPending
	}
	s.describe(facts.Pod)
	s.serve(facts)
}

// order gives the warden an order, unless it has it. It says what is still awaited, and nothing once that is carried out.
func (s *state) order(facts Observation, freeze bool) string {
	const pending = "Waiting for the Pod's warden to take its order"
	pod, report := facts.Pod, facts.Warden
	given, slow := wardenpod.Order(pod), startingUp(pod)
	switch {
	case freeze && !given.Freeze && slow != "": // that probe would pass for good while frozen, and leave it to its liveness probe
		return "Waiting for container " + slow + " to pass its startup probe"
	case given.Freeze != freeze:
		s.step.Order = &wardenapi.Order{Serial: given.Serial + 1, Freeze: freeze}
		for _, container := range podstatus.Containers(pod) {
			if freeze && !container.Ready {
				s.step.Order.Unready = append(s.step.Order.Unready, container.Name)
			}
		}
		return pending
	case report == nil && !wardenRuns(pod):
		return text.Join("The Pod's warden is not running", podstatus.Trouble(podstatus.Container(pod, wardenpod.Name)))
	case report == nil:
		return fmt.Sprintf("The Pod's warden does not answer: the spoke's admin must let the seedlet reach port %d of Pods", wardenpod.Port(pod))
	case report.Problem != "":
		return "The Pod's warden keeps trying, but " + report.Problem
	case report.Serial != given.Serial || report.Frozen != freeze:
		return pending
	}
	return ""
}

func (s *state) await(conditionType, reason, message string) {
	s.set(conditionType, false, reason, message)
	s.Message = text.Message(message)
	s.poll(meta.FindStatusCondition(s.Conditions, conditionType).LastTransitionTime, wardenPoll, warningAfter)
}

func wardenRuns(pod *corev1.Pod) bool {
	return podstatus.Container(pod, wardenpod.Name).State.Running != nil
}

// anyRuns reports whether one of the tenant's containers runs. The Pod is Pending until all do.
func anyRuns(pod *corev1.Pod) bool {
	return slices.ContainsFunc(podstatus.Containers(pod), func(c corev1.ContainerStatus) bool { return !wardenpod.Own(c.Name) && c.State.Running != nil })
}

// startingUp names a running container that has yet to pass its startup probe, or none.
func startingUp(pod *corev1.Pod) string {
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		if status := podstatus.Container(pod, container.Name); container.StartupProbe != nil && status.State.Running != nil && !ptr.Deref(status.Started, false) {
			return container.Name
		}
	}
	return ""
}
