package failover

import (
	"cmp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

var sentAt = time.Unix(1e9, 0)

// placed returns a Sandbox whose Dispatched condition has had the given reason since sentAt. By default, no node can take its Pod.
func placed(reason, status string) workload.Workload {
	sandbox := sandboxtest.New("box")
	sandbox.Status = *sandboxtest.Decode[agents.SandboxStatus](cmp.Or(status, `conditions: [{type: Ready, reason: Unschedulable}]`))
	sent := metav1.Condition{Type: seedbed.WorkloadDispatched, Status: metav1.ConditionFalse, Reason: reason, LastTransitionTime: metav1.NewTime(sentAt)}
	if reason == seedbed.ReasonDelivered {
		sent.Status = metav1.ConditionTrue
	}
	sandbox.Status.Conditions = append(sandbox.Status.Conditions, sent)
	return workload.Sandboxes.Wrap(sandbox)
}

func TestDecideMove(t *testing.T) {
	const delivered, slow = seedbed.ReasonDelivered, `datacenters: {a: {startTimeout: 1h}}`
	for name, c := range map[string]struct {
		sent, status, seed string
		tried              []string
		after              time.Duration
		avoid              []string
		requeueAfter       time.Duration
	}{
		"no node yet":                      {sent: delivered, after: time.Minute, requeueAfter: time.Minute},
		"no node in time":                  {sent: delivered, after: 2 * time.Minute, avoid: []string{"east/a"}, requeueAfter: retryPause},
		"the datacenter's own timeout":     {sent: delivered, seed: slow, after: time.Minute, requeueAfter: 59 * time.Minute},
		"a refused copy":                   {sent: seedbed.ReasonSpokeRefused, seed: slow, after: 30 * time.Second, avoid: []string{"east"}, requeueAfter: retryPause},
		"a refused Pod":                    {sent: delivered, status: `conditions: [{type: Ready, reason: PodCreateFailed}]`, after: 30 * time.Second, avoid: []string{"east"}, requeueAfter: retryPause},
		"not back to where it failed":      {sent: delivered, tried: []string{"west"}, after: 2 * time.Minute, avoid: []string{"east/a", "west"}, requeueAfter: retryPause},
		"a pause after many tries":         {sent: delivered, tried: make([]string, maxTries-1), after: 2 * time.Minute, requeueAfter: retryPause},
		"all places again after the pause": {sent: delivered, tried: make([]string, maxTries-1), after: 2*time.Minute + retryPause, avoid: []string{"east/a"}},
		"a missing Secret":                 {sent: seedbed.ReasonReferenceMissing, after: time.Hour},
		"a spoke's queue":                  {sent: delivered, status: `conditions: [{type: Ready, reason: SchedulingGated}]`, after: time.Hour},
		"a runtime that has not reported":  {sent: delivered, status: `{}`, after: time.Hour},
		"a slow pull":                      {sent: delivered, status: `{phase: Pending, nodeName: a}`, after: time.Hour},
		"a resume that finds no node":      {sent: delivered, status: `phase: Resuming`, after: time.Hour},
		"a drain":                          {sent: delivered, status: `phase: Running`, seed: `drain: Move`, avoid: []string{"east"}},
		"a drain of a finished workload":   {sent: delivered, status: `phase: Succeeded`, seed: `drain: Move`},
	} {
		t.Run(name, func(t *testing.T) {
			g, b := NewWithT(t), binding.New("east", "a")
			b.Tried = c.tried
			decision := DecideMove(placed(c.sent, c.status), b, seedtest.New("east", c.seed), sentAt.Add(c.after))
			g.Expect(decision).To(And(HaveField("Avoid", c.avoid), HaveField("RequeueAfter", c.requeueAfter)))
			g.Expect(strings.Contains(decision.Cause, "Seed east")).To(Equal(c.avoid != nil))
		})
	}
}

func TestNoWorkloadMovesOffAnUnreachableSeed(t *testing.T) {
	g, w, seed := NewWithT(t), placed(seedbed.ReasonDelivered, ""), seedtest.New("east", "")
	b := workload.Admit(w, binding.New("east", "a"))
	g.Expect(CheckMovable(w, b, seed)).To(Succeed())

	seed.Status.Conditions[seedbed.SeedReachable] = seedbed.SeedCondition{Status: metav1.ConditionFalse}
	g.Expect(DecideMove(w, b, seed, sentAt.Add(time.Hour))).To(BeZero())
	g.Expect(CheckMovable(w, b, seed)).To(HaveField("Reason", seedbed.ReasonSeedUnreachable))
}

func TestDataIsLostOnlyOnRequest(t *testing.T) {
	const idle = `{observedGeneration: 1, conditions: [{type: SandboxPaused, status: "True", reason: DeletePod}]}`
	for name, tc := range map[string]struct {
		status string
		data   seedbed.Data
		holds  string
	}{
		"nothing":                               {},
		"volumes that a spec asked for":         {data: seedbed.Data{Volumes: true}, holds: "volumes"},
		"volumes that only the spoke knows of":  {status: `volumeClaims: {data-box: a}`, holds: "volumes (data-box)"},
		"a frozen Pod":                          {status: `conditions: [{type: SandboxPaused, reason: SetPause}]`, holds: "frozen state"},
		"a running Pod with persistentContents": {data: seedbed.Data{PersistentContents: true}, holds: "memory and files (spec.persistentContents)"},
		"persistentContents without a Pod":      {status: idle, data: seedbed.Data{PersistentContents: true}},
	} {
		t.Run(name, func(t *testing.T) {
			g, w, b := NewWithT(t), placed("", tc.status), binding.New("east", "a")
			w.(workload.Pausable).Pause()
			b.Data = tc.data
			refused := Succeed()
			if tc.holds != "" {
				refused = MatchError(ContainSubstring("would lose the workload's " + tc.holds))
			}
			for _, decision := range []MoveDecision{{}, {Failover: true}} {
				_, err := decision.DataLoss(w, b, seedtest.New("east", `drain: Move`), sentAt)
				g.Expect(err).To(refused)
			}
			_, err := MoveDecision{Failover: true}.DataLoss(w, b, seedtest.New("east", `drain: MoveAndDeleteData`), sentAt)
			g.Expect(err).To(refused, "a drain's --delete-data does not apply to a failover")

			g.Expect(MoveDecision{}.DataLoss(w, b, seedtest.New("east", `drain: MoveAndDeleteData`), sentAt)).To(Equal(tc.holds))
			b.Failover.AcceptDataLoss = true
			g.Expect(MoveDecision{Failover: true}.DataLoss(w, b, seedtest.New("east", ""), sentAt)).To(Equal(tc.holds))
		})
	}
}

func TestAWorkloadWithVolumesOlderThanItsCopyDoesNotMove(t *testing.T) {
	for _, older := range []seedbed.Binding{{Restored: true}, {Interruptions: 1}} {
		g, w, b := NewWithT(t), placed(seedbed.ReasonDelivered, ""), binding.Binding{Binding: older, Seed: "east"}
		g.Expect(DecideMove(w, b, seedtest.New("east", ""), sentAt.Add(time.Hour)).Unstarted).To(BeTrue())
		b.Data.Volumes = true
		g.Expect(DecideMove(w, b, seedtest.New("east", ""), sentAt.Add(time.Hour))).To(BeZero())
	}
}
