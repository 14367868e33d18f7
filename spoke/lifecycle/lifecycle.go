// Package lifecycle is the state machine of a Sandbox on its spoke: it decides when the Pod is created, updated in place,
// replaced, frozen and deleted, and what the Sandbox's status says. It makes no API calls. controllers/spoke/sandbox gathers an
// Observation, passes it through WithSleep, creates the Pod if NeedsPod says so, and then carries out the Step that Next returns.
package lifecycle

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// Observation is a Sandbox together with the state of its Pod and PVCs.
type Observation struct {
	Sandbox *agents.Sandbox
	// Pod is nil if the Sandbox has none.
	Pod *corev1.Pod
	// PVCs has the UID of each of the Sandbox's PVCs, by name.
	PVCs map[string]types.UID
	// UnusedPVCs names the PVCs whose templates were removed from the spec.
	UnusedPVCs []string
	// OutdatedPVCs names the PVCs that differ from their present templates.
	OutdatedPVCs []string
	// CreateError says why the Pod could not be created, after NeedsPod returned true.
	CreateError error
	// Update says how far the Pod has been updated to match the template.
	Update Progress
	// Outdated means that the Pod is not that of the present spec, and that upgradePolicy asks for a new one.
	Outdated bool
	// NewPodError says why the spoke would refuse the Pod of the present spec. It is set only if NeedsPreflight returned true.
	NewPodError error
	// HookResult is the result of the hook that DueHook returned. It is nil until that hook has ended.
	HookResult *HookResult
	// Warden is the report of the Pod's warden. It is nil if OrderToSend returned nil, or if the warden did not answer.
	Warden *wardenapi.Report
	// Warning is the Pod's latest warning Event. It is set only if NeedsWarning returned true.
	Warning  string
	Activity Activity
	Network  Network
	// Probes has the results of spec.probes since the Pod has started or resumed, by name.
	Probes map[string]ProbeResult

	// pauseTimePostponed is set by WithSleep.
	pauseTimePostponed bool
}

// Step is a Sandbox's next status, and what to do after that status is stored. The order matters: after a crash, only the
// stored status distinguishes a Pod that was deleted for a pause from a Pod that was lost.
type Step struct {
	Status    agents.SandboxStatus
	DeletePod bool
	// GracePeriodSeconds, if not nil, overrides the Pod's termination grace period, in seconds.
	GracePeriodSeconds *int64
	// StopPod asks the kubelet to stop the Pod's remaining containers. The Pod and its logs are kept.
	StopPod bool
	// Order, if not nil, is a new order for the warden. It is written to an annotation of the Pod.
	Order *wardenapi.Order
	// Wakefulness is what the calls that wait for the Sandbox are told.
	Wakefulness link.Wakefulness
	// IdleSince is the next value of Activity.IdleSince.
	IdleSince time.Time
	// RequeueAfter is the time until the Sandbox must be reconciled again, even without an event. Zero means never.
	RequeueAfter time.Duration
}

// NeedsPod reports whether a Pod must be created now. A Pod that was lost is replaced only when the Sandbox is resumed.
func NeedsPod(observed Observation, now time.Time) bool {
	sandbox := observed.Sandbox
	return observed.Pod == nil && sandbox.Status.PodInfo.PodUID == "" && (Active(sandbox, now) || upgradeGoesFirst(observed, now))
}

// Next returns the step that follows from an observation.
func Next(observed Observation, now time.Time) Step {
	sandbox, pod := observed.Sandbox, observed.Pod
	s := &state{SandboxStatus: *sandbox.Status.DeepCopy(), generation: sandbox.Generation, now: now}
	s.ObservedGeneration, s.VolumeClaims = sandbox.Generation, observed.PVCs
	if !s.Phase.Final() {
		s.UpdateRevision, s.Message = sandboxpod.Revision(sandbox), ""
		s.noteUnsupported(sandbox, observed.OutdatedPVCs)
		s.noteUnusedPVCs(observed.UnusedPVCs)
		s.noteReplacedCopy(sandbox)
	}

	switch alive, recorded := Alive(pod), s.PodInfo.PodUID != ""; {
	case sandbox.DeletionTimestamp != nil:
		s.terminate(pod)
	case s.Phase.Final():
		s.step.DeletePod = alive && (due(sandbox.Spec.ShutdownTime, now) || s.has(agents.ConditionReady, agents.ReasonExpired))
		s.step.StopPod = alive && outlivedBySidecars(pod)
	case s.Phase == agents.SandboxUpgrading && !due(sandbox.Spec.ShutdownTime, now):
		s.upgrade(observed)
	case alive && s.Phase != agents.SandboxUpgrading && (outlivedBySidecars(pod) || (podFinished(pod) && !disrupted(pod))):
		s.finish(pod)
	case due(sandbox.Spec.ShutdownTime, now):
		s.expire(observed)
	case recorded && s.has(agents.ConditionPaused, agents.ReasonDeletePod):
		// A deletion that has begun is completed, even if the Sandbox has been resumed since.
		s.deleteForPause(sandbox, pod)
	case recorded && s.has(agents.ConditionReady, agents.ReasonPodRefused),
		(alive || recorded) && s.Phase != agents.SandboxRunning && !s.frozen() && refused(pod):
		// The node did not admit the Pod. The status may say so already, or only the Pod does, which then must not have run yet.
		s.replaceRefused(observed)
	case s.mustReplaceUnscheduled(observed):
		s.replaceUnscheduled(observed)
	case recorded && s.Phase == agents.SandboxPending && evictedPending(pod):
		s.Message = text.Message(describeLoss(pod) + ". Waiting for the Pod to stop")
	case recorded && !alive, alive && podFinished(pod):
		s.handleLostPod(observed)
	case s.Phase == agents.SandboxRunning && observed.Outdated && !s.has(agents.ConditionPaused, agents.ReasonSetPause):
		s.upgrade(observed) // As in OpenKruise, an upgrade goes ahead of a pause.
	case Paused(sandbox, now):
		s.pause(observed)
	case s.frozen():
		s.thaw(observed)
	default:
		s.run(observed)
	}
	if s.entersUpgrade(observed) {
		s.upgrade(observed)
	}
	s.noteStopping(pod)
	s.noteNetwork(observed)
	s.noteSleep(observed)
	s.requeueForTimers(sandbox)
	s.step.Status = s.SandboxStatus
	return s.step
}

// Alive reports whether the Pod exists and is not being deleted.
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
		s.Message = describeTerminatingPod(pod)
		s.Phase = agents.SandboxTerminating
		s.set(agents.ConditionReady, false, agents.ReasonTerminating, "The Sandbox is being deleted")
	}
}

func (s *state) finish(pod *corev1.Pod) {
	s.recordPod(pod)
	ended := withoutLingeringSidecars(pod)
	s.end(agents.SandboxPhase(ended.Status.Phase), string(ended.Status.Phase), describeEnd(ended))
	s.step.StopPod = outlivedBySidecars(pod)
}

func (s *state) fail(reason, message string) { s.end(agents.SandboxFailed, reason, message) }

func (s *state) end(phase agents.SandboxPhase, reason, message string) {
	s.Phase, s.Message = phase, text.Message(message)
	s.set(agents.ConditionReady, false, reason, message)
	s.remove(agents.ConditionPaused, agents.ConditionInterrupted, agents.ConditionResizePending)
	s.abandonUpgrade()
}

func (s *state) run(observed Observation) {
	pod := observed.Pod
	resuming := s.Phase == agents.SandboxPaused || s.Phase == agents.SandboxResuming
	running := pod != nil && pod.Status.Phase == corev1.PodRunning
	s.recordPod(pod)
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
	s.setReadiness(observed)
}

// setReadiness sets the readiness and the update progress of a Sandbox that should be running.
func (s *state) setReadiness(observed Observation) {
	ready, reason, message := readiness(observed)
	s.set(agents.ConditionReady, ready, reason, message)
	s.Message = text.Message(message)
	s.noteUpdate(observed.Update)
	if starting(observed.Pod) {
		s.poll(observed.Pod.CreationTimestamp, warningAfter, maxPoll)
	}
}

func (s *state) noteUpdate(update Progress) {
	if update.Deferred {
		s.set(agents.ConditionResizePending, true, agents.ReasonDeferred, update.Message)
	} else {
		s.remove(agents.ConditionResizePending)
	}
	if update.Reason == "" {
		s.remove(agents.ConditionInplaceUpdate)
		return
	}
	s.set(agents.ConditionInplaceUpdate, update.Reason == agents.ReasonSucceeded, update.Reason, update.Message)
	if update.Reason == agents.ReasonFailed {
		s.Message = cmp.Or(s.Message, text.Message(update.Message))
	}
}

// recordPod records the Pod in the status. A recorded UID also means that the Pod should exist, so that its loss is noticed.
func (s *state) recordPod(pod *corev1.Pod) {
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
