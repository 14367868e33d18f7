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

func TestAnAdoptedNamespaceIsolatesOurPodsAndWidensNothing(t *testing.T) {
	both := []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}
	someLabels := rapid.MapOf(rapid.SampledFrom([]string{"app", "tier"}), rapid.SampledFrom([]string{"a", "b"}))
	rapid.Check(t, func(t *rapid.T) {
		g, admins := NewWithT(t), make([]networkingv1.NetworkPolicy, rapid.IntRange(0, 4).Draw(t, "policies"))
		for i := range admins {
			admins[i].Name, admins[i].Spec.PodSelector.MatchLabels = fmt.Sprint(i), someLabels.Draw(t, "selector")
			admins[i].Spec.PolicyTypes = rapid.SliceOfNDistinct(rapid.SampledFrom(both), 1, 2, rapid.ID).Draw(t, "directions")
		}
		foreign := labels.Set(someLabels.Draw(t, "pod"))
		ours, policies := labels.Merge(foreign, labels.Set{seedbed.BindingIDLabel: "x"}), Adopted("team", Options{}, nil, admins)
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
			if slices.ContainsFunc(admins, func(policy networkingv1.NetworkPolicy) bool { return selects(&policy, ours) }) {
				g.Expect(opened).To(BeFalse(), "the admin's rules must stand alone")
			} else if len(admins) <= 2 { // so few selectors are always within the limit
				g.Expect(opened).To(BeTrue())
			}
		}
	})
}
