package isolation

import (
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
	policy := newPolicy(namespace, commonName, metav1.LabelSelector{MatchExpressions: requirements{{Key: seedbed.NetworkKey, Operator: metav1.LabelSelectorOpExists}}})
	policy.Spec.Ingress, policy.Spec.Egress = []networkingv1.NetworkPolicyIngressRule{{From: options.outsidePeers()}}, leaseRules(options)
	return policy
}

// RulePolicy returns the NetworkPolicy for the Pods that have this rule. allowed lists the private ranges that the namespace may reach.
func RulePolicy(namespace string, options Options, allowed []string, rule netrule.Applied) *networkingv1.NetworkPolicy {
	policy := newPolicy(namespace, rulePolicyName+rule.Label(), metav1.LabelSelector{MatchLabels: map[string]string{seedbed.NetworkKey: rule.Label()}})
	if rule.Closed {
		// CommonPolicy isolates the Pod for ingress. If this policy did so too, kube-router would take one Pod's egress rule as permission
		// for ingress to another Pod with the same rule.
		policy.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}
	} else {
		policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{sameNamespace()}}}
	}
	policy.Spec.Egress = egressRules(options, rangesOf(slices.Concat(options.To, allowed)), rule)
	return policy
}

// egressRules returns what a Pod with this rule may connect to. granted holds the private ranges that its namespace may reach.
func egressRules(options Options, granted *netipx.IPSet, rule netrule.Applied) (rules []networkingv1.NetworkPolicyEgressRule) {
	public, proxyPorts := publicRanges, append(tcpPorts(rule.Check().Port()), dnsPorts(ProxyDNSPort)...)
	if rule.Egress == "" {
		rules = []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{sameNamespace()}}, {Ports: dnsPorts(53)}}
	} else {
		egress := netrule.ReadEgress(rule.Egress)
		public, granted = egress.Ranges(public), egress.Ranges(granted)
		if egress.NeedsProxy() {
			proxyPorts = append(proxyPorts, tcpPorts(ProxyHTTPPort, ProxyTLSPort)...)
		}
	}
	// The ports of the other checks must stay closed in each range that may hold the proxy's Pods. A list of ports also blocks ICMP, so
	// the public ranges get one only if they must.
	var publicPorts []networkingv1.NetworkPolicyPort
	if slices.ContainsFunc(options.PodAddresses, public.Contains) {
		publicPorts = portsExceptChecks
	}
	toProxy := networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{options.podsOf(seedbed.EgressProxyName)}, Ports: proxyPorts}
	return append(slices.Concat(rules, rulesTo(public, publicPorts), rulesTo(granted, portsExceptChecks)), toProxy)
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
