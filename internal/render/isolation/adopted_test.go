package isolation

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func TestAdoptedPoliciesIsolateOnlySeedbedPodsAndNeverWidenAdminPolicies(t *testing.T) {
	both := []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}
	someLabels := rapid.MapOf(rapid.SampledFrom([]string{"app", "tier"}), rapid.SampledFrom([]string{"a", "b"}))
	rapid.Check(t, func(t *rapid.T) {
		g, adminPolicies := NewWithT(t), make([]networkingv1.NetworkPolicy, rapid.IntRange(0, 4).Draw(t, "policies"))
		for i := range adminPolicies {
			adminPolicies[i].Name, adminPolicies[i].Spec.PodSelector.MatchLabels = fmt.Sprint(i), someLabels.Draw(t, "selector")
			adminPolicies[i].Spec.PolicyTypes = rapid.SliceOfNDistinct(rapid.SampledFrom(both), 1, 2, rapid.ID).Draw(t, "directions")
		}
		foreign := labels.Set(someLabels.Draw(t, "pod"))
		ours, policies := labels.Merge(foreign, labels.Set{seedbed.BindingIDLabel: "x"}), AdoptedPolicies("team", Options{}, nil, adminPolicies)
		for _, direction := range both {
			selects := func(policy *networkingv1.NetworkPolicy, pod labels.Set) bool {
				selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
				g.Expect(err).NotTo(HaveOccurred())
				return slices.Contains(policy.Spec.PolicyTypes, direction) && selector.Matches(pod)
			}
			var isolated, opened bool
			for _, policy := range policies {
				g.Expect(selects(policy, foreign)).To(BeFalse())
				rules := map[networkingv1.PolicyType]int{both[0]: len(policy.Spec.Ingress), both[1]: len(policy.Spec.Egress)}[direction]
				isolated, opened = isolated || selects(policy, ours), opened || (selects(policy, ours) && rules > 0)
			}
			g.Expect(isolated).To(BeTrue())
			if slices.ContainsFunc(adminPolicies, func(policy networkingv1.NetworkPolicy) bool { return selects(&policy, ours) }) {
				g.Expect(opened).To(BeFalse(), "only the admin's rules may apply to a Pod that an admin's policy selects")
			} else if len(adminPolicies) <= 2 { // Two policies never need more than maxSelectors.
				g.Expect(opened).To(BeTrue())
			}
		}
	})
}
