// Package lifecycle is the state machine of a Sandbox on its spoke. It is pure.
//
// It is not part of Seedbed's public Go API.
package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Facts is a Sandbox with what the spoke holds for it.
type Facts struct {
	Sandbox *agents.Sandbox
	// Pod is nil if the Sandbox has none.
	Pod *corev1.Pod
	// OutdatedClaims names the claims that are not as their templates now say.
	OutdatedClaims []string
	// CreateError is why the Pod that NeedsPod asked for could not be made.
	CreateError error
}

// Step is a Sandbox's next status, and what to do once that is stored.
type Step struct {
	Status agents.SandboxStatus
	// DeletePod must wait for the status. After a crash, only the stored phase
	// tells a Pod that was paused from one that was lost.
	DeletePod bool
}

// NeedsPod reports whether a Pod is to be created now. It never replaces one that was lost.
func NeedsPod(facts Facts) bool {
	sandbox := facts.Sandbox
	if facts.Pod != nil || sandbox.Spec.Paused || sandbox.DeletionTimestamp != nil || sandbox.Status.Phase.Final() {
		return false
	}
	return sandbox.Status.PodInfo.PodUID == ""
}

// Next returns the step that follows from the facts.
func Next(facts Facts, now time.Time) Step {
	sandbox, pod := facts.Sandbox, facts.Pod
	s := &state{SandboxStatus: *sandbox.Status.DeepCopy(), generation: sandbox.Generation, now: metav1.NewTime(now).Rfc3339Copy()}
	s.ObservedGeneration = sandbox.Generation
	if !s.Phase.Final() {
		s.UpdateRevision, s.Message = sandboxpod.Revision(sandbox), ""
		s.noteUnsupported(sandbox, facts.OutdatedClaims)
	}

	deletePod := false
	switch alive := pod != nil && pod.DeletionTimestamp == nil; {
	case sandbox.DeletionTimestamp != nil:
		s.terminate()
		deletePod = alive
	case s.Phase.Final():
	case alive && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed):
		s.finish(pod)
	case !alive && s.PodInfo.PodUID != "" && s.Phase != agents.SandboxPaused:
		s.lose()
	case sandbox.Spec.Paused || (s.Phase == agents.SandboxPaused && s.PodInfo.PodUID != ""):
		s.pause(pod) // one that is under way completes, even if no longer wanted
		deletePod = alive
	default:
		s.run(pod, facts.CreateError)
	}
	return Step{Status: s.SandboxStatus, DeletePod: deletePod}
}

type state struct {
	agents.SandboxStatus
	generation int64
	now        metav1.Time
}

func (s *state) terminate() {
	if !s.Phase.Final() {
		s.Phase = agents.SandboxTerminating
		s.set(agents.ConditionReady, false, agents.ReasonTerminating, "The Sandbox is being deleted")
	}
}

func (s *state) finish(pod *corev1.Pod) {
	s.describe(pod)
	s.Phase, s.Message = agents.SandboxPhase(pod.Status.Phase), text.Message(ending(pod))
	s.set(agents.ConditionReady, false, string(pod.Status.Phase), s.Message)
}

func (s *state) lose() {
	s.Phase, s.Message = agents.SandboxFailed, "The Pod was deleted or evicted, and will not be started again"
	s.set(agents.ConditionReady, false, agents.ReasonPodLost, s.Message)
}

func (s *state) pause(pod *corev1.Pod) {
	s.Phase = agents.SandboxPaused
	s.describe(pod)
	s.remove(agents.ConditionResumed, agents.ConditionInplaceUpdate)
	s.set(agents.ConditionReady, false, agents.ReasonPaused, "The Sandbox is paused: set spec.paused to false to resume it")
	if pod != nil {
		s.set(agents.ConditionPaused, false, agents.ReasonDeletePod, "Waiting for the Pod to stop")
	} else {
		s.set(agents.ConditionPaused, true, agents.ReasonDeletePod, "The Pod is deleted, and the claims are kept")
	}
}

func (s *state) run(pod *corev1.Pod, createErr error) {
	resuming := s.Phase == agents.SandboxPaused || s.Phase == agents.SandboxResuming
	running := pod != nil && pod.Status.Phase == corev1.PodRunning
	s.describe(pod)
	s.remove(agents.ConditionPaused)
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

	ready, reason, message := readiness(pod, createErr)
	s.set(agents.ConditionReady, ready, reason, message)
	s.Message = text.Message(message)
	if pod != nil && pod.Labels[agents.PodTemplateHashLabel] != s.UpdateRevision {
		s.set(agents.ConditionInplaceUpdate, false, agents.ReasonFailed,
			"spec.template has changed, and this version does not update a running Pod: pause and resume to apply it")
	} else {
		s.remove(agents.ConditionInplaceUpdate)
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
		ObservedGeneration: s.generation, LastTransitionTime: s.now,
	})
}

func (s *state) remove(conditionTypes ...string) {
	for _, conditionType := range conditionTypes {
		meta.RemoveStatusCondition(&s.Conditions, conditionType)
	}
}
