package state

import (
	"testing"

	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
)

// drain has two workloads on a Seed whose drain the Allocator has not observed yet, and capacity for one of them on another Seed.
type drain struct {
	*hub
	before, after *seedbed.Seed
}

func newDrain() drain {
	d := drain{hub: newHub(east(2)), before: east(2), after: east(2)}
	d.create("team", "low", 0, 1)
	d.create("team", "high", 1, 1)
	d.settle()
	d.setSeed(seedtest.New("west", "", seedtest.Node("a", "cpu=1", nil)))
	d.after.Spec.Unschedulable, d.after.Spec.Drain = true, seedbed.DrainMove
	return d
}

// moves requests an allocation on another Seed, as a reconcile that sees the drain does, and reports whether it got one.
func (d drain) moves(name string) bool {
	request := requestOf(d.cached[name])
	request.Current, request.Avoid = nil, []string{"east"}
	return d.Allocate(ViewOf(d.cached[name], d.after), request).Fits()
}

func TestDrainMovesByPriorityWhicheverSideSeesItFirst(t *testing.T) {
	for name, race := range map[string]func(drain){
		"a reconcile is ahead of the Allocator": func(d drain) {
			d.moves("low")
			d.setSeed(d.after)
		},
		"a reconcile is behind the Allocator": func(d drain) {
			d.setSeed(d.after)
			d.Withdraw(ViewOf(d.cached["high"], d.before))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, d := NewWithT(t), newDrain()
			race(d)
			g.Expect(d.enqueued.UnsortedList()).To(ConsistOf("low", "high"))
			g.Expect(d.moves("low")).To(BeFalse())
			g.Expect(d.moves("high")).To(BeTrue())
		})
	}
}

func TestEndingADrainFreesTheAllocationForAMove(t *testing.T) {
	g, d := NewWithT(t), newDrain()
	d.setSeed(d.after)
	g.Expect(d.moves("high")).To(BeTrue())
	d.seeds["east"] = d.before
	d.settle() // The reconciles see the end of the drain before the Allocator does.
	d.setSeed(d.before)
	d.settle()
	g.Expect(d.SeedUsage("west")).To(BeEmpty())
}
