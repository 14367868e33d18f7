package isolation

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// The network plugins of AKS, EKS and Cilium cannot run in the tests. Each test here applies one rule that its plugin is known to
// have.

func TestAzureKeepsAPolicyThatIsolatesAndAllowsAllButIPv6(t *testing.T) {
	g := NewWithT(t)
	whole := Policy("team", Options{From: []string{"fd00::/64"}, To: []string{"10.9.0.0/16"}, Seedlet: "system"}, []string{"fd01::/64"})
	peersOf := func(policy *networkingv1.NetworkPolicy) (peers []string) {
		for _, rule := range policy.Spec.Ingress {
			g.Expect(rule.From).NotTo(BeEmpty(), "a rule without peers allows everyone")
			for _, peer := range rule.From {
				peers = append(peers, "from "+peer.String())
			}
		}
		for _, rule := range policy.Spec.Egress {
			if len(rule.To) == 0 {
				peers = append(peers, fmt.Sprint("to any on ", len(rule.Ports)))
			}
			for _, peer := range rule.To {
				peers = append(peers, fmt.Sprint("to ", peer.String(), " on ", len(rule.Ports)))
			}
		}
		return peers
	}

	policies := SplitIPv6(whole)
	g.Expect(policies).To(HaveExactElements(HaveField("Name", Name), HaveField("Name", Name+"-ipv6")))
	g.Expect(peersOf(policies[0])).NotTo(ContainElement(ContainSubstring("::")), "Azure's Network Policy Manager drops a policy with an IPv6 range")
	g.Expect(peersOf(policies[1])).To(HaveEach(ContainSubstring("::")))
	g.Expect(policies[0].Spec.PolicyTypes).To(Equal(whole.Spec.PolicyTypes))
	g.Expect(slices.Concat(peersOf(policies[0]), peersOf(policies[1]))).To(ConsistOf(peersOf(whole)))
}

// allowedOnEKS applies the rule of EKS's agent: only the longest range that contains an address counts, and an excepted range denies
// unless a rule names that very range.
func allowedOnEKS(policy *networkingv1.NetworkPolicy, address string, port int) (allowed bool) {
	allows := map[netip.Prefix]bool{}
	for _, rule := range policy.Spec.Egress {
		hasPort := len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(p networkingv1.NetworkPolicyPort) bool { return p.Port.IntValue() == port })
		for _, peer := range rule.To {
			if peer.IPBlock == nil {
				continue
			}
			allows[netip.MustParsePrefix(peer.IPBlock.CIDR)] = allows[netip.MustParsePrefix(peer.IPBlock.CIDR)] || hasPort
			for _, excepted := range peer.IPBlock.Except {
				if _, named := allows[netip.MustParsePrefix(excepted)]; !named {
					allows[netip.MustParsePrefix(excepted)] = false
				}
			}
		}
	}
	longest := -1
	for prefix, allowing := range allows {
		if prefix.Contains(netip.MustParseAddr(address)) && prefix.Bits() > longest {
			longest, allowed = prefix.Bits(), allowing
		}
	}
	return allowed
}

func TestEKSAllowsDNSAndGrantsInExceptedRanges(t *testing.T) {
	g, policy := NewWithT(t), Policy("team", Options{}, []string{"192.0.0.0/8"})
	for _, resolver := range []string{"10.100.0.10", "172.20.0.10", "169.254.20.10", "fd00::a"} {
		g.Expect(allowedOnEKS(policy, resolver, 53)).To(BeTrue(), resolver)
		g.Expect(allowedOnEKS(policy, resolver, 443)).To(BeFalse(), resolver)
	}
	g.Expect(allowedOnEKS(policy, "192.168.1.1", 443)).To(BeTrue(), "the grant contains an excepted range")
}

func TestOnCiliumNoSelectorMatchesTheWorld(t *testing.T) {
	// Cilium matches selectors against every identity, and the world's has no labels of a namespace.
	g := NewWithT(t)
	selector, err := metav1.LabelSelectorAsSelector(Policy("team", Options{}, nil).Spec.Ingress[0].From[1].NamespaceSelector)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(selector.Matches(labels.Set{})).To(BeFalse())
}
