package metrics

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestUnreachableSeedHasNoSeriesThatDependOnItsSpoke(t *testing.T) {
	seriesOf := func(reachable string) (all []*prometheus.Desc) {
		out := make(chan prometheus.Metric, 100)
		scrape(out).seed(sandboxtest.Decode[seedbed.Seed](`{status: {capacity: {cpu: "4"}, conditions: {Reachable: {status: "` + reachable + `"}}}}`))
		close(out)
		for metric := range out {
			all = append(all, metric.Desc())
		}
		return all
	}
	g := NewWithT(t)
	g.Expect(seriesOf("True")).To(ContainElements(seedCapacity, seedFree, seedOrphans, seedUsed))
	g.Expect(seriesOf("False")).To(And(ContainElement(seedUsed), Not(ContainElement(BeElementOf(seedCapacity, seedFree, seedOrphans)))))
}
