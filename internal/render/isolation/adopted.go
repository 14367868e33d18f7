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

// maxSelectors is the most policies for one direction. The seedlet's role lists their names.
const maxSelectors = 4

type requirements = []metav1.LabelSelectorRequirement

// Adopted returns the policies of a namespace that is shared with others' Pods and with the admin's own policies.
// They select only Seedbed's Pods. Policies add up, so in each direction the rules go only to the Pods that none
// of the admin's selects: for the rest, the admin's rules stand alone.
func Adopted(namespace string, options Options, allowed []string, admins []networkingv1.NetworkPolicy) []*networkingv1.NetworkPolicy {
	ours := metav1.LabelSelectorRequirement{Key: seedbed.BindingIDLabel, Operator: metav1.LabelSelectorOpExists}
	whole := Policy(namespace, options, allowed)
	whole.Spec.PodSelector.MatchExpressions = requirements{ours}
	if len(admins) == 0 {
		return []*networkingv1.NetworkPolicy{whole}
	}

	// With no rules, this one allows nothing, and isolates any Pod that the others miss.
	closed := whole.DeepCopy()
	closed.Spec.Ingress, closed.Spec.Egress = nil, nil
	policies := []*networkingv1.NetworkPolicy{closed}
	for _, direction := range whole.Spec.PolicyTypes {
		for i, selector := range unselected(admins, direction) {
			policy := whole.DeepCopy()
			policy.Name = fmt.Sprintf("%s-%s-%d", Name, strings.ToLower(string(direction)), i+1)
			policy.Spec.PodSelector.MatchExpressions = append(requirements{ours}, selector...)
			if policy.Spec.PolicyTypes = []networkingv1.PolicyType{direction}; direction == networkingv1.PolicyTypeIngress {
				policy.Spec.Egress = nil
			} else {
				policy.Spec.Ingress = nil
			}
			policies = append(policies, policy)
		}
	}
	return policies
}

// unselected returns selectors for the Pods that none of the policies selects in that direction. A Pod escapes
// a selector by failing any one of its terms. Past maxSelectors some such Pods are left out, and so get no rules.
func unselected(policies []networkingv1.NetworkPolicy, direction networkingv1.PolicyType) []requirements {
	selectors := []requirements{nil}
	for _, policy := range slices.SortedFunc(slices.Values(policies), func(a, b networkingv1.NetworkPolicy) int { return cmp.Compare(a.Name, b.Name) }) {
		if !slices.Contains(policy.Spec.PolicyTypes, direction) {
			continue
		}
		var next []requirements
		for _, selector := range selectors {
			for _, term := range negatedTerms(policy.Spec.PodSelector) {
				next = append(next, append(slices.Clone(selector), term))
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

func negatedTerms(selector metav1.LabelSelector) (terms requirements) {
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		terms = append(terms, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{selector.MatchLabels[key]}})
	}
	for _, term := range selector.MatchExpressions {
		term.Operator = opposite[term.Operator]
		terms = append(terms, term)
	}
	return terms
}

// AdoptedMark stands for the fleet's id on the policies of an adopted namespace, which may be older than the spoke's fleet.
const AdoptedMark = "adopted"
