package networkpod

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestTheProxyIsAskedFirstOnlyWhereARuleIsLikely(t *testing.T) {
	options := Options{
		Image: "seedbed", Proxy: netip.MustParseAddr("10.96.0.9"),
		ClusterDNS: ClusterDNSOf("system", []string{"10.96.0.10"}, []string{"system.svc.cluster.local", "svc.cluster.local", "cluster.local"}),
	}
	for _, c := range []struct{ egress, before, after string }{
		{"", `{}`, `{dnsConfig: {nameservers: [10.96.0.9]}}`},
		{"", `{hostNetwork: true}`, `{hostNetwork: true}`},
		{"", `{dnsPolicy: Default}`, `{dnsPolicy: Default}`},
		{"", `{dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2]}}`, `{dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2]}}`},
		{"a.test", `{dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}}`, `{dnsPolicy: None, dnsConfig: {nameservers: [10.96.0.9, 192.0.2.1]}}`},
		{"a.test", `{dnsConfig: {searches: [corp.test]}}`, `{dnsPolicy: None, dnsConfig: {nameservers: [10.96.0.9, 10.96.0.10],
			searches: [team.svc.cluster.local, svc.cluster.local, cluster.local, corp.test], options: [{name: ndots, value: "5"}]}}`},
	} {
		pod := sandboxtest.Decode[corev1.Pod](`{metadata: {namespace: team}, spec: ` + c.before + `}`)
		netrule.Applied{NetworkRule: seedbed.NetworkRule{Egress: c.egress}}.StoreOn(pod)
		AddResolver(pod, options, false)
		NewWithT(t).Expect(&pod.Spec).To(Equal(sandboxtest.Decode[corev1.PodSpec](c.after)), c.before)
	}
	NewWithT(t).Expect(ClusterDNSOf("system", []string{"192.0.2.1"}, []string{"corp.test", "test"})).To(BeZero())
}
