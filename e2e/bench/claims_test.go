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
)

const claimsPerRound = 50

// BenchmarkClaims times claims on a full pool, and on a pool that is refilling. The baseline is one client that makes a claim's
// three writes itself, with the hub stopped.
func BenchmarkClaims(b *testing.B) {
	r := newRig(b, 3)
	set := &agents.SandboxSet{ObjectMeta: anyName(), Spec: agents.SandboxSetSpec{Replicas: 2 * claimsPerRound}}
	set.Spec.Blueprint = *blueprint.DeepCopy()
	Expect(r.hub.Client.Create(ctx, set)).To(Succeed())
	completed := make(chan *agents.SandboxClaim, 1)
	Expect(follow(b.Context(), r.hub.Client, hubNamespace, &agents.SandboxClaim{}, &agents.SandboxClaimList{}, func(claim *agents.SandboxClaim) {
		if claim.Status.Phase == agents.ClaimCompleted {
			completed <- claim
		}
	})).Error().NotTo(HaveOccurred())

	refill := func() {
		// The pool batches changes before it refills, and again before it updates its status.
		<-time.After(600 * time.Millisecond)
		Eventually(func() (int32, error) {
			err := r.hub.Client.Get(ctx, client.ObjectKeyFromObject(set), set)
			return set.Status.AvailableReplicas, err
		}).Should(Equal(set.Spec.Replicas))
	}
	// serve is what the client does between creating the claim and waiting for it.
	measure := func(name string, rest func(), serve func(int, *agents.SandboxClaim)) {
		var plain, claims []float64
		for i := range claimsPerRound {
			rest()
			<-time.After(gap)
			template := &agents.SandboxTemplate{ObjectMeta: anyName(), Spec: agents.SandboxTemplateSpec{Blueprint: *blueprint.DeepCopy()}}
			plain = append(plain, timed(func() { Expect(r.hub.Client.Create(ctx, template)).To(Succeed()) }))
			<-time.After(gap)
			claims = append(claims, timed(func() {
				claim := &agents.SandboxClaim{ObjectMeta: anyName(), Spec: agents.SandboxClaimSpec{TemplateName: set.Name, CreateOnNoStock: new(false)}}
				Expect(r.hub.Client.Create(ctx, claim)).To(Succeed())
				serve(i, claim)
				Expect((<-completed).Status.Sandboxes).To(HaveLen(1)) // The claim's own timeout bounds this wait.
			}))
		}
		write := r.record(name+": plain write: median ms", percentile(plain, 50))
		r.record(name+": claim: median ms", percentile(claims, 50)).base = write
		r.record(name+": claim: slowest ms", slices.Max(claims))
	}
	for range *rounds {
		measure("full", refill, func(int, *agents.SandboxClaim) {})
		measure("refilling", func() {}, func(int, *agents.SandboxClaim) {})
		refill()
		Expect(r.hub.Kill(ctx)).To(Succeed())
		measure("no hub", func() {}, r.serveByHand(set))
		r.restartHub()
	}
}

func (r *rig) serveByHand(set *agents.SandboxSet) func(int, *agents.SandboxClaim) {
	members := slices.DeleteFunc(r.store.List(), func(obj any) bool { return !metav1.IsControlledBy(obj.(*agents.Sandbox), set) })
	return func(i int, claim *agents.SandboxClaim) {
		member := named(client.ObjectKeyFromObject(members[i].(*agents.Sandbox)))
		Expect(r.hub.Client.Patch(ctx, member, mergePatch(`{"metadata":{"ownerReferences":null,"labels":{%q:"true"}}}`, agents.ClaimedLabel))).To(Succeed())
		claim.Status = agents.SandboxClaimStatus{Phase: agents.ClaimCompleted, ClaimStartTime: new(metav1.Now()), ClaimedReplicas: 1, Sandboxes: []string{member.Name}}
		Expect(r.hub.Client.Status().Update(ctx, claim)).To(Succeed())
	}
}

func anyName() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: hubNamespace, Name: "c-" + rand.String(10)}
}
