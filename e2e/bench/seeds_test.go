package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// BenchmarkIdleSeeds compares a hub of 20 Seeds with one of a single Seed. It needs about 10 GiB.
func BenchmarkIdleSeeds(b *testing.B) {
	const watched = 2 * time.Minute
	r := newRig(b, devfleet.MaxSpokes)
	idle := func(name string) (memory, writes float64) {
		Expect(r.hub.Restart(ctx, "--pprof-bind-address="+*profile)).To(Succeed())
		<-time.After(30 * time.Second)
		count := func() float64 {
			return countWrites(r.hub, func(labels string) bool { return !strings.Contains(labels, `resource="leases"`) })
		}
		before := count()
		<-time.After(watched)
		memory, writes = r.recordMemory(name), (count()-before)/watched.Minutes()
		r.record(name+": writes a minute", writes)
		return memory, writes
	}
	allMemory, allWrites := idle("20 Seeds")
	for _, spoke := range r.Spokes()[1:] {
		r.removeSeed(spoke)
	}
	oneMemory, oneWrites := idle("1 Seed")
	r.record("each Seed: MiB", (allMemory-oneMemory)/(devfleet.MaxSpokes-1))
	r.record("each Seed: writes a minute", (allWrites-oneWrites)/(devfleet.MaxSpokes-1))
}

// BenchmarkSeedChurn adds and removes a Seed whose spoke is full of Pods that are not the fleet's.
func BenchmarkSeedChurn(b *testing.B) {
	r := newRig(b, 1)
	spoke := r.Spokes()[0]
	each(1000, func(int) error {
		return spoke.Client.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "other-"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "other:1"}}},
		})
	})
	seed, secret := seedOf(spoke), &corev1.Secret{}
	Expect(r.hub.Client.Get(ctx, client.ObjectKeyFromObject(seed), seed)).To(Succeed())
	ref := seed.Spec.Connection.KubeconfigSecretRef
	Expect(r.hub.Client.Get(ctx, client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: ref.Name}, secret)).To(Succeed())
	ref.Name = "lasting" // The Seed's own Secret is deleted with the Seed.
	Expect(r.hub.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: ref.Name}, Data: secret.Data})).To(Succeed())

	for n := 1; n <= 300; n++ {
		r.removeSeed(spoke)
		Expect(r.hub.Client.Create(ctx, &seedbed.Seed{ObjectMeta: seedOf(spoke).ObjectMeta, Spec: seed.Spec})).To(Succeed())
		r.awaitHealthy(spoke)
		if n == 10 || n%100 == 0 {
			r.recordMemory(fmt.Sprint("after ", n))
			r.record(fmt.Sprint("after ", n, ": goroutines"), r.gauge("go_goroutines"))
		}
	}
}

func (r *rig) removeSeed(spoke *devfleet.Cluster) {
	Expect(r.hub.Client.Delete(ctx, seedOf(spoke))).To(Succeed())
	Eventually(r.hub.Client.Get).WithArguments(ctx, client.ObjectKey{Name: spoke.Name}, &seedbed.Seed{}).Should(Satisfy(apierrors.IsNotFound))
}
