// Package egress is the egress proxy, through which a Sandbox reaches the host names that its network rule lists. It runs in a Deployment of
// its own, with no right but to read Pods, because it parses what hostile code sends. controllers/egress sets that process up.
//
// The Sandbox needs no proxy setting. The proxy is its DNS server, and answers an allowed name with its own address (dns.go). It then reads
// the name from each HTTP request (http.go) or TLS handshake (tls.go), resolves that itself, and connects only to a public address (dial.go).
// So the name that was checked is always the one that is dialled. It knows a caller by its address (pods.go).
package egress

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seedbed-dev/seedbed/internal/netrule"
)

const (
	// newPodWait is how long a caller may be unknown. A container can start before the kubelet has reported its Pod's address.
	newPodWait = 2 * time.Second
	// queriesPerSecond and queryBurst limit one Pod's DNS queries.
	queriesPerSecond, queryBurst = 200, 1000
)

// caller is one version of a Pod. It must not be modified.
type caller struct {
	uid       types.UID
	namespace string
	created   time.Time
	applied   netrule.Applied
	// egress is nil if the Pod has no egress rule.
	egress  *netrule.Egress
	queries *rate.Limiter
}

// Pods knows the workloads' Pods by their addresses. The zero value is ready to use.
type Pods struct {
	mu        sync.RWMutex
	byAddress map[netip.Addr][]*caller
	addresses map[types.UID][]netip.Addr
}

// Observe must be called for each change of a workload's Pod.
func (p *Pods) Observe(pod *corev1.Pod, gone bool) {
	latest := &caller{uid: pod.UID, namespace: pod.Namespace, created: pod.CreationTimestamp.Time, applied: netrule.AppliedTo(pod), queries: rate.NewLimiter(queriesPerSecond, queryBurst)}
	if latest.applied.Egress != "" {
		latest.egress = netrule.ReadEgress(latest.applied.Egress)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byAddress == nil {
		p.byAddress, p.addresses = map[netip.Addr][]*caller{}, map[types.UID][]netip.Addr{}
	}
	for _, address := range p.addresses[pod.UID] {
		if p.byAddress[address] = slices.DeleteFunc(p.byAddress[address], func(c *caller) bool { return c.uid == pod.UID }); len(p.byAddress[address]) == 0 {
			delete(p.byAddress, address)
		}
	}
	delete(p.addresses, pod.UID)
	if gone || pod.Spec.HostNetwork || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return
	}
	for _, ip := range pod.Status.PodIPs {
		if address, err := netip.ParseAddr(ip.IP); err == nil {
			p.byAddress[address], p.addresses[pod.UID] = append(p.byAddress[address], latest), append(p.addresses[pod.UID], address)
		}
	}
}

// at returns the Pod that has an address, or nil. If the status of an older Pod still shows the address, the newest one has it.
func (p *Pods) at(address netip.Addr) *caller {
	p.mu.RLock()
	defer p.mu.RUnlock()
	candidates := p.byAddress[address.Unmap()]
	if len(candidates) == 0 {
		return nil
	}
	return slices.MaxFunc(candidates, func(a, b *caller) int { return a.created.Compare(b.created) })
}

// await is like at, and waits a moment for a Pod that is not known yet.
func (p *Pods) await(ctx context.Context, address netip.Addr) (found *caller) {
	_ = wait.PollUntilContextTimeout(ctx, newPodWait/40, newPodWait, true, func(context.Context) (bool, error) { // The only error is the timeout.
		found = p.at(address)
		return found != nil, nil
	})
	return found
}

func addressOf(remote net.Addr) netip.Addr {
	parsed, _ := netip.ParseAddrPort(remote.String()) // No Pod has the zero address.
	return parsed.Addr().Unmap()
}
