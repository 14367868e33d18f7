package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// outage is long enough for a Seed to be found out of reach, and for every kind of failover.
const outage = 45 * time.Second

type fault struct {
	name       string
	begin, end func() error
}

func faultsOf(fleet *devfleet.Fleet, cluster *devfleet.Cluster) []fault {
	kill, restart := func() error { return cluster.Kill(ctx) }, func() error { return cluster.Restart(ctx) }
	apiServer := fault{name: "restart an API server", begin: func() error { return cluster.RestartAPIServer(ctx) }}
	if cluster == fleet.Hub() {
		return []fault{{"kill the hub", kill, restart}, {"kill the hub", kill, restart}, apiServer}
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seed-" + cluster.Name}}
	rotate := func() error {
		Eventually(func() error {
			return fleet.Hub().Client.Patch(ctx, secret, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:""}}}`, seedbed.RenewNowAnnotation)))
		}, 2*time.Minute, time.Second).Should(Succeed())
		return nil
	}
	return []fault{
		{"cut", cluster.Cut, cluster.Heal}, {"refuse", cluster.Refuse, cluster.Heal}, {"kill a seedlet", kill, restart},
		{"delay", func() error { return cluster.Delay(time.Second) }, cluster.Heal}, {name: "rotate a credential", begin: rotate}, apiServer,
	}
}

// disturb gives one cluster one fault after another until the storm ends, and names them. So that even a short
// run has failovers, the first spoke starts with a long cut, and the hub lives through that.
func disturb(storm context.Context, fleet *devfleet.Fleet, cluster *devfleet.Cluster, random *rand.Rand) (names []string) {
	pass := func(d time.Duration) bool {
		select {
		case <-storm.Done():
		case <-time.After(d):
		}
		return storm.Err() == nil
	}
	upTo := func(seconds int) time.Duration { return time.Duration(random.IntN(1000*seconds)) * time.Millisecond }
	faults, rest, leads := faultsOf(fleet, cluster), 8*time.Second, cluster == fleet.Spokes()[0]
	if cluster == fleet.Hub() {
		rest += outage
	}
	for ; pass(rest); rest = upTo(*calm) {
		next, lasts := faults[random.IntN(len(faults))], upTo(8)
		switch {
		case leads && len(names) == 0:
			next, lasts = faults[0], outage
		case len(names) > 1 && random.IntN(6) == 0:
			lasts = outage
		}
		names = append(names, next.name)
		Expect(next.begin()).To(Succeed(), next.name)
		if next.end != nil {
			pass(lasts)
			Expect(next.end()).To(Succeed(), next.name)
		}
		if cluster == fleet.Hub() {
			pass(30 * time.Second) // a grace starts anew with each hub
		}
	}
	return names
}
