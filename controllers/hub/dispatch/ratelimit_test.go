package dispatch

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestEachSeedHasItsOwnWriteLimit(t *testing.T) {
	g, limiter, now := NewWithT(t), &writeLimiter{}, time.Unix(1, 0)
	ref := func(seed string, n int) transport.Ref {
		return transport.Ref{Key: client.ObjectKey{Name: fmt.Sprint(seed, n)}, Binding: binding.Binding{Seed: seed}}
	}
	exhaust := func(ref transport.Ref) (writes int) {
		for ; !limiter.exhausted(ref, now); writes++ {
			limiter.spend(ref, now)
		}
		return writes
	}
	g.Expect(exhaust(ref("loud", 0))).To(Equal(workloadBurst))
	changed := ref("loud", 0)
	changed.Binding.Generation++
	g.Expect(exhaust(changed)).To(Equal(workloadBurst))

	for range 2 {
		wanted, writes := seedRate, 0
		if now.Unix() == 1 {
			wanted = seedBurst - 2*workloadBurst
		}
		for n := range 1000 {
			writes += exhaust(ref("loud", n+1))
		}
		g.Expect(writes).To(Equal(wanted))
		g.Expect(limiter.exhausted(ref("quiet", 0), now)).To(BeFalse())
		now = now.Add(time.Second)
	}
}

func TestABurstInOneNamespaceDoesNotBlockAnother(t *testing.T) {
	g, limiter, now := NewWithT(t), &writeLimiter{}, time.Unix(1, 0)
	ref := func(namespace string, n int) transport.Ref {
		return transport.Ref{Key: client.ObjectKey{Namespace: namespace, Name: fmt.Sprint(n)}, Binding: binding.Binding{Seed: "east"}}
	}
	for n := range seedBurst {
		limiter.spend(ref("bulk", n), now)
	}
	g.Expect(limiter.exhausted(ref("bulk", -1), now)).To(BeTrue())
	g.Expect(limiter.exhausted(ref("single", 0), now)).To(BeFalse())
}
