package pool

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// settingsOf returns the settings that a claim gives its Sandboxes. They count in the claim's own metadata too, so that a network rule in
// the wrong place never means an open network.
func settingsOf(claim *agents.SandboxClaim) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Annotations: labels.Merge(workload.SettingsIn(&claim.ObjectMeta), settingsInSpec(claim))}
}

func settingsInSpec(claim *agents.SandboxClaim) map[string]string {
	return workload.SettingsIn(&metav1.ObjectMeta{Labels: claim.Spec.Labels, Annotations: claim.Spec.Annotations})
}

// checkSettingsAgree refuses a setting that a claim has twice with different values, because one of the two would be ignored.
func checkSettingsAgree(claim *agents.SandboxClaim) (errs field.ErrorList) {
	own, inSpec := workload.SettingsIn(&claim.ObjectMeta), settingsInSpec(claim)
	for _, key := range workload.SettingAnnotations {
		if labels.Set(own).Has(key) && labels.Set(inSpec).Has(key) && own[key] != inSpec[key] {
			errs = append(errs, field.Forbidden(field.NewPath("spec", "annotations").Key(key), "the claim's own metadata has another value for this key: remove one of the two"))
		}
	}
	return errs
}

// NeedsNetworkRule reports whether the claim's Sandboxes must be on a Seed that supports network rules. member is one of its pool's.
func (r *ClaimRequest) NeedsNetworkRule(member *agents.Sandbox) bool {
	metadata, template := metav1.ObjectMeta{Annotations: labels.Merge(member.Annotations, settingsOf(r.SandboxClaim).Annotations)}, &metav1.ObjectMeta{}
	if metav1.HasAnnotation(r.ObjectMeta, seedbed.E2BAnnotation) {
		metadata.Annotations[seedbed.E2BAnnotation] = ""
	}
	if pod, err := member.Spec.PodTemplate(); err == nil {
		template = &pod.ObjectMeta
	}
	rule, _ := netrule.Of(&metadata, template) // ParseClaim has checked the claim's part, and admission the member's.
	return rule != seedbed.NetworkRule{}
}

// networkIsReady reports whether a Sandbox that a claim has marked is under the network rule that the claim asks for.
func networkIsReady(claim *agents.SandboxClaim, sandbox *agents.Sandbox) bool {
	if netrule.KeyIn(settingsOf(claim)) == "" && (!metav1.HasAnnotation(claim.ObjectMeta, seedbed.E2BAnnotation) || sandbox.Status.Network.Closed) {
		return true // The member has had its pool's rule from the start, and is closed if the edge needs that.
	}
	b, _ := binding.Of(sandbox)
	return workload.Admitted(workload.Sandboxes.Wrap(sandbox), b) && netrule.InForce(b.Network, &sandbox.Status)
}

// HasPoolsRule reports whether a member, which may be outdated, has the network rule that its pool now asks for. template is nil if the
// pool's template cannot be used, for the given reason. The cause may then be a malformed rule, which must not mean an open network.
func HasPoolsRule(m *Member, set *agents.SandboxSet, template *Template, reason string) bool {
	if template != nil {
		return template.network == seedbed.NetworkRule{} || template.network == m.Binding.Network
	}
	if workload.MayAskForRule(&set.ObjectMeta) {
		return false
	}
	if set.Spec.TemplateRef != nil {
		return reason == seedbed.ReasonTemplateMissing
	}
	pod, err := BaseSandbox(set).Spec.PodTemplate()
	return err != nil || !workload.MayAskForRule(&pod.ObjectMeta)
}

func withoutSettings(entries map[string]string) map[string]string {
	others := maps.Clone(entries)
	maps.DeleteFunc(others, func(key, _ string) bool { return slices.Contains(workload.SettingAnnotations, key) })
	return others
}
