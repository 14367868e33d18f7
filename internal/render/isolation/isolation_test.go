package isolation

import (
	"net/netip"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// The specs on kind send real traffic through kube-router. These tests cover the addresses that no test may send to.

func TestPolicyEgress(t *testing.T) {
	peers := Policy("team", Options{To: []string{"10.9.0.0/16"}}, []string{"192.168.7.7/32"}).Spec.Egress[0].To
	for address, allowed := range map[string]bool{
		"203.0.113.1": true, "2001:db8::1": true, "10.9.1.1": true, "192.168.7.7": true,
		"169.254.169.254": false, "100.100.100.200": false, "fd00:ec2::254": false, "10.96.0.1": false, "172.31.0.1": false, "192.168.7.8": false, "fe80::1": false,
	} {
		contains := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(address)) }
		NewWithT(t).Expect(slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
			return peer.IPBlock != nil && contains(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, contains)
		})).To(Equal(allowed), address)
	}
}

func TestPolicyIngress(t *testing.T) {
	g, from := NewWithT(t), Policy("team", Options{}, nil).Spec.Ingress[0].From
	g.Expect(from).To(HaveExactElements(networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{}}, HaveField("PodSelector", BeNil())))
	others, err := metav1.LabelSelectorAsSelector(from[1].NamespaceSelector)
	g.Expect(others.Matches(labels.Set{corev1.LabelMetadataName: "ingress-nginx"}), err).To(BeTrue())
	g.Expect(others.Matches(labels.Set{seedbed.FleetLabel: "any"})).To(BeFalse())
	g.Expect(others.Matches(labels.Set{seedbed.AdoptedLabel: "true"})).To(BeFalse())
}
