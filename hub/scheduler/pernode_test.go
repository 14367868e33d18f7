package scheduler

import (
	"testing"

	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
)

func TestDemandOfAWorkloadWithAPodPerNode(t *testing.T) {
	g, r := NewWithT(t), request("cpu=1")
	r.PerNode = r.Pods[0]
	fleet := fleetOf(seed("two", `{}`))
	g.Expect(Decide(r, fleet).Demand).To(Equal(of("cpu=2 pods=2")))

	fleet.Quota = Quota{FleetQuotas: []*seedbed.FleetQuota{seedtest.Quota("team", `hard: {cpu: 2}`)}, Used: of("cpu=1")}
	g.Expect(outcome(r, fleet)).To(ContainSubstring("not enough of that is free"))
	fleet.Quota = Quota{FleetQuotas: []*seedbed.FleetQuota{seedtest.Quota("team", `hard: {cpu: 1}`)}}
	g.Expect(outcome(r, fleet)).To(ContainSubstring("1 has too many nodes for the FleetQuota"))
	fleet.Seeds = append(fleet.Seeds, NewSeed(seedtest.New("one", `{}`, seedtest.Node("a", "cpu=1", nil)), true, nil))
	g.Expect(outcome(r, fleet)).To(Equal("one/default"))
}
