package isolation

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netcheck"
	"github.com/seedbed-dev/seedbed/internal/netrule"
)

// NetworkPolicies only add to each other. So the namespace's policy leaves out the Pods that have a network rule, and two others select
// those: one that is always there, so that no such Pod is ever without a policy, and one for each rule.
const (
	commonName     = Name + "-rules"
	rulePolicyName = Name + "-rule-"
)

// The ports on which the egress proxy's Pods listen.
const (
	ProxyDNSPort  = 8053
	ProxyHTTPPort = 8000
	ProxyTLSPort  = 8443
)

var withoutRule = metav1.LabelSelectorRequirement{Key: seedbed.NetworkKey, Operator: metav1.LabelSelectorOpDoesNotExist}

// CommonPolicy returns what every Pod with a network rule is allowed: Seedbed's own path in, and its fencing lease.
func CommonPolicy(namespace string, options Options) *networkingv1.NetworkPolicy {
	policy := Policy(namespace, options, nil)
	policy.Name, policy.Spec.Egress = commonName, leaseRules(options)
	policy.Spec.PodSelector = metav1.LabelSelector{MatchExpressions: requirements{{Key: seedbed.NetworkKey, Operator: metav1.LabelSelectorOpExists}}}
	policy.Spec.Ingress[0].From = policy.Spec.Ingress[0].From[1:]
	return policy
}

// RulePolicy returns the NetworkPolicy for the Pods that have this rule. allowed lists the private ranges that the namespace may reach.
func RulePolicy(namespace string, options Options, allowed []string, rule netrule.Applied) *networkingv1.NetworkPolicy {
	policy, granted := Policy(namespace, options, nil), rangesOf(slices.Concat(options.To, allowed))
	policy.Name, policy.Spec.PodSelector = rulePolicyName+rule.Label(), metav1.LabelSelector{MatchLabels: map[string]string{seedbed.NetworkKey: rule.Label()}}
	if policy.Spec.Ingress[0].From = policy.Spec.Ingress[0].From[:1]; rule.Closed {
		// CommonPolicy isolates the Pod for ingress. If this policy did so too, kube-router would take one Pod's egress rule as permission
		// for ingress to another Pod with the same rule.
		policy.Spec.Ingress, policy.Spec.PolicyTypes = nil, []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}
	}
	toProxy := networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{options.podsOf(seedbed.EgressProxyName)}, Ports: tcpPorts(rule.Check().Port())}
	if rule.Egress != "" {
		egress := netrule.ReadEgress(rule.Egress)
		if toProxy.Ports = append(toProxy.Ports, dnsPorts(ProxyDNSPort)...); egress.NeedsProxy() {
			toProxy.Ports = append(toProxy.Ports, tcpPorts(ProxyHTTPPort, ProxyTLSPort)...)
		}
		policy.Spec.Egress, granted = rulesTo(egress.Ranges(publicRanges), nil), egress.Ranges(granted)
	}
	// A granted range may hold the proxy's Pods, whose other ports for a check must stay closed.
	policy.Spec.Egress = slices.Concat(policy.Spec.Egress, rulesTo(granted, portsExceptChecks), []networkingv1.NetworkPolicyEgressRule{toProxy})
	return policy
}

// ProbePolicy returns the NetworkPolicy for the Pod with which the seedlet tries whether policies are enforced.
func ProbePolicy(options Options, pod labels.Set, check netcheck.Check) networkingv1.NetworkPolicySpec {
	return networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: pod}, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
		Egress: []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{options.podsOf(seedbed.EgressProxyName)}, Ports: tcpPorts(check.Port())}},
	}
}

// IsOurs reports whether the seedlet has created a policy.
func IsOurs(policy *networkingv1.NetworkPolicy) bool {
	return strings.HasPrefix(policy.Name, Name) && policy.Labels[seedbed.FleetLabel] != ""
}

// IsForRule reports whether a policy is a result of RulePolicy.
func IsForRule(policy *networkingv1.NetworkPolicy) bool {
	return IsOurs(policy) && strings.HasPrefix(policy.Name, rulePolicyName)
}

// HasCommonPolicy reports whether a Pod that gets a rule's label is isolated before the rule's own policy exists.
func HasCommonPolicy(policies []networkingv1.NetworkPolicy) bool {
	return slices.ContainsFunc(policies, func(policy networkingv1.NetworkPolicy) bool { return policy.Name == commonName && IsOurs(&policy) })
}

// Conflict says why a rule would not hold for a Pod with these labels, or returns "". In an adopted namespace the admin's policies may deny
// what the rule's policy would allow, so there any of them is a conflict.
func Conflict(rule netrule.Applied, pod labels.Set, policies []networkingv1.NetworkPolicy, adopted bool) string {
	pod = labels.Merge(pod, labels.Set{seedbed.NetworkKey: rule.Label()})
	if !HasCommonPolicy(policies) {
		return "the namespace has no NetworkPolicy " + commonName + " yet"
	}
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if (err == nil && !selector.Matches(pod)) || IsForRule(&policy) || (IsOurs(&policy) && strings.HasPrefix(policy.Name, commonName)) {
			continue
		}
		if adopted || (rule.Egress != "" && len(policy.Spec.Egress) > 0) || (rule.Closed && slices.ContainsFunc(policy.Spec.Ingress, admitsNeighbours)) {
			return fmt.Sprintf("the spoke's NetworkPolicy %s also selects the Pod: the spoke's admin can make it leave out Pods with the label %s", policy.Name, seedbed.NetworkKey)
		}
	}
	return ""
}

func admitsNeighbours(rule networkingv1.NetworkPolicyIngressRule) bool {
	return len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool {
		return peer.IPBlock == nil && (peer.NamespaceSelector == nil || len(peer.NamespaceSelector.MatchLabels)+len(peer.NamespaceSelector.MatchExpressions) == 0)
	})
}

// publicRanges holds the addresses that every namespace may reach.
var publicRanges = func() *netipx.IPSet {
	var public netipx.IPSetBuilder
	for _, block := range publicAddresses {
		public.AddSet(rangesOf([]string{block.CIDR}))
		public.RemoveSet(rangesOf(block.Except))
	}
	set, _ := public.IPSet() // It was built from valid sets.
	return set
}()

// embedded holds the ranges whose addresses can stand for a private one, or for the sender itself.
var embedded = rangesOf([]string{"0.0.0.0/8", "::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16"})

// IsPublic reports whether every namespace may reach an address.
func IsPublic(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsGlobalUnicast() && publicRanges.Contains(address) && !embedded.Contains(address)
}

// rangesOf ignores an invalid range.
func rangesOf(cidrs []string) *netipx.IPSet {
	var ranges netipx.IPSetBuilder
	for _, cidr := range cidrs {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			ranges.AddPrefix(prefix)
		}
	}
	set, _ := ranges.IPSet() // Each prefix is valid.
	return set
}

// rulesTo returns no rule for no addresses, because a rule without peers would allow all.
func rulesTo(ranges *netipx.IPSet, ports []networkingv1.NetworkPolicyPort) []networkingv1.NetworkPolicyEgressRule {
	var cidrs []string
	for _, prefix := range ranges.Prefixes() {
		cidrs = append(cidrs, prefix.String())
	}
	if len(cidrs) == 0 {
		return nil
	}
	return []networkingv1.NetworkPolicyEgressRule{{To: ipBlockPeers(cidrs), Ports: ports}}
}

var portsExceptChecks = []networkingv1.NetworkPolicyPort{
	{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(1)), EndPort: new(int32(netcheck.FirstPort - 1))},
	{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(netcheck.FirstPort + netcheck.Slots)), EndPort: new(int32(math.MaxUint16))},
	{Protocol: new(corev1.ProtocolUDP), Port: new(intstr.FromInt32(1)), EndPort: new(int32(math.MaxUint16))},
}

func tcpPorts(numbers ...int) (ports []networkingv1.NetworkPolicyPort) {
	for _, number := range numbers {
		ports = append(ports, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt(number))})
	}
	return ports
}

func dnsPorts(number int) []networkingv1.NetworkPolicyPort {
	return append([]networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolUDP), Port: new(intstr.FromInt(number))}}, tcpPorts(number)...)
}
