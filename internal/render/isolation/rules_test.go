package isolation

import (
	"net/netip"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netcheck"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func ruleOf(egress string) netrule.Applied {
	return netrule.Applied{NetworkRule: seedbed.NetworkRule{Egress: egress, Closed: true}}
}

// allowsAddress reports whether a policy lets a Pod connect to a TCP port of an address that is no Pod's.
func allowsAddress(policy *networkingv1.NetworkPolicy, address string, port int32) bool {
	contains := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(address)) }
	return slices.ContainsFunc(policy.Spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
		return (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(p networkingv1.NetworkPolicyPort) bool {
			return *p.Protocol == "TCP" && p.Port.IntVal <= port && port <= ptr.Deref(p.EndPort, p.Port.IntVal)
		})) && (len(rule.To) == 0 || slices.ContainsFunc(rule.To, func(peer networkingv1.NetworkPolicyPeer) bool {
			return peer.IPBlock != nil && contains(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, contains)
		}))
	})
}

func TestARuleOnlyNarrowsWhatTheNamespaceAllows(t *testing.T) {
	options, granted := Options{Seedlet: "system", EgressProxy: true}, []string{"10.9.0.0/16"}
	addresses := []string{"203.0.113.1", "203.0.113.9", "2001:db8::1", "10.9.0.1", "10.8.0.1", "169.254.169.254", "fd00:ec2::254"}
	for egress, reached := range map[string][]string{
		"":                               {"203.0.113.1", "203.0.113.9", "2001:db8::1", "10.9.0.1"},
		"none":                           nil,
		"example.com":                    nil,
		"10.0.0.0/8,169.254.169.254":     {"10.9.0.1"},
		"0.0.0.0/0,::/0,!203.0.113.9/32": {"203.0.113.1", "2001:db8::1", "10.9.0.1"},
	} {
		g, policy := NewWithT(t), RulePolicy("team", options, granted, ruleOf(egress))
		g.Expect(slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return !allowsAddress(policy, address, 443) })).To(ConsistOf(reached), egress)
		g.Expect(allowsAddress(policy, "10.96.0.10", 53)).To(Equal(egress == ""), "the cluster's DNS under "+egress)
		g.Expect(policy.Spec.Ingress).To(BeEmpty())
	}
}

func TestNoRangeThatHoldsTheProxyOpensThePortsOfOtherChecks(t *testing.T) {
	for name, test := range map[string]struct {
		to, allowed []string
		proxy       string
	}{
		"a range of the spoke's admin":    {to: []string{"10.244.0.0/16"}, proxy: "10.244.0.5"},
		"a whole private range":           {to: []string{"10.0.0.0/8"}, proxy: "10.244.0.5"},
		"a range of the namespace":        {allowed: []string{"10.0.0.0/8"}, proxy: "10.244.0.5"},
		"Pods with public IPv4 addresses": {proxy: "240.1.0.5"},
		"Pods with global IPv6 addresses": {proxy: "2001:db8::5"},
	} {
		options := Options{To: test.to, EgressProxy: true, PodAddresses: []netip.Addr{netip.MustParseAddr(test.proxy).Next()}}
		for _, egress := range []string{"", "0.0.0.0/0,::/0"} {
			g, policy := NewWithT(t), RulePolicy("team", options, test.allowed, ruleOf(egress))
			g.Expect(allowsAddress(policy, test.proxy, 443)).To(BeTrue(), "%s under %q", name, egress)
			g.Expect(allowsAddress(policy, test.proxy, netcheck.FirstPort+1)).To(BeFalse(), "%s under %q", name, egress)
		}
	}
}

func TestAnotherPolicyThatWouldOpenAPodIsAConflict(t *testing.T) {
	ours := []networkingv1.NetworkPolicy{*CommonPolicy("team", Options{}), *Policy("team", Options{}, nil), *RulePolicy("team", Options{}, nil, ruleOf("none"))}
	for i := range ours {
		ours[i].Labels = labels.Set{seedbed.FleetLabel: "fleet"}
	}
	conflict := func(policies []networkingv1.NetworkPolicy, fleet string) string {
		namespace := &corev1.Namespace{}
		namespace.Labels = labels.Set{corev1.LabelMetadataName: "team", seedbed.FleetLabel: fleet}
		return Namespace{namespace, policies, []netip.Addr{netip.MustParseAddr("10.244.0.9")}}.Conflict(ruleOf("none").NetworkRule, labels.Set{"app": "box"})
	}
	g := NewWithT(t)
	g.Expect(conflict(ours[1:], "fleet")).To(ContainSubstring("no NetworkPolicy " + commonName))
	for spec, conflicts := range map[string][2]bool{ // In the fleet's namespace, and in an adopted one.
		`{podSelector: {matchLabels: {app: other}}, egress: [{}]}`:                                       {false, false},
		`{policyTypes: [Egress]}`:                                                                        {false, true},
		`{egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8}}]}]}`:                                              {true, true},
		`{ingress: [{from: [{podSelector: {}}]}]}`:                                                       {true, true},
		`{ingress: [{from: [{namespaceSelector: {}}]}]}`:                                                 {true, true},
		`{ingress: [{from: [{namespaceSelector: {matchLabels: {a: b}}}]}]}`:                              {false, true},
		`{ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: team}}}]}]}`: {true, true},
		`{ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]}`:                                           {true, true},
		`{ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.244.0.0/16]}}]}]}`:                  {false, true},
	} {
		all := append(slices.Clone(ours), *sandboxtest.Decode[networkingv1.NetworkPolicy](`{metadata: {name: theirs}, spec: ` + spec + `}`))
		g.Expect([2]bool{conflict(all, "fleet") != "", conflict(all, "") != ""}).To(Equal(conflicts), spec)
	}
	ours[1].Spec.PodSelector.MatchExpressions = nil
	g.Expect(conflict(ours, "fleet")).To(ContainSubstring(Name), "an earlier seedlet's policy selects every Pod")
}
