package networkpod

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seedbed-dev/seedbed/internal/netrule"
)

// maxNameservers is the limit of both Kubernetes and the C library.
const maxNameservers = 3

// ClusterDNS is what the kubelet writes to a Pod's resolv.conf under the policy ClusterFirst.
type ClusterDNS struct {
	Servers []string
	// Searches lacks the first search domain, which is that of the Pod's namespace below Searches[0].
	Searches []string
}

// ClusterDNSOf derives the cluster's settings from those of a Pod in the given namespace. It returns the zero value if they are not a
// kubelet's.
func ClusterDNSOf(namespace string, servers, searches []string) ClusterDNS {
	if len(servers) == 0 || len(searches) < 2 || searches[0] != namespace+"."+searches[1] || !strings.HasPrefix(searches[1], "svc.") {
		return ClusterDNS{}
	}
	return ClusterDNS{Servers: servers, Searches: searches[1:]}
}

// AddResolver makes the egress proxy one of the Pod's DNS servers, because that cannot be done once the Pod runs. An egress rule blocks the
// other servers. If a rule is likely, the proxy comes first, so that no lookup waits for those. Otherwise it comes last, and is not asked.
func AddResolver(pod *corev1.Pod, options Options, ruleIsLikely bool) {
	spec, egress := &pod.Spec, netrule.AppliedTo(pod).Egress
	if options.Image == "" || options.Simulated || spec.HostNetwork {
		return
	}
	config, proxy, cluster := ptr.Deref(spec.DNSConfig, corev1.PodDNSConfig{}), options.Proxy.String(), options.ClusterDNS
	switch policy := cmp.Or(spec.DNSPolicy, corev1.DNSClusterFirst); {
	case policy == corev1.DNSDefault, policy == corev1.DNSNone:
		// The owner has chosen other servers, whose answers the proxy would not give.
		if egress == "" || len(config.Nameservers) >= maxNameservers {
			return
		}
		config.Nameservers = slices.Insert(config.Nameservers, 0, proxy)
	case (ruleIsLikely || egress != "") && len(cluster.Servers) > 0 && len(config.Nameservers) == 0:
		spec.DNSPolicy, config.Nameservers = corev1.DNSNone, append([]string{proxy}, cluster.Servers[:min(len(cluster.Servers), maxNameservers-1)]...)
		config.Searches = slices.Concat([]string{pod.Namespace + "." + cluster.Searches[0]}, cluster.Searches, config.Searches)
		if !slices.ContainsFunc(config.Options, func(option corev1.PodDNSConfigOption) bool { return option.Name == "ndots" }) {
			config.Options = append(config.Options, corev1.PodDNSConfigOption{Name: "ndots", Value: new("5")})
		}
	case max(len(cluster.Servers), 1)+len(config.Nameservers) < maxNameservers:
		config.Nameservers = append(config.Nameservers, proxy)
	default:
		return
	}
	spec.DNSConfig = &config
}

// HasResolver reports whether the egress proxy is one of the Pod's DNS servers.
func HasResolver(pod *corev1.Pod, options Options) bool {
	return options.Simulated || (pod.Spec.DNSConfig != nil && slices.Contains(pod.Spec.DNSConfig.Nameservers, options.Proxy.String()))
}
