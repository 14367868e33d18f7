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
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// These constants limit what a spoke can put into a workload's status on the hub.
const (
	maxConditions  = 16 + sleep.MaxProbes
	maxPhaseLength = 63
)

// mirrorCopyStatus copies the status of the copy to the workload, and translates the spoke's generations into the hub's. It
// returns false if the copy has no status that can be trusted.
func mirrorCopyStatus(w workload.Workload, observation Observation, now time.Time) (bool, error) {
	c := observation.Copy
	if c == nil || (!c.Finished() && (w.Finished() || observation.StaleCause.Reason != "")) {
		return false, nil
	}
	if err := c.StatusError(); err != nil {
		return false, err
	}
	hubStatus, copyStatus := w.Status(), c.Status()
	// The hub and the spoke count generations independently. The binding on the copy was written together with the copy's spec,
	// so it says which hub generation the spoke's generation corresponds to.
	observed := hubStatus.ObservedGeneration
	if copyStatus.ObservedGeneration == c.Object().GetGeneration() {
		observed = max(observed, copyGeneration(observation))
	}
	if observation.Binding.Diverged != "" {
		observed = 0 // The copy has a spec that this hub never had.
	}
	if observed == 0 && !c.Finished() && observation.Binding.Diverged == "" {
		return false, nil // Conditions without an observedGeneration would be mistaken for current conditions.
	}

	w.SetStatusFrom(c)
	taken := w.Status() // This includes any correction that SetStatusFrom made to the phase and the message.
	status := workload.Status{
		ObservedGeneration: observed,
		Phase:              text.Clip(cmp.Or(taken.Phase, copyStatus.Phase), maxPhaseLength),
		Message:            text.Message(cmp.Or(taken.Message, copyStatus.Message)),
		Conditions:         validConditions(copyStatus.Conditions, observed),
		VolumeClaims:       hubStatus.VolumeClaims,
	}
	for _, own := range hubStatus.Conditions {
		// A recreated copy does not know that its predecessor had started, so the Started condition is kept.
		if !spokeMaySet(own) || (own.Type == seedbed.ApplicationStarted && status.Condition(own.Type) == nil) {
			status.Conditions = append(status.Conditions, own)
		}
	}
	if copyStatus.ObservedGeneration > 0 {
		syncPVCs(w, &status, copyStatus.VolumeClaims, observation.Binding, now)
	}
	reportPendingRule(&status, hubStatus, workload.AsSandbox(w), observation.Binding, now)
	reportIgnoredKeys(&status, hubStatus, w.IgnoredKeys(observation.Runtime), now)
	if c.RolledOut() && observed == w.Object().GetGeneration() {
		reportRefusedResize(&status, workload.AsSandbox(w))
	}
	w.SetStatus(status)
	return true, nil
}

// reportRefusedResize says that a Sandbox does not have the size that its claim asked for. Programs that were written for
// OpenKruise read that in the condition InplaceUpdate.
func reportRefusedResize(status *workload.Status, sandbox *agents.Sandbox) {
	refusal := workload.RefusedResize(sandbox)
	if refusal == nil {
		return
	}
	for conditionType, reason := range map[string]string{agents.ConditionInplaceUpdate: agents.ReasonFailed, agents.ConditionResized: agents.ReasonInfeasible} {
		status.RemoveCondition(conditionType)
		status.SetCondition(condition(conditionType, metav1.ConditionFalse, reason, refusal.Message, status.ObservedGeneration), refusal.Time.Time)
	}
}

// reportPendingRule keeps the spoke's report of an earlier network rule from passing for one of the present rule. A change of a rule does not
// change the generation.
func reportPendingRule(status *workload.Status, last workload.Status, sandbox *agents.Sandbox, b binding.Binding, now time.Time) {
	reported := status.Condition(agents.ConditionNetworkRule)
	if sandbox == nil || sandbox.Status.Phase.Final() || b.Network == (seedbed.NetworkRule{}) || netrule.InForce(b.Network, &sandbox.Status) || (reported != nil && reported.Status == metav1.ConditionFalse) {
		return
	}
	if before := last.Condition(agents.ConditionNetworkRule); before != nil && before.Status == metav1.ConditionFalse {
		now = before.LastTransitionTime.Time
	}
	status.SetCondition(condition(agents.ConditionNetworkRule, metav1.ConditionFalse, agents.ReasonRulePending, "Waiting for the spoke to get the network rule", status.ObservedGeneration), now)
}

// reportIgnoredKeys adds the ignored label and annotation keys to the SpecApplied condition, after any message from the spoke.
func reportIgnoredKeys(status *workload.Status, last workload.Status, keys []string, now time.Time) {
	if len(keys) == 0 {
		return
	}
	message := "Seedbed does not act on the labels and annotations " + strings.Join(keys, ", ")
	if reported := status.Condition(agents.ConditionSpecApplied); reported != nil {
		message = reported.Message + ". " + message
	} else if before := last.Condition(agents.ConditionSpecApplied); before != nil {
		now = before.LastTransitionTime.Time
	}
	status.SetCondition(condition(agents.ConditionSpecApplied, metav1.ConditionFalse, agents.ReasonNotSupported, message, status.ObservedGeneration), now)
}

// copyGeneration returns the hub generation that was last sent to the copy. It returns zero if the copy names a generation that
// the hub has not admitted, which can happen after a restore.
func copyGeneration(observation Observation) int64 {
	copyBinding, _ := binding.Of(observation.Copy.Object())
	if copyBinding.Base != observation.Binding.Base {
		return 0 // The copy dates from before a restore, or from before a change of an annotation.
	}
	if (copyBinding.Generation == observation.Binding.Generation && copyBinding.Revision == observation.Binding.Revision) ||
		(copyBinding.Generation > 0 && copyBinding.Generation < observation.Binding.Generation) {
		return copyBinding.Generation
	}
	return 0
}

// validConditions drops the conditions that only the hub may set, that the hub's API server would reject, or that exceed the limit.
func validConditions(conditions []metav1.Condition, generation int64) []metav1.Condition {
	var kept []metav1.Condition
	for _, c := range conditions {
		c.Message, c.ObservedGeneration = text.Message(c.Message), generation
		repeated := slices.ContainsFunc(kept, func(other metav1.Condition) bool { return other.Type == c.Type })
		if len(kept) < maxConditions && spokeMaySet(c) && !repeated && len(metavalidation.ValidateCondition(c, nil)) == 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

func spokeMaySet(c metav1.Condition) bool {
	return !slices.Contains(workload.HubConditions, c.Type)
}
