package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Observation is the state of an application's objects on the spoke.
type Observation struct {
	Generation int64
	Parts      Parts
	Notes      []plan.Note
	// Pods are all of the application's Pods.
	Pods []corev1.Pod
	// Problem says why the spec cannot be applied.
	Problem *conditions.Cause
	// Refusal says why the controller of the blocking part cannot create Pods.
	Refusal string
	// Warning is the latest warning Event of a Pod of the blocking part that is not ready.
	Warning string
	// PVCs has the UID of each of the application's PVCs, by name.
	PVCs map[string]types.UID
	// UnusedPVCs names the PVCs that no object of the spec mounts. It is nil if this reconcile has not checked them.
	UnusedPVCs []string
}

// Blocking returns the part that the status should report on, or nil if all parts are done. A part that has failed or become
// unready comes before one that is only in progress.
func (parts Parts) Blocking() (blocking *Part) {
	open := parts.OpenStage()
	for _, part := range parts {
		switch {
		case part.Item == nil, part.done():
		case part.State == seedbed.StateFailed && !part.Changed(), part.State == seedbed.StateUnready && !part.Changed():
			return part
		case blocking == nil && part.Item.Stage <= open:
			blocking = part
		}
	}
	return blocking
}

// Status returns the application's next status. For the same observation, the result changes with time only when a Pod's grace
// period ends.
func Status(last seedbed.ApplicationStatus, observed Observation, now time.Time) seedbed.ApplicationStatus {
	status := seedbed.ApplicationStatus{
		ObservedGeneration: observed.Generation, Objects: observed.Parts.Record(), VolumeClaims: observed.PVCs, Conditions: slices.Clone(last.Conditions),
	}
	set := func(conditionType string, holds bool, reason, message string) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: text.Message(message),
			ObservedGeneration: observed.Generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	note := func(conditionType string, holds bool, reason, message string) {
		if message == "" {
			meta.RemoveStatusCondition(&status.Conditions, conditionType)
		} else {
			set(conditionType, holds, reason, message)
		}
	}

	phase, reason, message := observed.summary()
	status.Phase, status.Message = phase, text.Message(message)
	set(seedbed.WorkloadReady, phase == seedbed.PhaseReady, reason, message)
	switch {
	case observed.Problem != nil:
		set(seedbed.ApplicationRolledOut, false, reason, message)
	case observed.Parts.RolledOut() && !observed.Draining(now, now):
		set(seedbed.ApplicationRolledOut, true, seedbed.ReasonComplete, "")
	case phase == seedbed.PhaseReady && observed.Parts.hasOldPods():
		set(seedbed.ApplicationRolledOut, false, seedbed.PhaseDeploying, "The update strategy keeps Pods of an earlier spec running, so the objects that they read are kept too")
	default:
		set(seedbed.ApplicationRolledOut, false, seedbed.PhaseDeploying, "")
	}
	if phase == seedbed.PhaseReady || meta.IsStatusConditionTrue(last.Conditions, seedbed.ApplicationStarted) ||
		slices.ContainsFunc(observed.Pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" }) {
		set(seedbed.ApplicationStarted, true, seedbed.ApplicationStarted, "")
	}
	note(seedbed.ApplicationSpecApplied, false, seedbed.ReasonNotSupported, summarize(slices.Concat(observed.Notes, observed.Parts.yieldNotes())))
	if observed.UnusedPVCs != nil {
		note(seedbed.ApplicationDataKept, true, seedbed.ReasonClaimsUnused, keptMessage(observed.UnusedPVCs))
	}
	return status
}

func (parts Parts) hasOldPods() bool {
	return slices.ContainsFunc(parts, func(p *Part) bool { return p.Item != nil && countsOf(p.Live).hasOldPods })
}

func (o *Observation) summary() (phase, reason, message string) {
	blocking := o.Parts.Blocking()
	leftover := slices.IndexFunc(o.Parts, func(part *Part) bool { return part.Item == nil })
	switch {
	case o.Problem != nil:
		return seedbed.PhaseDeploying, o.Problem.Reason, o.Problem.Message
	case blocking == nil && leftover >= 0 && !o.Parts.hasOldPods():
		return seedbed.PhaseDeploying, seedbed.PhaseDeploying, "Waiting for " + o.Parts[leftover].String() + ", which belongs to an earlier spec, to be gone"
	case blocking == nil:
		return seedbed.PhaseReady, seedbed.PhaseReady, ""
	case blocking.Due() || blocking.Terminating():
		phase, message = seedbed.PhaseDeploying, "Waiting for the old "+blocking.String()+" to be gone"
	case blocking.State == seedbed.StateFailed:
		return seedbed.PhaseFailed, seedbed.PhaseFailed, text.Join(blocking.String()+" has failed, and runs again once it is changed", o.failure(blocking))
	case blocking.State == seedbed.StateUnready:
		phase, message = seedbed.PhaseUnready, o.progress(blocking)
	default:
		phase, message = seedbed.PhaseDeploying, o.progress(blocking)
	}
	if blocking.Item.Stage == plan.Before {
		phase = seedbed.PhaseInitialization
	}
	if o.Refusal != "" {
		return phase, seedbed.ReasonPodCreateFailed, text.Join(blocking.String()+" cannot create its Pods", o.Refusal)
	}
	if o.heldBack(blocking) {
		return phase, agents.ReasonSchedulingGated, message
	}
	return phase, phase, message
}

// summarize joins the renderer's notes, and gives each reason only once. Otherwise one reason that applies to many components
// could fill the whole message.
func summarize(notes []plan.Note) string {
	var lines []string
	for i, note := range notes {
		same := func(other plan.Note) bool { return other.Why == note.Why }
		if slices.IndexFunc(notes, same) < i {
			continue
		}
		if more := len(slices.DeleteFunc(slices.Clone(notes[i+1:]), func(other plan.Note) bool { return !same(other) })); more > 0 {
			note.Field += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, note.String())
	}
	if len(lines) == 0 {
		return ""
	}
	return "Not applied as written: " + strings.Join(lines, "; ")
}

func keptMessage(pvcs []string) string {
	if len(pvcs) == 0 {
		return ""
	}
	return fmt.Sprintf("Nothing mounts these PVCs. They are kept until the application is deleted, or until you add them to its annotation %s: %s",
		seedbed.DeleteClaimsAnnotation, strings.Join(pvcs, ","))
}
