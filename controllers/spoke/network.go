package spoke

import (
	"context"
	"net"
	"net/netip"

	"github.com/miekg/dns"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/render/networkpod"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

// +kubebuilder:rbac:groups="",resources=services,resourceNames=seedbed-egress,verbs=get,namespace=seedbed-system

func addNetworkFlags(flags *pflag.FlagSet, o *networkpod.Options) {
	flags.StringVar(&o.Image, "network-check-image", "",
		"image that checks whether a NetworkPolicy is in force. The chart sets it to the warden's image if it has the egress proxy. Without it, Sandboxes with a network rule are not placed on this spoke")
	flags.BoolVar(&o.Simulated, "simulate-network", false, "report that the network plugin is simulated, without trying it. Use this only where no container runs")
}

// completeNetwork finds the egress proxy, the cluster's DNS servers and the Pods' addresses, if the spoke supports network rules.
func (o *Options) completeNetwork(ctx context.Context, live client.Reader) (err error) {
	o.Isolation.Seedlet, o.Network.PullSecrets = o.Namespace, o.Warden.PullSecrets
	if !o.Isolate {
		o.Network.Image = ""
	}
	if o.Isolation.EgressProxy = o.Network.Image != ""; !o.Isolation.EgressProxy {
		return nil
	}
	// Without the cluster's settings, the proxy can still be a Pod's last DNS server.
	if own, err := dns.ClientConfigFromFile(lookup.ResolvConf); err == nil {
		o.Network.ClusterDNS = networkpod.ClusterDNSOf(o.Namespace, own.Servers, own.Search)
	}
	if o.Isolation.PodAddresses, err = ownAddresses(); err != nil {
		return err
	}
	o.Network.Proxy, err = lookup.EgressProxy(ctx, live, o.Namespace)
	return err
}

// ownAddresses returns the addresses that the network plugin has given to the seedlet's Pod.
func ownAddresses() (addresses []netip.Addr, err error) {
	all, err := net.InterfaceAddrs()
	for _, each := range all {
		if prefix, err := netip.ParsePrefix(each.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses, err
}
