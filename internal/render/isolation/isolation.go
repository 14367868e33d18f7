// Package isolation renders the NetworkPolicies that isolate Seedbed's Pods. It is pure.
package isolation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Name is that of the policy.
const Name = "seedbed-isolation"

// closed lists, for each family, the ranges that hold a cluster, its network and its cloud's metadata.
var closed = []networkingv1.IPBlock{
	{CIDR: "0.0.0.0/0", Except: []string{"10.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"}},
	{CIDR: "::/0", Except: []string{"64:ff9b::/96", "fc00::/7", "fe80::/10"}},
}

// Options is what a spoke's admin opens for all namespaces.
type Options struct {
	// From and To are address ranges.
	From, To []string
	// Seedlet is the namespace of the seedlet, if wardens must reach its LeasePort.
	Seedlet   string
	LeasePort intstr.IntOrString
}

// Policy keeps other tenants out, and the namespace's Pods off private addresses but for those in allowed.
func Policy(namespace string, options Options, allowed []string) *networkingv1.NetworkPolicy {
	own := networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{}}
	// Whichever namespaces the seedlet and an ingress controller are in, they are no tenant's.
	noTenants := networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: seedbed.FleetLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
		{Key: seedbed.AdoptedLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"true"}},
	}}}
	outward := []networkingv1.NetworkPolicyPeer{own}
	for _, block := range closed {
		outward = append(outward, networkingv1.NetworkPolicyPeer{IPBlock: block.DeepCopy()})
	}
	dns := func(protocol corev1.Protocol) networkingv1.NetworkPolicyPort {
		return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(53))}
	}
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name},
		Spec: networkingv1.NetworkPolicySpec{
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: append([]networkingv1.NetworkPolicyPeer{own, noTenants}, blocks(options.From)...)}},
			Egress: []networkingv1.NetworkPolicyEgressRule{
				{To: append(outward, blocks(slices.Concat(options.To, allowed))...)},
				// To any address, since a resolver may be a Pod, or a link-local address of the node.
				{Ports: []networkingv1.NetworkPolicyPort{dns(corev1.ProtocolUDP), dns(corev1.ProtocolTCP)}},
			},
		},
	}
	if options.Seedlet != "" {
		policy.Spec.Egress = append(policy.Spec.Egress, networkingv1.NetworkPolicyEgressRule{
			To: []networkingv1.NetworkPolicyPeer{{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: options.Seedlet}},
				PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": "seedbed-seedlet"}},
			}},
			Ports: []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: &options.LeasePort}},
		})
	}
	return policy
}

func blocks(ranges []string) (peers []networkingv1.NetworkPolicyPeer) {
	for _, cidr := range ranges {
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr}})
	}
	return peers
}
