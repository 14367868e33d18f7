package isolation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// maxSelectors is the maximum number of policies for one direction. The number is limited because the seedlet's role lists the
// policies by name.
const maxSelectors = 4

type requirements = []metav1.LabelSelectorRequirement

// AdoptedPolicies returns the NetworkPolicies for an adopted namespace, which may also hold other Pods and the admin's own policies.
// The returned policies select only Seedbed's Pods.
//
// NetworkPolicies are additive, so Seedbed's rules could allow traffic that the admin's policies deny. In each direction,
// Seedbed's rules therefore apply only to the Pods that none of the admin's policies selects.
func AdoptedPolicies(namespace string, options Options, allowed []string, adminPolicies []networkingv1.NetworkPolicy) []*networkingv1.NetworkPolicy {
	seedbedPods := requirements{{Key: seedbed.BindingIDLabel, Operator: metav1.LabelSelectorOpExists}, withoutRule}
	base := Policy(namespace, options, allowed)
	base.Spec.PodSelector.MatchExpressions = seedbedPods
	if len(adminPolicies) == 0 {
		return []*networkingv1.NetworkPolicy{base}
	}

	// This policy has no rules, so it allows nothing. It isolates any Pod that the other policies do not select.
	denyAll := base.DeepCopy()
	denyAll.Spec.Ingress, denyAll.Spec.Egress = nil, nil
	policies := []*networkingv1.NetworkPolicy{denyAll}
	for _, direction := range base.Spec.PolicyTypes {
		for i, selector := range complementSelectors(adminPolicies, direction) {
			policy := base.DeepCopy()
			policy.Name = fmt.Sprintf("%s-%s-%d", Name, strings.ToLower(string(direction)), i+1)
			policy.Spec.PodSelector.MatchExpressions = slices.Concat(seedbedPods, selector)
			policy.Spec.PolicyTypes = []networkingv1.PolicyType{direction}
			if direction == networkingv1.PolicyTypeIngress {
				policy.Spec.Egress = nil
			} else {
				policy.Spec.Ingress = nil
			}
			policies = append(policies, policy)
		}
	}
	return policies
}

// complementSelectors returns selectors that together match the Pods which none of the policies selects in the given direction.
// A policy does not select a Pod that fails any one of its requirements. At most maxSelectors are returned. A Pod that only a
// dropped selector would match gets no rules, and so is fully isolated.
func complementSelectors(policies []networkingv1.NetworkPolicy, direction networkingv1.PolicyType) []requirements {
	selectors := []requirements{nil}
	for _, policy := range slices.SortedFunc(slices.Values(policies), func(a, b networkingv1.NetworkPolicy) int { return cmp.Compare(a.Name, b.Name) }) {
		if !slices.Contains(policy.Spec.PolicyTypes, direction) {
			continue
		}
		var next []requirements
		for _, selector := range selectors {
			for _, requirement := range negatedRequirements(policy.Spec.PodSelector) {
				next = append(next, append(slices.Clone(selector), requirement))
			}
		}
		selectors = next[:min(len(next), maxSelectors)]
	}
	return selectors
}

var opposite = map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
	metav1.LabelSelectorOpIn: metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpNotIn: metav1.LabelSelectorOpIn,
	metav1.LabelSelectorOpExists: metav1.LabelSelectorOpDoesNotExist, metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
}

func negatedRequirements(selector metav1.LabelSelector) (negated requirements) {
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		negated = append(negated, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{selector.MatchLabels[key]}})
	}
	for _, requirement := range selector.MatchExpressions {
		requirement.Operator = opposite[requirement.Operator]
		negated = append(negated, requirement)
	}
	return negated
}

// AdoptedMark replaces the fleet's id in the FleetLabel of an adopted namespace's policies, because the namespace may have been
// adopted before the spoke joined its current fleet.
const AdoptedMark = "adopted"
