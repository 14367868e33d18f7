package lookup

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// ResolvConf is where the kubelet writes a Pod's DNS settings.
const ResolvConf = "/etc/resolv.conf"

// EgressProxy returns the address of the egress proxy's Service.
func EgressProxy(ctx context.Context, live client.Reader, namespace string) (netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	service := &corev1.Service{}
	if err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: seedbed.EgressProxyName}, service); err != nil {
		return netip.Addr{}, fmt.Errorf("read the Service %s, which the seedlet's chart creates: %w", seedbed.EgressProxyName, err)
	}
	return netip.ParseAddr(service.Spec.ClusterIP)
}
