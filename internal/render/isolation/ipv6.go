package isolation

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
)

// ipv6Suffix ends the name of the policy that has another policy's IPv6 ranges.
const ipv6Suffix = "-ipv6"

// SplitIPv6 returns policies that together allow what the given one does. The first has no IPv6 range, because Azure's Network
// Policy Manager ignores a whole policy that has one. A second policy has those ranges, if there are any.
func SplitIPv6(policy *networkingv1.NetworkPolicy) []*networkingv1.NetworkPolicy {
	main, ipv6 := withPeers(policy, false), withPeers(policy, true)
	if len(ipv6.Spec.Ingress)+len(ipv6.Spec.Egress) == 0 {
		return []*networkingv1.NetworkPolicy{main}
	}
	ipv6.Name += ipv6Suffix
	return []*networkingv1.NetworkPolicy{main, ipv6}
}

// withPeers returns a copy of the policy with either only its IPv6 ranges, or only its other peers.
func withPeers(policy *networkingv1.NetworkPolicy, ipv6 bool) *networkingv1.NetworkPolicy {
	// A rule that has lost all its peers must go too, because it would allow every peer.
	filter := func(peers []networkingv1.NetworkPolicyPeer) (kept []networkingv1.NetworkPolicyPeer, keepRule bool) {
		if len(peers) == 0 {
			return nil, !ipv6
		}
		kept = slices.DeleteFunc(slices.Clone(peers), func(peer networkingv1.NetworkPolicyPeer) bool {
			return (peer.IPBlock != nil && strings.Contains(peer.IPBlock.CIDR, ":")) != ipv6
		})
		return kept, len(kept) > 0
	}
	filtered := policy.DeepCopy()
	filtered.Spec.Ingress, filtered.Spec.Egress = nil, nil
	for _, rule := range policy.Spec.Ingress {
		if from, keep := filter(rule.From); keep {
			filtered.Spec.Ingress = append(filtered.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: from, Ports: rule.Ports})
		}
	}
	for _, rule := range policy.Spec.Egress {
		if to, keep := filter(rule.To); keep {
			filtered.Spec.Egress = append(filtered.Spec.Egress, networkingv1.NetworkPolicyEgressRule{To: to, Ports: rule.Ports})
		}
	}
	return filtered
}
