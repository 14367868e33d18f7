package pool

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

func TestClaimCompletes(t *testing.T) {
	for name, c := range map[string]struct {
		named, owned []string
		failed       int32
		after        time.Duration
		missing      int
		reason       string
	}{
		"not with one of two Sandboxes":                 {owned: []string{"ready"}, missing: 1},
		"not while a Sandbox starts":                    {owned: []string{"ready", "starting"}},
		"with both Sandboxes":                           {owned: []string{"ready a", "ready b"}, reason: agents.ReasonAllReplicasClaimed},
		"even if a claimed Sandbox was deleted":         {named: []string{"gone"}, owned: []string{"ready"}, reason: agents.ReasonAllReplicasClaimed},
		"not by counting a Sandbox twice":               {named: []string{"ready"}, owned: []string{"ready"}, missing: 1},
		"not at the third failure":                      {owned: []string{"ended"}, failed: 2, missing: 2},
		"at the fourth failure":                         {owned: []string{"ended"}, failed: 3, missing: 2, reason: agents.ReasonSetupFailed},
		"not early because the start time is truncated": {after: time.Minute, missing: 2},
		"after its timeout":                             {after: time.Minute + time.Second, missing: 2, reason: agents.ReasonTimeoutReached},
	} {
		t.Run(name, func(t *testing.T) {
			minute := &metav1.Duration{Duration: time.Minute}
			claim := &agents.SandboxClaim{
				Spec:   agents.SandboxClaimSpec{Replicas: new(int32(2)), ClaimTimeout: minute, WaitReadyTimeout: minute},
				Status: agents.SandboxClaimStatus{ClaimStartTime: new(metav1.NewTime(now)), Sandboxes: c.named, FailedReplicas: c.failed},
			}
			g, p := NewWithT(t), ProgressOf(claim, testMembers(c.owned...), now.Add(c.after))
			g.Expect(p.Missing()).To(Equal(c.missing))
			g.Expect(p.CompletionCause(conditions.Cause{}).Reason).To(Equal(c.reason))
		})
	}
}

func TestAClaimKeepsNoMoreThanItAskedFor(t *testing.T) {
	g, claim := NewWithT(t), &agents.SandboxClaim{
		ObjectMeta: metav1.ObjectMeta{UID: "claim"}, Status: agents.SandboxClaimStatus{ClaimStartTime: new(metav1.NewTime(now))},
	}
	owned := testMembers("ready a", "ready b", "starting")
	for _, m := range owned {
		m.OwnerReferences = []metav1.OwnerReference{{UID: claim.UID}}
	}
	due := ProgressOf(claim, owned, now).ReadyToHandOver()
	g.Expect(due).To(HaveLen(1))

	due[0].OwnerReferences = nil
	p := ProgressOf(claim, owned, now)
	g.Expect(p.Claimed).To(ConsistOf(due[0].Name))
	g.Expect(p.ReadyToHandOver()).To(BeEmpty())
	g.Expect(p.Leftovers()).To(And(HaveLen(2), Not(ContainElement(due[0]))))
}

func TestAClaimThatAsksForARestrictionThatCannotBeEnforcedIsRefused(t *testing.T) {
	claim := &agents.SandboxClaim{Spec: agents.SandboxClaimSpec{Labels: map[string]string{agents.InternetAccessLabel: "no"}}}
	_, err := ParseClaim(claim)
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("spec.labels[" + agents.InternetAccessLabel)))
}
