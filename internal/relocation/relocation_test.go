package relocation

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/binding"
	"github.com/seedbed-dev/seedbed/internal/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

var sentAt = time.Unix(1e9, 0)

// placed returns a Sandbox whose Dispatched condition has had that reason since sentAt.
func placed(reason, status string) workload.Workload {
	sandbox := sandboxtest.New("box")
	sandbox.Status = *sandboxtest.Decode[agents.SandboxStatus](status)
	sent := metav1.Condition{Type: seedbed.WorkloadDispatched, Status: metav1.ConditionFalse, Reason: reason, LastTransitionTime: metav1.NewTime(sentAt)}
	if reason == seedbed.ReasonDelivered {
		sent.Status = metav1.ConditionTrue
	}
	sandbox.Status.Conditions = append(sandbox.Status.Conditions, sent)
	return workload.Sandboxes.Wrap(sandbox)
}

func TestWhoShouldLeave(t *testing.T) {
	const delivered, slow = seedbed.ReasonDelivered, `datacenters: {a: {startTimeout: 1h}}`
	for name, c := range map[string]struct {
		sent, status, seed string
		tried              []string
		after              time.Duration
		avoid              []string
		wake               time.Duration
	}{
		"no node yet":                  {sent: delivered, after: time.Minute, wake: time.Minute},
		"no node in time":              {sent: delivered, after: 2 * time.Minute, avoid: []string{"east/a"}, wake: rest},
		"the datacenter's own timeout": {sent: delivered, seed: slow, after: time.Minute, wake: 59 * time.Minute},
		"a refused copy":               {sent: seedbed.ReasonSpokeRefused, seed: slow, after: 30 * time.Second, avoid: []string{"east"}, wake: rest},
		"a refused Pod":                {sent: delivered, status: `conditions: [{type: Ready, reason: PodCreateFailed}]`, after: 30 * time.Second, avoid: []string{"east"}, wake: rest},
		"not back to where it failed":  {sent: delivered, tried: []string{"west"}, after: 2 * time.Minute, avoid: []string{"east/a", "west"}, wake: rest},
		"a rest after many tries":      {sent: delivered, tried: make([]string, maxTries-1), after: 2 * time.Minute, wake: rest},
		"and then all over again":      {sent: delivered, tried: make([]string, maxTries-1), after: 2*time.Minute + rest, avoid: []string{"east/a"}},
		"a missing Secret":             {sent: seedbed.ReasonReferenceMissing, after: time.Hour},
		"a slow pull":                  {sent: delivered, status: `{phase: Pending, nodeName: a}`, after: time.Hour},
		"a resume that finds no node":  {sent: delivered, status: `phase: Resuming`, after: time.Hour},
		"a drain":                      {sent: delivered, status: `phase: Running`, seed: `drain: Move`, avoid: []string{"east"}},
		"a drain, after the end":       {sent: delivered, status: `phase: Succeeded`, seed: `drain: Move`},
	} {
		t.Run(name, func(t *testing.T) {
			g, b := NewWithT(t), binding.New("east", "a")
			b.Tried = c.tried
			urge := Of(placed(c.sent, c.status), b, seedtest.New("east", c.seed), sentAt.Add(c.after))
			g.Expect(urge).To(And(HaveField("Avoid", c.avoid), HaveField("Wake", c.wake)))
			g.Expect(strings.Contains(urge.Cause, "Seed east")).To(Equal(c.avoid != nil))
		})
	}
}

func TestNothingLeavesASeedThatIsOutOfReach(t *testing.T) {
	g, w, seed := NewWithT(t), placed(seedbed.ReasonDelivered, ""), seedtest.New("east", "")
	b := workload.Admit(w, binding.New("east", "a"))
	g.Expect(Blocker(w, b, seed)).To(Succeed())

	seed.Status.Conditions[seedbed.SeedReachable] = seedbed.SeedCondition{Status: metav1.ConditionFalse}
	g.Expect(Of(w, b, seed, sentAt.Add(time.Hour))).To(BeZero())
	g.Expect(Blocker(w, b, seed)).To(HaveField("Reason", seedbed.ReasonSeedUnreachable))
}

func TestDataIsLostOnlyOnRequest(t *testing.T) {
	g, plain, frozen := NewWithT(t), placed("", ""), placed("", `conditions: [{type: SandboxPaused, reason: SetPause}]`)
	g.Expect(DataAtStake(plain, workload.Demand{Freeze: true}, seedbed.DrainMove)).To(Succeed())
	g.Expect(DataAtStake(plain, workload.Demand{Volumes: true}, seedbed.DrainMove)).To(HaveField("Message", ContainSubstring("volumes")))
	g.Expect(DataAtStake(frozen, workload.Demand{}, seedbed.DrainMove)).To(HaveField("Message", ContainSubstring("frozen state")))
	g.Expect(DataAtStake(frozen, workload.Demand{Volumes: true}, seedbed.DrainMoveAndDeleteData)).To(Succeed())
}
