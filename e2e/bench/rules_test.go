package bench

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// BenchmarkRules measures what a network rule adds to a start and to a create by E2B's SDK, and how long a change takes, on kind.
func BenchmarkRules(b *testing.B) {
	r := newEdgeRig(b)
	for range *rounds {
		const create, start = "ms from a create to the first output", "ms from a new Sandbox to Ready"
		r.compare("no rule", "no rule", create, median(func() float64 { return r.timeCreate("create") }))
		r.compare("none", "no rule", create, median(func() float64 { return r.timeCreate("createOffline") }))
		r.compare("no rule", "no rule", start, median(func() float64 { return r.timeStart(nil) }))
		r.compare("none", "no rule", start, median(func() float64 { return r.timeStart(map[string]string{seedbed.EgressAnnotation: "none"}) }))

		r.sdk.time("create", "direct")
		r.claimed()
		changes := 0
		r.record("ms for updateNetwork", median(func() float64 {
			changes++
			return r.sdk.time("allowOnly", fmt.Sprintf("host-%d.example.com", changes))
		}))
		r.sdk.time("kill")
	}
}

func (r *edgeRig) timeCreate(call string) float64 {
	r.settle()
	defer r.sdk.time("kill")
	defer r.claimed()
	return r.sdk.time(call, "direct")
}

func (r *edgeRig) timeStart(annotations map[string]string) float64 {
	r.settle()
	var sandbox *agents.Sandbox
	took := timed(func() { sandbox = r.startServer("new", r.spokes["direct"].Name, false, annotations) })
	Expect(r.hub.Client.Delete(ctx, sandbox)).To(Succeed())
	return took
}
