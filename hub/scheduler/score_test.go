package scheduler

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestScores(t *testing.T) {
	const idle = `{preferred: [{weight: 100, selector: {matchLabels: {seedbed.dev/seed: avoided}}}]`
	for policy, want := range map[string]string{
		``:               "light/default",
		`strategy: Pack`: "heavy/own",
		`preferred: [{weight: 1, selector: {matchLabels: {seedbed.dev/provider: aws}}}]`: "heavy/own",
		`{strategy: Pack, preferred: [{weight: 5, selector: {matchLabels: {seedbed.dev/provider: aws}}},
			{weight: 3, selector: {matchLabels: {seedbed.dev/country: DE}}}, {weight: 3, selector: {matchLabels: {seedbed.dev/datacenter: default}}}]}`: "light/default",
		idle + `}`: "light/default",
		idle + `, tolerations: [{operator: Exists}]}`:          "avoided/default",
		`required: {matchLabels: {seedbed.dev/seed: avoided}}`: "avoided/default",
	} {
		fleet := fleetOf(seed("heavy", `datacenters: {own: {provider: aws}}`), seed("light", `country: DE`), seed("avoided", `taints: [{key: k, effect: PreferNoSchedule}]`)).
			put("heavy/own", "cpu=5").put("light/default", "cpu=1").put("light/default", "cpu=1")
		g, r := NewWithT(t), request("cpu=1").withPolicy(strings.ReplaceAll(policy, "\t", " "))
		g.Expect(outcome(r, fleet)).To(Equal(want), policy)
		g.Expect(Explain(r, fleet)[0].String()).To(Equal(want), policy)
	}
}

func TestTiesUseEverySeedAndIgnoreOrder(t *testing.T) {
	g, a, b, c := NewWithT(t), seed("a", ""), seed("b", ""), seed("c", "")
	chosen, r := map[string]int{}, request("cpu=1")
	for i := range 300 {
		r.Key = fmt.Sprint(i)
		slot := outcome(r, fleetOf(a, b, c))
		g.Expect(outcome(r, fleetOf(c, a, b))).To(Equal(slot))
		chosen[slot]++
	}
	g.Expect(chosen).To(And(HaveLen(3), HaveEach(BeNumerically(">", 70))))
}
