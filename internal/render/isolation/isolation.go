// Package isolation renders the NetworkPolicies that isolate Seedbed's Pods. controllers/spoke/namespace applies them.
package isolation

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Name is the name of a namespace's main policy, and the prefix of the names of its other policies.
const Name = "seedbed-isolation"

// publicAddresses allows, for each IP family, all addresses except the ranges that hold a cluster, its private network and its
// cloud's metadata service.
var publicAddresses = []networkingv1.IPBlock{
	{CIDR: "0.0.0.0/0", Except: []string{"10.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"}},
	{CIDR: "::/0", Except: []string{"64:ff9b::/96", "fc00::/7", "fe80::/10"}},
}

// Options holds the traffic that a spoke's admin allows in all namespaces.
type Options struct {
	// From and To list the CIDRs that are allowed for ingress and for egress.
	From, To []string
	// Seedlet is the namespace of the seedlet and of the egress proxy.
	Seedlet string
	// LeasePort, if set, is the seedlet's port that wardens need.
	LeasePort intstr.IntOrString
	// EgressProxy means that the spoke has the egress proxy, which is one of the DNS servers of Sandboxes.
	EgressProxy bool
	// PodAddresses holds the seedlet's own addresses. No API says which ranges a cluster gives to Pods, so these stand for them.
	PodAddresses []netip.Addr
}

func sameNamespace() networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{}}
}

// outsidePeers returns who may connect to a tenant's Pod from outside its namespace. The seedlet and an ingress controller may run in any
// namespace, so those are all namespaces that belong to no tenant.
func (o Options) outsidePeers() []networkingv1.NetworkPolicyPeer {
	nonTenantNamespaces := networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{MatchExpressions: requirements{
		// Every namespace has this label. On Cilium, a selector with only negative terms also matches the world outside the cluster.
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpExists},
		{Key: seedbed.FleetLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
		{Key: seedbed.AdoptedLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"true"}},
	}}}
	return append([]networkingv1.NetworkPolicyPeer{nonTenantNamespaces}, ipBlockPeers(o.From)...)
}

// newPolicy returns a policy that isolates the selected Pods in both directions, and allows nothing yet.
func newPolicy(namespace, name string, pods metav1.LabelSelector) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: pods, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}},
	}
}

// Policy returns the NetworkPolicy for a namespace. It denies ingress from other tenants, and egress to private addresses other
// than the CIDRs in allowed. It leaves out the Pods that have a network rule of their own (rules.go).
func Policy(namespace string, options Options, allowed []string) *networkingv1.NetworkPolicy {
	granted := slices.Concat(options.To, allowed)
	public, denied := publicPeers(granted)
	dns := dnsPorts(53)
	policy := newPolicy(namespace, Name, metav1.LabelSelector{MatchExpressions: requirements{withoutRule}})
	policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: slices.Insert(options.outsidePeers(), 0, sameNamespace())}}
	policy.Spec.Egress = []networkingv1.NetworkPolicyEgressRule{
		{To: slices.Concat([]networkingv1.NetworkPolicyPeer{sameNamespace()}, public, ipBlockPeers(granted))},
		// DNS is allowed to any address, because a resolver may be a Pod, or may listen on a link-local address of the node.
		{Ports: dns},
	}
	// On EKS, an excepted range is a denial that beats every rule which does not name the range.
	if len(denied) > 0 {
		policy.Spec.Egress = append(policy.Spec.Egress, networkingv1.NetworkPolicyEgressRule{To: ipBlockPeers(denied), Ports: dns})
	}
	if options.EgressProxy {
		policy.Spec.Egress = append(policy.Spec.Egress, networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{options.podsOf(seedbed.EgressProxyName)}, Ports: dnsPorts(ProxyDNSPort)})
	}
	policy.Spec.Egress = append(policy.Spec.Egress, leaseRules(options)...)
	return policy
}

func leaseRules(options Options) []networkingv1.NetworkPolicyEgressRule {
	if options.LeasePort == (intstr.IntOrString{}) {
		return nil
	}
	return []networkingv1.NetworkPolicyEgressRule{{
		To:    []networkingv1.NetworkPolicyPeer{options.podsOf("seedbed-seedlet")},
		Ports: []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: &options.LeasePort}},
	}}
}

// podsOf returns the Pods of one of the seedlet chart's Deployments.
func (o Options) podsOf(deployment string) networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: o.Seedlet}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": deployment}},
	}
}

// publicPeers returns the peers for all public addresses, and the ranges that they except. A range that is granted as a whole is not
// excepted, because on EKS the exception would beat the grant.
func publicPeers(granted []string) (peers []networkingv1.NetworkPolicyPeer, excepted []string) {
	isGranted := func(private string) bool {
		inner := netip.MustParsePrefix(private)
		return slices.ContainsFunc(granted, func(cidr string) bool {
			outer, err := netip.ParsePrefix(cidr)
			return err == nil && outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
		})
	}
	for _, block := range publicAddresses {
		if block.Except = slices.DeleteFunc(slices.Clone(block.Except), isGranted); len(block.Except) == 0 {
			block.Except = nil // An API server stores an empty list as nil.
		}
		peers, excepted = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &block}), append(excepted, block.Except...)
	}
	return peers, excepted
}

func ipBlockPeers(ranges []string) (peers []networkingv1.NetworkPolicyPeer) {
	for _, cidr := range ranges {
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr}})
	}
	return peers
}
