package mirror

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// Bounds on what a spoke can put into the hub.
const (
	maxConditions = 16
	maxPhase      = 63
)

// takeCopyStatus gives the workload its copy's status, in the hub's own generations.
// It returns false if the copy has nothing to tell that can be believed.
func takeCopyStatus(w workload.Workload, facts Facts) (bool, error) {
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
	if observed == 0 && !c.Finished() && facts.Binding.Diverged == "" {
		return false, nil // conditions with no generation would pass for current ones
	}

	w.TakeStatus(c)
	w.SetStatus(workload.Status{
		ObservedGeneration: observed,
		Phase:              text.Clip(theirs.Phase, maxPhase),
		Message:            text.Message(theirs.Message),
		Conditions:         append(slices.DeleteFunc(ours.Conditions, notHubs), believable(theirs.Conditions, observed)...),
	})
	return true, nil
}

// generationHeld returns the hub generation that the copy was last given, or zero
// if it claims one that the hub has not admitted, as it may after a restore.
func generationHeld(facts Facts) int64 {
	held, _ := binding.Of(facts.Copy.Object())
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
