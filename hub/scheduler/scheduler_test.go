package scheduler

import (
	"fmt"
	"testing"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
)

// BenchmarkDecide makes one decision among 1,000 Seeds that all pass the cheap filters.
func BenchmarkDecide(b *testing.B) {
	const policy = `{required: {matchLabels: {seedbed.dev/provider: aws}}, preferred: [{weight: 1, selector: {matchLabels: {seedbed.dev/country: DE}}}]}`
	for _, c := range []struct {
		name, demand, runtimeClass string
		fits                       bool
	}{
		{name: "all fit", demand: "cpu=1 memory=1Gi", fits: true},
		{name: "all fit, with overhead", demand: "cpu=1 memory=1Gi", runtimeClass: "kata", fits: true},
		{name: "all are full", demand: "cpu=4 memory=1Gi"},
	} {
		b.Run(c.name, func(b *testing.B) {
			fleet, r := &Fleet{Quota: Quota{FleetQuotas: []*seedbed.FleetQuota{seedtest.Quota("team", `hard: {cpu: 100}`)}}}, request(c.demand).withPolicy(policy)
			for i := range 1000 {
				s := seed(fmt.Sprint("seed-", i), `{country: DE, datacenters: {main: {provider: aws}}}`)
				s.Status.Nodes.RuntimeClasses["kata"], s.Status.Nodes.Groups[0].RuntimeClasses = of("cpu=250m memory=160Mi"), []string{"kata"}
				fleet.Seeds = append(fleet.Seeds, NewSeed(s, true, map[string]seedbed.Amounts{"main": of(fmt.Sprintf("cpu=%dm pods=3 workloads=3", 5000+i))}))
			}
			if c.runtimeClass != "" {
				r.RuntimeClasses = []string{c.runtimeClass}
			}
			for b.Loop() {
				if decision := Decide(r, fleet); decision.Fits() != c.fits {
					b.Fatal(decision)
				}
			}
		})
	}
}
