package isolation

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
)

// Namespace is what decides whether a network rule can hold in a namespace of the spoke.
type Namespace struct {
	*corev1.Namespace
	Policies []networkingv1.NetworkPolicy
	// PodAddresses is as in Options.
	PodAddresses []netip.Addr
}

// Adopted reports whether the namespace is the spoke's own. Its admin's policies may then deny what a rule's policy would allow.
func (n Namespace) Adopted() bool { return n.Labels[seedbed.FleetLabel] == "" }

// HasCommonPolicy reports whether a Pod that gets a rule's label is isolated before the rule's own policy exists.
func (n Namespace) HasCommonPolicy() bool {
	return slices.ContainsFunc(n.Policies, func(policy networkingv1.NetworkPolicy) bool { return policy.Name == commonName && IsOurs(&policy) })
}

// Conflict says why a rule would not hold for a Pod with these labels, or returns "".
func (n Namespace) Conflict(rule seedbed.NetworkRule, pod labels.Set) string {
	if !n.HasCommonPolicy() {
		return "the namespace has no NetworkPolicy " + commonName + " yet"
	}
	pod = labels.Merge(pod, labels.Set{seedbed.NetworkKey: netrule.Applied{NetworkRule: rule}.Label()})
	for _, policy := range n.Policies {
		if !mayMatch(&policy.Spec.PodSelector, pod) || IsForRule(&policy) || (IsOurs(&policy) && strings.HasPrefix(policy.Name, commonName)) {
			continue
		}
		if n.Adopted() || (rule.Egress != "" && len(policy.Spec.Egress) > 0) || (rule.Closed && slices.ContainsFunc(policy.Spec.Ingress, n.admitsOwnPods)) {
			return fmt.Sprintf("the spoke's NetworkPolicy %s also selects the Pod: the spoke's admin can make it leave out Pods with the label %s", policy.Name, seedbed.NetworkKey)
		}
	}
	return ""
}

// admitsOwnPods reports whether an ingress rule may let in a Pod of this namespace.
func (n Namespace) admitsOwnPods(rule networkingv1.NetworkPolicyIngressRule) bool {
	return len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool {
		if peer.IPBlock == nil {
			return peer.NamespaceSelector == nil || mayMatch(peer.NamespaceSelector, n.Labels)
		}
		admitted, excepted := rangesOf([]string{peer.IPBlock.CIDR}), rangesOf(peer.IPBlock.Except)
		return slices.ContainsFunc(n.PodAddresses, func(address netip.Addr) bool { return admitted.Contains(address) && !excepted.Contains(address) })
	})
}

// mayMatch counts a selector that cannot be read as matching.
func mayMatch(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err != nil || parsed.Matches(set)
}
