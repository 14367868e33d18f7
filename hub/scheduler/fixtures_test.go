package scheduler

import (
	"strings"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

var of = seedtest.Amounts

// seed returns a Seed with two nodes of 4 CPUs each.
func seed(name, spec string) *seedbed.Seed {
	return seedtest.New(name, spec, seedtest.Node("a", "cpu=4 memory=16Gi", nil), seedtest.Node("b", "cpu=4 memory=16Gi", nil))
}

func fleetOf(seeds ...*seedbed.Seed) *Fleet {
	fleet := &Fleet{}
	for _, seed := range seeds {
		fleet.Seeds = append(fleet.Seeds, NewSeed(seed, true, nil))
	}
	return fleet
}

// put allocates a workload in a slot such as "east/default".
func (f *Fleet) put(slot, demand string) *Fleet {
	seed, datacenter, _ := strings.Cut(slot, "/")
	for i := range f.Seeds {
		f.Seeds[i] = f.Seeds[i].With(Allocation{Slot: Slot{seed, datacenter}, Demand: of(demand + " pods=1")})
	}
	return f
}

func request(demand string) *Request {
	return &Request{Key: "box", Kind: "Sandbox", Namespace: "team", Demand: workload.Demand{Pods: []seedbed.Amounts{of(demand + " pods=1")}}}
}

func (r *Request) withPolicy(policy string) *Request {
	var err error
	if r.Placement, err = r.Placement.WithPolicy(*sandboxtest.Decode[seedbed.PlacementPolicySpec](policy)); err != nil {
		panic(err)
	}
	return r
}

func (r *Request) allocatedIn(slot, demand string) *Request {
	seed, datacenter, _ := strings.Cut(slot, "/")
	r.Current = &Allocation{Slot: Slot{seed, datacenter}, Demand: of(demand)}
	return r
}

// outcome returns the slot that the scheduler chooses, or its message if no slot fits.
func outcome(r *Request, fleet *Fleet) string {
	decision := Decide(r, fleet)
	if decision.Fits() {
		return decision.String()
	}
	return decision.Message
}
