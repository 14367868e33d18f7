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

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// Observation is what a seedlet has found out about an application.
type Observation struct {
	Generation int64
	Parts      Parts
	Notes      []plan.Note
	// Pods are all of the application's.
	Pods []corev1.Pod
	// Problem is what keeps the spec from being applied.
	Problem *conditions.Cause
	// Refusal is why the Laggard's controller cannot make its Pods.
	Refusal string
	// Warning is the last about one of the Laggard's Pods that is not ready.
	Warning string
	// Claims has the UID of each of the application's volume claims, by name.
	Claims map[string]types.UID
	// UnusedClaims names those that no object of the spec mounts. It is nil if they have not been looked at.
	UnusedClaims []string
}

// Laggard returns the part that most needs telling of, or nil if all are done.
func (parts Parts) Laggard() (laggard *Part) {
	open := parts.Open()
	for _, part := range parts {
		switch {
		case part.Item == nil, part.done():
		case part.State == seedbed.StateFailed && !part.Changed(), part.State == seedbed.StateUnready && !part.Changed():
			return part
		case laggard == nil && part.Item.Stage <= open:
			laggard = part
		}
	}
	return laggard
}

// Status returns the next status. With the same facts it changes later only if a Pod outlives its grace period.
func Status(last seedbed.ApplicationStatus, facts Observation, now time.Time) seedbed.ApplicationStatus {
	status := seedbed.ApplicationStatus{
		ObservedGeneration: facts.Generation, Objects: facts.Parts.Record(), VolumeClaims: facts.Claims, Conditions: slices.Clone(last.Conditions),
	}
	set := func(conditionType string, holds bool, reason, message string) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: text.Message(message),
			ObservedGeneration: facts.Generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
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

	phase, reason, message := facts.verdict()
	status.Phase, status.Message = phase, text.Message(message)
	set(seedbed.WorkloadReady, phase == seedbed.PhaseReady, reason, message)
	switch {
	case facts.Problem != nil:
		set(seedbed.ApplicationRolledOut, false, reason, message)
	case facts.Parts.RolledOut() && !facts.Draining(now, now):
		set(seedbed.ApplicationRolledOut, true, seedbed.ReasonComplete, "")
	case phase == seedbed.PhaseReady && facts.Parts.spared():
		set(seedbed.ApplicationRolledOut, false, seedbed.PhaseDeploying, "Its update strategy keeps Pods of an earlier spec, and what they read")
	default:
		set(seedbed.ApplicationRolledOut, false, seedbed.PhaseDeploying, "")
	}
	if phase == seedbed.PhaseReady || meta.IsStatusConditionTrue(last.Conditions, seedbed.ApplicationStarted) ||
		slices.ContainsFunc(facts.Pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" }) {
		set(seedbed.ApplicationStarted, true, seedbed.ApplicationStarted, "")
	}
	note(seedbed.ApplicationSpecApplied, false, seedbed.ReasonNotSupported, summarize(facts.Notes))
	if facts.UnusedClaims != nil {
		note(seedbed.ApplicationDataKept, true, seedbed.ReasonClaimsUnused, keptMessage(facts.UnusedClaims))
	}
	return status
}

func (parts Parts) spared() bool {
	return slices.ContainsFunc(parts, func(p *Part) bool { return p.Item != nil && countsOf(p.Live).spared })
}

func (f *Observation) verdict() (phase, reason, message string) {
	laggard := f.Parts.Laggard()
	leftover := slices.IndexFunc(f.Parts, func(part *Part) bool { return part.Item == nil })
	switch {
	case f.Problem != nil:
		return seedbed.PhaseDeploying, f.Problem.Reason, f.Problem.Message
	case laggard == nil && leftover >= 0 && !f.Parts.spared():
		return seedbed.PhaseDeploying, seedbed.PhaseDeploying, "Waiting for " + f.Parts[leftover].String() + ", of an earlier spec, to be gone"
	case laggard == nil:
		return seedbed.PhaseReady, seedbed.PhaseReady, ""
	case laggard.Due() || laggard.Terminating():
		phase, message = seedbed.PhaseDeploying, "Waiting for the old "+laggard.String()+" to be gone"
	case laggard.State == seedbed.StateFailed:
		return seedbed.PhaseFailed, seedbed.PhaseFailed, text.Join(laggard.String()+" has failed, and runs again once it is changed", f.failure(laggard))
	case laggard.State == seedbed.StateUnready:
		phase, message = seedbed.PhaseUnready, f.progress(laggard)
	default:
		phase, message = seedbed.PhaseDeploying, f.progress(laggard)
	}
	if laggard.Item.Stage == plan.Before {
		phase = seedbed.PhaseInitialization
	}
	if f.Refusal != "" {
		return phase, seedbed.ReasonPodCreateFailed, text.Join(laggard.String()+" cannot make its Pods", f.Refusal)
	}
	return phase, phase, message
}

// summarize gives each reason once, so that many components cannot crowd one out of the message.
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

func keptMessage(claims []string) string {
	if len(claims) == 0 {
		return ""
	}
	return fmt.Sprintf("Claims that nothing mounts are kept until the application is deleted, or they are newly listed in its annotation %s: %s",
		seedbed.DeleteClaimsAnnotation, strings.Join(claims, ","))
}
