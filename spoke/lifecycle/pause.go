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
	"github.com/seedbed-dev/seedbed/internal/render/networkpod"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// wardenPoll is the shortest interval at which the seedlet asks a warden whether it has carried out its order.
const wardenPoll = 25 * time.Millisecond

// OrderToSend returns the order to send to the Pod's warden, or nil if the next step does not depend on the warden's report. A freeze is
// sent only once it is stored. A thaw is sent at once, because a caller may be waiting: if storing it fails, the Pod is frozen again.
func OrderToSend(observed Observation, now time.Time) *wardenapi.Order {
	if !Alive(observed.Pod) || observed.Pod.Status.PodIP == "" || !(&state{SandboxStatus: observed.Sandbox.Status}).frozen() {
		return nil
	}
	order := wardenpod.Order(observed.Pod)
	if order.Freeze && Active(observed.Sandbox, now) {
		order = wardenapi.Order{Serial: order.Serial + 1}
	}
	return &order
}

// Updatable reports whether the Pod may be updated now. While the Pod is frozen, an update waits for the resume.
func Updatable(sandbox *agents.Sandbox, now time.Time) bool {
	return Active(sandbox, now) && sandbox.Status.Phase != agents.SandboxPaused && !(&state{SandboxStatus: sandbox.Status}).frozen()
}

// frozen reports whether the Pod's processes may be frozen. That includes a freeze or a thaw that is in progress.
func (s *state) frozen() bool {
	return (s.Phase == agents.SandboxPaused && s.has(agents.ConditionPaused, agents.ReasonSetPause)) ||
		(s.Phase == agents.SandboxResuming && s.has(agents.ConditionResumed, agents.ReasonResumePod))
}

func (s *state) pause(observed Observation) {
	pod := observed.Pod
	hasRun := Alive(pod) && (pod.Status.Phase == corev1.PodRunning || s.Phase == agents.SandboxRunning || s.frozen() || anyRuns(pod))
	switch {
	case !hasRun || !sandboxpod.FreezesOnPause(observed.Sandbox):
		s.deleteForPause(observed.Sandbox, pod)
	case wardenpod.Port(pod) != 0:
		s.freeze(observed)
	default: // Deleting the Pod would lose exactly what the owner asked to keep.
		s.keepRunning(observed)
		s.Message = "The Pod was created before spec.persistentContents was set, so it cannot be frozen, and keeps running. To pause by deleting the Pod, remove that field"
		s.set(agents.ConditionPaused, false, agents.ReasonSetPause, s.Message)
	}
}

func (s *state) enterPause(sandbox *agents.Sandbox, pod *corev1.Pod) {
	s.Phase, s.PausedBy = agents.SandboxPaused, s.pauseCause(sandbox)
	s.recordPod(pod)
	s.remove(agents.ConditionResumed)
	s.suspendUpgrade()
	remedy := "set spec.paused to false"
	if due(sandbox.Spec.PauseTime, s.now) || workload.PausedOnSpoke(sandbox) {
		remedy = "clear or move spec.pauseTime, and leave spec.paused false,"
	}
	message := "The Sandbox is paused: " + remedy + " to resume it"
	if cause := meta.FindStatusCondition(s.Conditions, agents.ConditionInterrupted); cause != nil {
		message = cause.Message + ". " + message
		s.Message = text.Message(message)
	} else if sleep.IsSleep(s.PausedBy) {
		message = describeSleep(sandbox, s.PausedBy)
		s.Message = message
	}
	s.set(agents.ConditionReady, false, agents.ReasonPaused, message)
}

func (s *state) deleteForPause(sandbox *agents.Sandbox, pod *corev1.Pod) {
	s.enterPause(sandbox, pod)
	s.remove(agents.ConditionInplaceUpdate, agents.ConditionResizePending)
	s.deletePod(sandbox, pod)
	if pod != nil {
		s.set(agents.ConditionPaused, false, agents.ReasonDeletePod, describeTerminatingPod(pod))
	} else {
		s.set(agents.ConditionPaused, true, agents.ReasonDeletePod, "The Pod is deleted, and the PVCs are kept")
	}
}

// deletePod deletes the Pod for a pause or an upgrade. The grace period is 5 s, as in OpenKruise, unless the template sets one.
func (s *state) deletePod(sandbox *agents.Sandbox, pod *corev1.Pod) {
	if s.step.DeletePod = Alive(pod); !s.step.DeletePod {
		return
	}
	if template, err := sandbox.Spec.PodTemplate(); err == nil && template.Spec.TerminationGracePeriodSeconds == nil {
		s.step.GracePeriodSeconds = new(int64(5))
	}
}

func (s *state) freeze(observed Observation) {
	wasDone := s.frozen() && meta.IsStatusConditionTrue(s.Conditions, agents.ConditionPaused)
	s.enterPause(observed.Sandbox, observed.Pod)
	s.noteUpdate(observed.Update)
	wait := s.orderWarden(observed, true)
	// If a running warden fails to answer once, its previous report of a completed freeze still holds.
	if wait == "" || (wasDone && s.step.Order == nil && observed.Warden == nil && wardenRuns(observed.Pod)) {
		s.set(agents.ConditionPaused, true, agents.ReasonSetPause, "The Pod's processes are frozen")
		s.requeueAfter(maxPoll)
		return
	}
	s.await(agents.ConditionPaused, agents.ReasonSetPause, wait)
}

func (s *state) thaw(observed Observation) {
	s.remove(agents.ConditionPaused, agents.ConditionInterrupted)
	if wait := s.orderWarden(observed, false); wait != "" {
		s.Phase = agents.SandboxResuming
		s.set(agents.ConditionReady, false, agents.ReasonPaused, "The Pod's processes are being thawed")
		s.await(agents.ConditionResumed, agents.ReasonResumePod, wait)
		return
	}
	s.set(agents.ConditionResumed, true, agents.ReasonResumePod, "The Pod's processes are running again")
	s.keepRunning(observed)
}

// keepRunning sets the status of a Sandbox whose Pod was kept during a pause and is not frozen.
func (s *state) keepRunning(observed Observation) {
	if s.Phase = agents.SandboxRunning; observed.Pod.Status.Phase == corev1.PodPending {
		s.Phase = agents.SandboxPending
	}
	s.recordPod(observed.Pod)
	s.setReadiness(observed)
}

// orderWarden gives the warden an order to freeze or thaw, unless the Pod already has that order. It returns a message about what is
// awaited, or "" once the warden has carried the order out.
func (s *state) orderWarden(observed Observation, freeze bool) string {
	const pending = "Waiting for the Pod's warden to confirm the freeze or thaw"
	pod, report := observed.Pod, observed.Warden
	given, slow := wardenpod.Order(pod), startingUp(pod)
	// A frozen Pod's probes are answered with success. The startup probe would pass permanently, and the liveness probe could then
	// kill the container while it is still starting.
	if freeze && !given.Freeze && slow != "" {
		return "Waiting for container " + slow + " to pass its startup probe"
	}
	if s.step.Order = nextOrder(pod, report, freeze); s.step.Order != nil {
		if report != nil && *report == (wardenapi.Report{Serial: s.step.Order.Serial, Frozen: freeze}) {
			return ""
		}
		return pending
	}
	switch {
	case report == nil && !wardenRuns(pod):
		return text.Join("The Pod's warden is not running", podstatus.StartProblem(podstatus.Container(pod, wardenpod.Name)))
	case report == nil:
		return fmt.Sprintf("The Pod's warden does not answer: the spoke's admin must let the seedlet reach port %d of Pods", wardenpod.Port(pod))
	case report.Problem != "":
		return "The Pod's warden keeps trying, but " + report.Problem
	case report.Serial != given.Serial, report.Frozen != freeze:
		return pending
	}
	return ""
}

// nextOrder returns the order to store on the Pod, or nil if the stored one will do. report may be nil. If it is ahead of the stored order,
// then a thaw was sent and has not been stored.
func nextOrder(pod *corev1.Pod, report *wardenapi.Report, freeze bool) *wardenapi.Order {
	given := wardenpod.Order(pod)
	next := &wardenapi.Order{Serial: given.Serial + 1, Freeze: freeze}
	switch {
	case freeze && report != nil && report.Serial > given.Serial:
		next.Serial = report.Serial + 1
	case given.Freeze == freeze:
		return nil
	}
	for _, container := range podstatus.Containers(pod) {
		if freeze && !container.Ready {
			next.Unready = append(next.Unready, container.Name)
		}
	}
	return next
}

func (s *state) await(conditionType, reason, message string) {
	s.set(conditionType, false, reason, message)
	s.Message = text.Message(message)
	s.poll(meta.FindStatusCondition(s.Conditions, conditionType).LastTransitionTime, wardenPoll, warningAfter)
}

func wardenRuns(pod *corev1.Pod) bool {
	return podstatus.Container(pod, wardenpod.Name).State.Running != nil
}

// anyRuns reports whether any of the tenant's containers is running. The Pod's phase is Pending until all of them are.
func anyRuns(pod *corev1.Pod) bool {
	return slices.ContainsFunc(podstatus.Containers(pod), func(c corev1.ContainerStatus) bool {
		return !wardenpod.IsWardenContainer(c.Name) && c.Name != networkpod.Name && c.State.Running != nil
	})
}

// startingUp returns the name of a running container that has not passed its startup probe, or "".
func startingUp(pod *corev1.Pod) string {
	for _, container := range sandboxpod.Containers(&pod.Spec) {
		if status := podstatus.Container(pod, container.Name); container.StartupProbe != nil && status.State.Running != nil && !ptr.Deref(status.Started, false) {
			return container.Name
		}
	}
	return ""
}
