package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Constraints is a workload's seed selector together with its PlacementPolicy. The zero value has none.
type Constraints struct {
	Selector string
	Policy   seedbed.PlacementPolicySpec
	// Decided lists, in order, the clusters that the policy's OCM Placement has chosen.
	Decided []string

	selector, required labels.Selector
	preferred          []labels.Selector
}

// WithSelector returns the wishes with a seed selector.
func (w Constraints) WithSelector(selector string) (_ Constraints, err error) {
	w.Selector = selector
	w.selector, err = labels.Parse(selector)
	return w, err
}

// WithPolicy returns the wishes with a policy. Its error names the field.
func (w Constraints) WithPolicy(policy seedbed.PlacementPolicySpec) (_ Constraints, err error) {
	w.Policy, w.required, w.preferred = policy, nil, make([]labels.Selector, len(policy.Preferred))
	if policy.Required != nil {
		if w.required, err = metav1.LabelSelectorAsSelector(policy.Required); err != nil {
			return w, fmt.Errorf("spec.required: %w", err)
		}
	}
	for i := range policy.Preferred {
		if w.preferred[i], err = metav1.LabelSelectorAsSelector(&policy.Preferred[i].Selector); err != nil {
			return w, fmt.Errorf("spec.preferred[%d].selector: %w", i, err)
		}
	}
	return w, nil
}

func (w *Constraints) preference(site labels.Set) (sum int32) {
	for i, selector := range w.preferred {
		if selector.Matches(site) {
			sum += w.Policy.Preferred[i].Weight
		}
	}
	return sum
}

// repelled counts the taints of that effect that are not tolerated.
func (w *Constraints) repelled(taints []seedbed.Taint, effect corev1.TaintEffect) (count int) {
	for _, taint := range taints {
		if taint.Effect == effect && !slices.ContainsFunc(w.Policy.Tolerations, func(t seedbed.Toleration) bool {
			toleration := corev1.Toleration{Key: t.Key, Operator: t.Operator, Value: t.Value, Effect: t.Effect}
			return toleration.ToleratesTaint(klog.Background(), &corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}, false)
		}) {
			count++
		}
	}
	return count
}

// chosen reports whether the policy's OCM Placement allows the Seed.
func (w *Constraints) chosen(seed *seedbed.Seed) bool {
	name := seed.Name
	if cluster := seed.Spec.Connection.ManagedCluster; cluster != nil {
		name = cluster.Name
	}
	_, decided := slices.BinarySearch(w.Decided, name)
	return decided
}
