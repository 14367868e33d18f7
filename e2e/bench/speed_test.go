package bench

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

const (
	sequenceSize = 300
	burstSize    = 1000
)

// BenchmarkRelay has the relay and the hub take turns on the same API servers. Each round has a new process.
func BenchmarkRelay(b *testing.B) {
	r := newRig(b, 3)
	r.remove(r.burst(burstSize / 4)) // or the first round would be that of cold API servers
	for range *rounds {
		r.withRelay(func() { r.measureRound("relay") })
		r.restartHub()
		r.measureRound("hub")
	}
}

func (r *rig) measureRound(who string) {
	record := func(figure string, value float64) {
		if row := r.record(who+": "+figure, value); who != "relay" {
			row.base = r.row("relay: " + figure)
		}
	}
	before := r.workloadWrites()
	trips := r.sequence(sequenceSize)
	created := r.workloadWrites()
	r.remove(trips)
	deleted := r.workloadWrites()
	record("median ms", percentile(latencies(trips), 50))
	record("p99 ms", percentile(latencies(trips), 99))
	record("writes to create", (created-before)/sequenceSize)
	record("writes to delete", (deleted-created)/sequenceSize)

	trips = r.burst(burstSize)
	record("burst a second", rate(trips))
	record("writes in a burst", (r.workloadWrites()-deleted)/burstSize)
	if who != "relay" {
		r.recordMemory("hub at 1,000")
	}
	began := time.Now()
	r.remove(trips)
	record("deletes a second", burstSize/time.Since(began).Seconds())
}

// BenchmarkClaims times claims, each after a plain write to the same API server: on a pool that is full again, and on one that refills meanwhile.
func BenchmarkClaims(b *testing.B) {
	r := newRig(b, 3)
	meta := func() metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: hubNamespace, Name: "c-" + rand.String(10)}
	}
	set := &agents.SandboxSet{ObjectMeta: meta(), Spec: agents.SandboxSetSpec{Replicas: 100}}
	set.Spec.Blueprint = *blueprint.DeepCopy()
	Expect(r.hub.Client.Create(ctx, set)).To(Succeed())
	completed := make(chan *agents.SandboxClaim, 1)
	Expect(follow(b.Context(), r.hub.Client, hubNamespace, &agents.SandboxClaim{}, &agents.SandboxClaimList{}, func(claim *agents.SandboxClaim) {
		if claim.Status.Phase == agents.ClaimCompleted {
			completed <- claim
		}
	})).Error().NotTo(HaveOccurred())

	refill := func() {
		<-time.After(600 * time.Millisecond) // the pool gathers changes before it refills, and again before it reports
		Eventually(func() (int32, error) {
			err := r.hub.Client.Get(ctx, client.ObjectKeyFromObject(set), set)
			return set.Status.AvailableReplicas, err
		}).Should(Equal(set.Spec.Replicas))
		<-time.After(gap)
	}
	measure := func(name string, rest func()) {
		var plain, claims []float64
		for range 50 {
			rest()
			template := &agents.SandboxTemplate{ObjectMeta: meta(), Spec: agents.SandboxTemplateSpec{Blueprint: *blueprint.DeepCopy()}}
			plain = append(plain, timed(func() { Expect(r.hub.Client.Create(ctx, template)).To(Succeed()) }))
			<-time.After(gap)
			claims = append(claims, timed(func() {
				claim := &agents.SandboxClaim{ObjectMeta: meta(), Spec: agents.SandboxClaimSpec{TemplateName: set.Name, CreateOnNoStock: new(false)}}
				Expect(r.hub.Client.Create(ctx, claim)).To(Succeed())
				Expect((<-completed).Status.Sandboxes).To(HaveLen(1)) // a claim has its own timeout
			}))
			<-time.After(gap)
		}
		write := r.record(name+": plain write: median ms", percentile(plain, 50))
		r.record(name+": claim: median ms", percentile(claims, 50)).base = write
		r.record(name+": claim: slowest ms", slices.Max(claims))
	}
	for range *rounds {
		measure("full", refill)
		measure("refilling", func() {})
	}
}

// timed returns the milliseconds that work takes.
func timed(work func()) float64 {
	began := time.Now()
	work()
	return milliseconds(time.Since(began))
}

// BenchmarkBadSpoke times Sandboxes of two spokes, while the third is sound, distant or hung, and has work of its own.
func BenchmarkBadSpoke(b *testing.B) {
	r := newRig(b, 3)
	bad := r.Spokes()[2]
	states := []struct {
		name  string
		begin func() error
	}{{"sound", bad.Heal}, {"300 ms away", func() error { return bad.Delay(300 * time.Millisecond) }}, {"hung", bad.Cut}}
	for range *rounds {
		for _, state := range states {
			Expect(state.begin()).To(Succeed())
			var others, its []*trip
			for range sequenceSize / 2 {
				others = append(others, r.sequence(2, selecting(seedbed.SeedLabel+"!="+bad.Name))...)
				its = append(its, r.sequence(1, selecting(seedbed.SeedLabel+"="+bad.Name), untilDecided)...)
			}
			if row := r.record(state.name+": p99 ms", percentile(latencies(others), 99)); state.name != "sound" {
				row.base = r.row("sound: p99 ms")
			}
			Expect(bad.Heal()).To(Succeed())
			r.awaitHealthy(bad)
			r.remove(append(others, its...))
		}
	}
}
