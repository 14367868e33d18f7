package binding

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var states = []State{Unbound, Bound, Moving, FailingOver, Recovering, SeedLeft, Deleting}

// transitions has the state that each event leads to. An event that is not listed for a state must be refused.
var transitions = map[State]map[Event]State{
	Unbound:     {Place: Bound, Adopt: Bound},
	Bound:       {Update: Bound, StartMove: Moving, StartFailover: FailingOver, DetectRollback: Recovering, LeaveSeed: SeedLeft},
	Moving:      {Update: Moving, StartFailover: FailingOver, CancelMove: Bound, CompleteMove: Bound, DetectRollback: Recovering, LeaveSeed: SeedLeft},
	FailingOver: {CompleteMove: Bound, DetectRollback: Recovering},
	Recovering:  {Adopt: Bound, Discard: Unbound},
	SeedLeft:    {RejoinSeed: Bound},
	Deleting:    {Update: Deleting, LeaveSeed: SeedLeft},
}

func toWest() *seedbed.Move { return &seedbed.Move{Seed: "west", Datacenter: "default"} }

// workloadIn returns a workload in the given state, and a binding for Seed east to pass to Transition.
func workloadIn(state State) (*agents.Sandbox, Binding) {
	sandbox, b := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{UID: "own"}}, New("east", "default")
	b.Origin = "own"
	switch state {
	case Unbound:
		return sandbox, b
	case Moving, FailingOver:
		b.Next = toWest()
		b.Next.Abandon = state == FailingOver
	case Recovering:
		b.Origin = "earlier"
	case SeedLeft:
		b.Left = true
	case Deleting:
		sandbox.DeletionTimestamp = new(metav1.Now())
	}
	b.Attach(sandbox)
	return sandbox, b
}

func TestEveryEventInEveryState(t *testing.T) {
	for _, from := range states {
		for event := range allowedStates {
			t.Run(fmt.Sprint(event, " in ", from), func(t *testing.T) {
				g := NewWithT(t)
				sandbox, b := workloadIn(from)
				g.Expect(stateOf(sandbox)).To(Equal(from))
				before := sandbox.DeepCopy()
				b.Next = toWest()

				err := b.Transition(sandbox, event)
				to, allowed := transitions[from][event]
				if !allowed {
					g.Expect(err).To(MatchError(ContainSubstring("is not allowed")))
					g.Expect(sandbox).To(Equal(before))
					return
				}
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(stateOf(sandbox)).To(Equal(to))
				hasFinalizer := len(sandbox.Finalizers) > 0
				g.Expect(hasFinalizer).To(Equal(to != Unbound && to != SeedLeft), "the finalizer guards a copy that the hub is responsible for")
				if after, bound := Of(sandbox); bound {
					sameID := after.ID == b.ID
					g.Expect(sameID).To(Equal(event != CompleteMove), "only a completed move changes the binding's id")
					g.Expect(after.Seed).To(Equal(map[bool]string{false: "east", true: "west"}[event == CompleteMove]))
				}
			})
		}
	}
}

func TestAnUpdateCannotChangeTheState(t *testing.T) {
	g := NewWithT(t)
	sandbox, b := workloadIn(Bound)
	b.Next, b.Left, b.Holder, b.Restored, b.Priority = toWest(), true, RolledBack, true, 7
	g.Expect(b.Transition(sandbox, Update)).To(Succeed())
	stored, _ := Of(sandbox)
	g.Expect(stored.State(sandbox)).To(Equal(Bound))
	g.Expect(stored.Binding).To(And(HaveField("Restored", false), HaveField("Priority", int32(7))))
}

func TestAWorkloadFromABackupIsBoundOnceItIsPlaced(t *testing.T) {
	g := NewWithT(t)
	sandbox, b := workloadIn(Unbound)
	b.Origin = "earlier"
	g.Expect(b.Transition(sandbox, Place)).To(Succeed())
	g.Expect(stateOf(sandbox)).To(Equal(Bound))
}

func TestTheManualsDiagramHasEveryChangeOfState(t *testing.T) {
	g := NewWithT(t)
	manual, err := os.ReadFile("../../../docs/architecture.md")
	g.Expect(err).NotTo(HaveOccurred())
	var drawn, wanted []string
	for _, arrow := range regexp.MustCompile(`(?m)^ +(\w+) --> (\w+): ([A-Z]\w+)$`).FindAllStringSubmatch(string(manual), -1) {
		drawn = append(drawn, fmt.Sprint(arrow[1:]))
	}
	for from, events := range transitions {
		for event, to := range events {
			if from != to {
				wanted = append(wanted, fmt.Sprint([]string{string(from), string(to), string(event)}))
			}
		}
	}
	g.Expect(drawn).To(ConsistOf(wanted))
}

// A copy's digest covers this annotation, so a change to it would update every copy in the fleet at the next upgrade.
func TestForSpokeKeepsOnlyTheFieldsThatACopyCarries(t *testing.T) {
	amounts, references := seedbed.Amounts{"cpu": 1}, []seedbed.Reference{{Kind: "Secret", Name: "login"}}
	b := Binding{Binding: seedbed.Binding{
		ID: "id", Attempt: 2, Origin: "origin", Holder: "holder", Base: 3, Restored: true, Diverged: "diverged", Generation: 4, Revision: "revision",
		Failover: seedbed.Failover{AcceptDataLoss: true}, Template: "template", References: references, Account: "account", PullSecrets: []string{"pull"},
		Former: references, Recovered: references, Priority: 5, Demand: amounts, Surplus: amounts, Overhead: amounts, Data: seedbed.Data{Volumes: true},
		Interruptions: 6, Extension: &seedbed.Extension{}, Storage: &seedbed.ClaimSizes{}, Tried: []string{"north"}, Next: toWest(),
	}}
	NewWithT(t).Expect(b.ForSpoke().Annotations()[seedbed.BindingAnnotation]).To(MatchJSON(`{
		"id": "id", "attempt": 2, "origin": "origin", "base": 3, "failover": {"acceptDataLoss": true}, "generation": 4, "revision": "revision",
		"template": "template", "references": [{"kind": "Secret", "name": "login"}], "account": "account", "pullSecrets": ["pull"], "priority": 5, "interruptions": 6}`))
}

func stateOf(sandbox *agents.Sandbox) State {
	b, _ := Of(sandbox)
	return b.State(sandbox)
}
