package statussync

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Bounds on what a spoke can put into the hub.
const (
	maxConditions = 16
	maxPhase      = 63
)

// takeCopyStatus gives the workload its copy's status, in the hub's own generations.
// It returns false if the copy has nothing to tell that can be believed.
func takeCopyStatus(w workload.Workload, facts Observation, now time.Time) (bool, error) {
	c := facts.Copy
	if c == nil || (!c.Finished() && (w.Finished() || facts.Doubt.Reason != "")) {
		return false, nil
	}
	if err := c.StatusError(); err != nil {
		return false, err
	}
	ours, theirs := w.Status(), c.Status()
	// The two clusters count generations apart. The binding on the copy was written
	// together with its spec, so it says which of ours the spoke's stands for.
	observed := ours.ObservedGeneration
	if theirs.ObservedGeneration == c.Object().GetGeneration() {
		observed = max(observed, generationHeld(facts))
	}
	if facts.Binding.Diverged != "" {
		observed = 0 // the copy has a spec that the hub never had
	}
	if observed == 0 && !c.Finished() && facts.Binding.Diverged == "" {
		return false, nil // conditions with no generation would pass for current ones
	}

	w.TakeStatus(c)
	taken := w.Status() // which has the kind's corrections, if it keeps a phase there
	status := workload.Status{
		ObservedGeneration: observed,
		Phase:              text.Clip(cmp.Or(taken.Phase, theirs.Phase), maxPhase),
		Message:            text.Message(cmp.Or(taken.Message, theirs.Message)),
		Conditions:         believable(theirs.Conditions, observed),
		VolumeClaims:       ours.VolumeClaims,
	}
	for _, own := range ours.Conditions {
		// A copy that was made again does not know that the one before it has run.
		if !notHubs(own) || (own.Type == seedbed.ApplicationStarted && status.Condition(own.Type) == nil) {
			status.Conditions = append(status.Conditions, own)
		}
	}
	if theirs.ObservedGeneration > 0 {
		takeClaims(w, &status, theirs.VolumeClaims, facts.Binding, now)
	}
	noteIgnored(&status, ours, w.Ignored(facts.Runtime), now)
	w.SetStatus(status)
	return true, nil
}

// noteIgnored adds the keys to what the spoke says that it does not act on.
func noteIgnored(status *workload.Status, last workload.Status, keys []string, now time.Time) {
	if len(keys) == 0 {
		return
	}
	message := "Seedbed does not act on the labels and annotations " + strings.Join(keys, ", ")
	if spokes := status.Condition(agents.ConditionSpecApplied); spokes != nil {
		message = spokes.Message + ". " + message
	} else if before := last.Condition(agents.ConditionSpecApplied); before != nil {
		now = before.LastTransitionTime.Time
	}
	status.Set(condition(agents.ConditionSpecApplied, metav1.ConditionFalse, agents.ReasonNotSupported, message, status.ObservedGeneration), now)
}

// generationHeld returns the hub generation that the copy was last given, or zero
// if it claims one that the hub has not admitted, as it may after a restore.
func generationHeld(facts Observation) int64 {
	held, _ := binding.Of(facts.Copy.Object())
	if held.Base != facts.Binding.Base {
		return 0 // it was counted before a restore
	}
	if (held.Generation == facts.Binding.Generation && held.Revision == facts.Binding.Revision) ||
		(held.Generation > 0 && held.Generation < facts.Binding.Generation) {
		return held.Generation
	}
	return 0
}

// believable drops conditions that are the hub's to set, or that its API server would refuse.
func believable(conditions []metav1.Condition, generation int64) []metav1.Condition {
	var kept []metav1.Condition
	for _, c := range conditions {
		c.Message, c.ObservedGeneration = text.Message(c.Message), generation
		repeated := slices.ContainsFunc(kept, func(other metav1.Condition) bool { return other.Type == c.Type })
		if len(kept) < maxConditions && notHubs(c) && !repeated && len(metavalidation.ValidateCondition(c, nil)) == 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

func notHubs(c metav1.Condition) bool {
	return !slices.Contains(workload.HubConditions, c.Type)
}
